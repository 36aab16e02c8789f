package main

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// state is what a name is in one release. The zero value is a name that the release lacks.
type state struct {
	kind, level, ty, value                 string
	required, repeats, implied, deprecated bool
}

func (s state) String() string {
	if s.kind == "" {
		return "-"
	}
	words := []string{s.kind, s.level, s.ty}
	for i, word := range []string{"required", "repeats", "implied", "deprecated"} {
		if []bool{s.required, s.repeats, s.implied, s.deprecated}[i] {
			words = append(words, word)
		}
	}
	if s.value != "" {
		words = append(words, "=", s.value)
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// snapshot adds one release to the timelines.
type snapshot struct {
	*schemas
	release      int
	deprecations *deprecations
}

// Where the types of config blocks stood before they came to where configBlocks has them.
var earlierTypes = map[string][]string{
	"argument":      {"internal/controller.argumentBlock"},
	"export":        {"internal/controller.exportBlock"},
	"foreach":       {"internal/controller.ForEachArguments", "internal/controller.Arguments"},
	"import.file":   {"internal/importsource.FileArguments"},
	"import.git":    {"internal/importsource.GitArguments"},
	"import.http":   {"internal/importsource.HTTPArguments"},
	"import.string": {"internal/importsource.importStringConfigBlock"},
	"logging":       {"logging.Options"},
	"tracing":       {"tracing.Options"},
}

var levels = map[string]string{"Experimental": "experimental", "PublicPreview": "public-preview"}

func (s *snapshot) addTo(root *timeline) error {
	entries, err := s.components()
	if err != nil {
		return err
	}
	entries = append(entries, s.configBlocks()...)
	functions, err := s.functions()
	if err != nil {
		return err
	}
	if len(s.unreadable) > 0 {
		return fmt.Errorf("these blocks are not structs of the release: %v", s.unreadable)
	}
	if s.deprecations, err = readDeprecations(s.checkout); err != nil {
		return err
	}
	for _, e := range entries {
		now := state{kind: "component", level: levels[e.stability], deprecated: s.deprecations.hasComponent(e.name)}
		if e.community {
			now.level = "community"
		}
		component := root.child(e.name)
		component.states[s.release] = now
		s.addFieldsTo(component, e.name, "", []*schema{e.arguments})
		if e.exports != nil {
			for _, export := range e.exports.fields {
				component.child("." + export.name).states[s.release] = state{kind: "export"}
			}
		}
	}
	for _, f := range functions {
		now := state{kind: "function", deprecated: f.deprecated}
		if f.experimental {
			now.level = "experimental"
		}
		root.child(f.name + "()").states[s.release] = now
	}
	return nil
}

// addFieldsTo records the fields of the last of a path of nested schemas, whose name is `block`.
func (s *snapshot) addFieldsTo(parent *timeline, component, block string, path []*schema) {
	own := path[len(path)-1]
	for _, f := range own.fields {
		now := state{kind: "block", required: f.required, repeats: f.repeats, implied: f.implied}
		if f.block == nil {
			now.kind, now.ty, now.value = "argument", writtenType(f.ty), writtenValue(f.value)
		}
		now.deprecated = s.deprecations.hasField(component, block, own.id, f)
		child := parent.child(f.name)
		child.states[s.release] = now
		if f.block != nil && !slices.Contains(path, f.block) {
			s.addFieldsTo(child, component, f.name, append(slices.Clip(path), f.block))
		}
	}
}

// configBlocks has those that the release has, wherever their types stand in it.
func (s *snapshot) configBlocks() (entries []entry) {
	for _, block := range configBlocks {
		places := []string{block.pkg + "." + block.arguments}
		for _, earlier := range earlierTypes[block.name] {
			places = append(places, "runtime/"+earlier, "alloy/"+earlier)
		}
		for _, place := range places {
			dir, name, _ := strings.Cut(place, ".")
			pkg, err := s.Import(module + "/internal/" + dir)
			if err != nil || pkg.Scope().Lookup(name) == nil {
				continue
			}
			arguments := s.block(pkg.Scope().Lookup(name).Type(), zero{})
			entries = append(entries, entry{name: block.name, stability: s.blockStability(pkg, block.name), arguments: arguments})
			break
		}
	}
	return entries
}

// blockStability reads a service's definition, the package's constant, or the runtime's table.
func (s *snapshot) blockStability(pkg *types.Package, name string) (level string) {
	if constant, ok := pkg.Scope().Lookup("StabilityLevel").(*types.Const); ok {
		return s.stability(constant.Val())
	}
	for _, file := range s.files[pkg] {
		ast.Inspect(file, func(node ast.Node) bool {
			if pair, ok := node.(*ast.KeyValueExpr); ok {
				key, value := types.ExprString(pair.Key), s.info.Types[pair.Value]
				if value.Value != nil && nameOf(value.Type) == "featuregate.Stability" && (key == "Stability" || key == name+"ID") {
					level = s.stability(value.Value)
				}
			}
			return true
		})
	}
	return level
}

// writtenType tells apart the types that are written differently. Numbers and strings convert.
func writtenType(rust string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(rust, "T::"), "(")
	switch name {
	case "Bool", "List":
		return strings.ToLower(name)
	case "Map", "Object", "Target":
		return "object"
	case "Secret", "OptionalSecret":
		return "secret"
	case "Number", "String", "Duration", "Size", "Regex", "Enum", "Text":
		return "scalar"
	}
	return ""
}

// writtenValue is a default as a config would have it: nothing if there is none, `?` if unknown.
func writtenValue(rust string) string {
	kind, value, _ := strings.Cut(strings.TrimPrefix(rust, "D::"), "(")
	value = strings.TrimSuffix(value, ")")
	switch kind {
	case "", "Unset":
		return ""
	case "Bool", "Text", "Texts", "Number":
		return strings.TrimSuffix(strings.TrimPrefix(value, "&"), ".0")
	}
	return "?"
}
