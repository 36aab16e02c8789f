package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strings"
)

// The types that the linter knows more of than their shape.
var knownTypes = map[string]string{
	"time.Duration":                                       "T::Duration",
	"github.com/alecthomas/units.Base2Bytes":              "T::Size",
	"syntax/alloytypes.Secret":                            "T::Secret",
	"syntax/alloytypes.OptionalSecret":                    "T::OptionalSecret",
	"discovery.Target":                                    "T::Target",
	"common/relabel.Regexp":                               "T::Regex",
	"github.com/prometheus/prometheus/storage.Appendable": "T::Receiver(R::Metrics)",
	"common/loki.LogsReceiver":                            "T::Receiver(R::Logs)",
	"otelcol.Consumer":                                    "T::Receiver(R::Otel)",
	"pyroscope.Appendable":                                "T::Receiver(R::Profiles)",
}

// isOpaque holds for a type of another module, of which the checkout tells only the name.
func isOpaque(t types.Type) bool { return pointee(t).Underlying() == opaque }

// typeOf is the Rust expression for the type of an attribute.
func (s *schemas) typeOf(t types.Type) string {
	t = pointee(t)
	name := nameOf(t)
	if known, ok := knownTypes[name]; ok {
		return known
	}
	if s.method(t, "AlloyCapsule") != nil {
		return capsule(name)
	}
	if unmarshal, _, _ := types.LookupFieldOrMethod(t, true, nil, "UnmarshalText"); unmarshal != nil {
		if choices := s.choices(s.funcs[unmarshal]); choices != "" {
			return choices
		}
		return fmt.Sprintf("T::Text(%q)", ownName(name))
	}
	if isOpaque(t) {
		return "T::Unknown"
	}
	switch inner := t.Underlying().(type) {
	case *types.Basic:
		switch {
		case inner.Info()&types.IsBoolean != 0:
			return "T::Bool"
		case inner.Info()&types.IsNumeric != 0:
			return "T::Number"
		case inner.Info()&types.IsString != 0:
			return "T::String"
		}
	case *types.Slice:
		if element, ok := inner.Elem().(*types.Basic); ok && element.Kind() == types.Byte {
			return "T::Unknown" // Takes a string or a list of numbers.
		}
		return "T::List(&" + s.typeOf(inner.Elem()) + ")"
	case *types.Map:
		if types.Identical(inner.Key(), types.Typ[types.String]) {
			return "T::Map(&" + s.typeOf(inner.Elem()) + ")"
		}
	case *types.Interface:
		if inner.Empty() {
			return "T::Any"
		}
		return capsule(name)
	case *types.Struct:
		if object := s.block(t, zero{}); len(object.fields) > 0 {
			return fmt.Sprintf("T::Object(&%s)", object.name)
		}
	}
	return "T::Unknown"
}

func capsule(name string) string { return fmt.Sprintf("T::Capsule(%q)", shortName(name)) }

func shortName(name string) string { return name[strings.LastIndex(name, "/")+1:] }

// ownName keeps the path of one of Alloy's types, and drops that of another module's.
func ownName(name string) string {
	if first, _, _ := strings.Cut(name, "/"); strings.Contains(first, ".") {
		return shortName(name)
	}
	return name
}

// choices reads an UnmarshalText that is one switch over constant strings and refuses the rest.
func (s *schemas) choices(decl *ast.FuncDecl) string {
	if decl == nil {
		return ""
	}
	var values []string
	closed, switches := false, 0
	for i, statement := range decl.Body.List {
		switch statement := statement.(type) {
		case *ast.AssignStmt, *ast.DeclStmt, *ast.ReturnStmt:
		case *ast.SwitchStmt:
			switches++
			otherwise := decl.Body.List[i+1:]
			for _, clause := range statement.Body.List {
				clause := clause.(*ast.CaseClause)
				if clause.List == nil {
					otherwise = clause.Body
				}
				for _, option := range clause.List {
					text := s.info.Types[option].Value
					if text == nil || text.Kind() != constant.String {
						return ""
					}
					if !fails(clause.Body) {
						values = append(values, rustString(constant.StringVal(text)))
					}
				}
			}
			closed = fails(otherwise)
		default:
			return ""
		}
	}
	calls := stringFunctions(decl)
	anyCase := slices.Contains(calls, "ToLower") || slices.Contains(calls, "ToUpper")
	if !closed || switches != 1 || len(calls) > 0 && !anyCase {
		return ""
	}
	return fmt.Sprintf("T::Enum(&Choices { values: &[%s], any_case: %t })", strings.Join(values, ", "), anyCase)
}

// fails holds for statements that end by returning an error.
func fails(statements []ast.Stmt) bool {
	if len(statements) == 0 {
		return false
	}
	last, ok := statements[len(statements)-1].(*ast.ReturnStmt)
	return ok && len(last.Results) == 1 && types.ExprString(last.Results[0]) != "nil"
}

// stringFunctions lists what a function calls to change a text before it compares it.
func stringFunctions(decl *ast.FuncDecl) (names []string) {
	ast.Inspect(decl, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if pkg := types.ExprString(selector.X); (pkg == "strings" || pkg == "bytes") && selector.Sel.Name != "Join" {
				names = append(names, selector.Sel.Name)
			}
		}
		return true
	})
	return names
}
