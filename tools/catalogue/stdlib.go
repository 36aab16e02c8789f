package main

import (
	"cmp"
	"errors"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
)

// function is a name of the standard library: a function, or a constant if it has no signature.
type function struct {
	name                     string
	deprecated, experimental bool
	constant                 bool
	parameters               []string
	variadic                 bool
	result                   string
}

func (s *schemas) functions() ([]function, error) {
	pkg, err := s.Import(module + "/syntax/internal/stdlib")
	if err != nil {
		return nil, err
	}
	table := func(name string) map[string]ast.Expr { return s.mapLiteral(pkg.Scope().Lookup(name)) }
	experimental := table("ExperimentalIdentifiers")
	var found []function
	var add func(name string, expr ast.Expr, deprecated bool)
	add = func(name string, expr ast.Expr, deprecated bool) {
		if members := s.mapLiteral(s.referent(expr)); members != nil {
			for member, expr := range members {
				add(name+"."+member, expr, deprecated)
			}
			return
		}
		made := s.signature(s.info.TypeOf(expr))
		made.name, made.deprecated, made.experimental = name, deprecated, experimental[name] != nil
		found = append(found, made)
	}
	for name, expr := range table("Identifiers") {
		add(name, expr, false)
	}
	for name, expr := range table("DeprecatedIdentifiers") {
		add(name, expr, true)
	}
	if len(found) == 0 {
		return nil, errors.New("the standard library has no table of identifiers")
	}
	slices.SortFunc(found, func(a, b function) int { return cmp.Compare(a.name, b.name) })
	return found, nil
}

// mapLiteral is the entries of a package variable that is a map with constant keys, or nil.
func (s *schemas) mapLiteral(variable types.Object) map[string]ast.Expr {
	literal, ok := s.vars[variable].(*ast.CompositeLit)
	if !ok {
		return nil
	}
	entries := map[string]ast.Expr{}
	for _, element := range literal.Elts {
		pair := element.(*ast.KeyValueExpr)
		entries[constant.StringVal(s.info.Types[pair.Key].Value)] = pair.Value
	}
	return entries
}

func (s *schemas) signature(t types.Type) function {
	if nameOf(t) == "syntax/internal/value.RawFunction" {
		// It checks its own arguments.
		return function{parameters: []string{"T::Any"}, variadic: true, result: "T::Any"}
	}
	signature, ok := t.Underlying().(*types.Signature)
	if !ok {
		return function{constant: true, result: s.typeOf(t)}
	}
	made := function{variadic: signature.Variadic(), result: s.typeOf(signature.Results().At(0).Type())}
	for i := range signature.Params().Len() {
		parameter := signature.Params().At(i).Type()
		if made.variadic && i == signature.Params().Len()-1 {
			parameter, _ = elementOf(parameter)
		}
		made.parameters = append(made.parameters, s.typeOf(parameter))
	}
	return made
}
