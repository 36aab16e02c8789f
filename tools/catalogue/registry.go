package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strings"
)

const allComponents = "internal/component/all"

// The blocks that the runtime knows by name, and the types that it decodes them into.
var configBlocks = []struct{ name, place, stability, pkg, arguments string }{
	{"argument", "Module", "", "nodeconf/argument", "Arguments"},
	{"export", "Module", "", "nodeconf/export", "Arguments"},
	{"foreach", "Anywhere", "StabilityLevel", "nodeconf/foreach", "Arguments"},
	{"http", "Root", "", "service/http", "Arguments"},
	{"import.file", "Anywhere", "", "nodeconf/importsource", "FileArguments"},
	{"import.git", "Anywhere", "", "nodeconf/importsource", "GitArguments"},
	{"import.http", "Anywhere", "", "nodeconf/importsource", "HTTPArguments"},
	{"import.string", "Anywhere", "", "nodeconf/importsource", "StringArguments"},
	{"labelstore", "Root", "", "service/labelstore", "Arguments"},
	{"livedebugging", "Root", "", "service/livedebugging", "Arguments"},
	{"logging", "Root", "", "runtime/logging", "Options"},
	{"remotecfg", "Root", "", "service/remotecfg", "Arguments"},
	{"tracing", "Root", "", "runtime/tracing", "Options"},
}

// entry is a component or a config block.
type entry struct {
	name, place, stability string
	community              bool
	arguments, exports     *schema
}

func (s *schemas) components() ([]entry, error) {
	if _, err := s.Import(module + "/" + allComponents); err != nil {
		return nil, err
	}
	var entries []entry
	for _, importPath := range slices.Sorted(maps.Keys(s.packages)) {
		for _, decl := range s.inits[s.packages[importPath]] {
			for _, fields := range s.registrations(decl) {
				component, err := s.component(fields)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", importPath, err)
				}
				entries = append(entries, component)
			}
		}
	}
	return entries, nil
}

func (s *schemas) entries() ([]entry, error) {
	entries, err := s.components()
	if err != nil {
		return nil, err
	}
	for _, block := range configBlocks {
		pkg, err := s.Import(module + "/internal/" + block.pkg)
		if err != nil {
			return nil, err
		}
		arguments := pkg.Scope().Lookup(block.arguments)
		if arguments == nil {
			return nil, fmt.Errorf("%s has no type %s", block.pkg, block.arguments)
		}
		stability := "GenerallyAvailable"
		if level, ok := pkg.Scope().Lookup(block.stability).(*types.Const); ok {
			stability = s.stability(level.Val())
		}
		schema := s.block(arguments.Type(), zero{})
		entries = append(entries, entry{name: block.name, place: block.place, stability: stability, arguments: schema})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.name, b.name) })
	return entries, nil
}

// registrations finds the fields of each component.Registration in a function.
func (s *schemas) registrations(decl *ast.FuncDecl) (found []map[string]ast.Expr) {
	ast.Inspect(decl, func(node ast.Node) bool {
		literal, ok := node.(*ast.CompositeLit)
		if !ok || literal.Type == nil || nameOf(s.info.TypeOf(literal.Type)) != "component.Registration" {
			return true
		}
		fields := map[string]ast.Expr{}
		for _, element := range literal.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				fields[types.ExprString(pair.Key)] = pair.Value
			}
		}
		found = append(found, fields)
		return false
	})
	return found
}

func (s *schemas) component(fields map[string]ast.Expr) (entry, error) {
	name, arguments := s.info.Types[fields["Name"]].Value, s.info.TypeOf(fields["Args"])
	if name == nil || arguments == nil {
		return entry{}, fmt.Errorf("a registration has no constant name, or no arguments")
	}
	component := entry{
		name:      constant.StringVal(name),
		place:     "Component",
		stability: "GenerallyAvailable",
		arguments: s.block(arguments, zero{}),
	}
	if community := s.info.Types[fields["Community"]].Value; community != nil {
		component.community = constant.BoolVal(community)
	}
	if level := s.info.Types[fields["Stability"]].Value; level != nil {
		component.stability = s.stability(level)
	}
	if exports := s.info.Types[fields["Exports"]]; exports.Type != nil && !exports.IsNil() {
		component.exports = s.block(exports.Type, unknown{})
	}
	return component, nil
}

// stability names a level of Alloy's featuregate package.
func (s *schemas) stability(level constant.Value) string {
	scope := s.packages[module+"/internal/featuregate"].Scope()
	for _, name := range scope.Names() {
		if known, ok := scope.Lookup(name).(*types.Const); ok && known.Val().String() == level.String() {
			return strings.TrimPrefix(name, "Stability")
		}
	}
	return level.String()
}
