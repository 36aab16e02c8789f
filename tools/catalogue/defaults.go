package main

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
)

// value is what is known of a Go value: a constant.Value, or one of the types below. A pointer
// is the value that it points to, and values are never changed in place.
type value any

type (
	unknown struct{}
	zero    struct{}
	list    []value
	// record is a struct: the fields that were set, over what it held before.
	record struct {
		fields map[string]value
		rest   value
	}
)

func member(v value, name string) value {
	switch v := v.(type) {
	case zero:
		return v
	case record:
		if found, ok := v.fields[name]; ok {
			return found
		}
		return v.rest
	}
	return unknown{}
}

func withMember(v value, name string, to value) value {
	changed := record{map[string]value{}, member(v, "")}
	if before, ok := v.(record); ok {
		maps.Copy(changed.fields, before.fields)
	}
	changed.fields[name] = to
	return changed
}

// defaults runs the method with which a type sets its defaults, if it has one.
func (c *checkout) defaults(t types.Type, before value) value {
	for _, name := range []string{"UnmarshalAlloy", "SetToDefault"} {
		if decl := c.method(t, name); decl != nil {
			receiver, _ := (&frame{checkout: c}).invoke(decl, before, nil)
			return receiver
		}
	}
	return before
}

// frame interprets straight-line code. Whatever other code may change becomes unknown.
type frame struct {
	*checkout
	locals map[types.Object]value
	depth  int
}

func (f *frame) invoke(decl *ast.FuncDecl, receiver value, arguments []value) (receiverAfter, result value) {
	if f.depth > 16 {
		return unknown{}, unknown{}
	}
	callee := &frame{f.checkout, map[types.Object]value{}, f.depth + 1}
	var self types.Object
	if decl.Recv != nil && len(decl.Recv.List[0].Names) > 0 {
		self = f.info.Defs[decl.Recv.List[0].Names[0]]
	}
	callee.locals[self] = receiver
	signature := f.info.Defs[decl.Name].(*types.Func).Signature()
	for i, argument := range arguments {
		if i < signature.Params().Len() && !signature.Variadic() {
			callee.locals[signature.Params().At(i)] = argument
		}
	}
	result = callee.run(decl.Body.List, decl.Name.Name == "UnmarshalAlloy")
	if _, byPointer := receiverType(signature).(*types.Pointer); !byPointer {
		return receiver, result
	}
	return callee.locals[self], result
}

func receiverType(signature *types.Signature) types.Type {
	if signature.Recv() == nil {
		return nil
	}
	return signature.Recv().Type()
}

// run returns a function's result. An UnmarshalAlloy is run only until it decodes.
func (f *frame) run(statements []ast.Stmt, untilDecoding bool) value {
	branched := false
	for _, statement := range statements {
		switch statement := statement.(type) {
		case *ast.AssignStmt:
			plain := statement.Tok == token.ASSIGN || statement.Tok == token.DEFINE
			for i, target := range statement.Lhs {
				if plain && len(statement.Lhs) == len(statement.Rhs) {
					f.assign(target, f.eval(statement.Rhs[i]))
				} else {
					f.assign(target, unknown{})
				}
			}
		case *ast.DeclStmt:
			f.declare(statement.Decl.(*ast.GenDecl))
		case *ast.ExprStmt:
			f.eval(statement.X)
		case *ast.ReturnStmt:
			if branched || untilDecoding || len(statement.Results) == 0 {
				return unknown{}
			}
			return f.eval(statement.Results[0])
		default:
			if untilDecoding {
				return unknown{}
			}
			branched = f.forgetChanges(statement) || branched
		}
	}
	return unknown{}
}

func (f *frame) declare(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		if spec, ok := spec.(*ast.ValueSpec); ok {
			for i, name := range spec.Names {
				if len(spec.Values) == len(spec.Names) {
					f.assign(name, f.eval(spec.Values[i]))
				} else if len(spec.Values) == 0 {
					f.assign(name, zero{})
				}
			}
		}
	}
}

// forgetChanges makes unknown all that a statement may assign, and says if it may return.
func (f *frame) forgetChanges(statement ast.Node) (returns bool) {
	ast.Inspect(statement, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.AssignStmt:
			for _, target := range node.Lhs {
				f.assign(target, unknown{})
			}
		case *ast.SelectorExpr:
			if node.Sel.Name == "SetToDefault" {
				f.assign(node.X, unknown{})
			}
		case *ast.ReturnStmt:
			returns = true
		}
		return true
	})
	return returns
}

func (f *frame) assign(target ast.Expr, to value) {
	switch target := ast.Unparen(target).(type) {
	case *ast.Ident:
		if object := f.info.ObjectOf(target); object != nil {
			f.locals[object] = to
		}
	case *ast.StarExpr:
		f.assign(target.X, to)
	case *ast.UnaryExpr:
		f.assign(target.X, to)
	case *ast.SelectorExpr:
		f.assign(target.X, withMember(f.eval(target.X), target.Sel.Name, to))
	case *ast.IndexExpr:
		f.assign(target.X, unknown{})
	case *ast.CallExpr:
		if f.info.Types[target.Fun].IsType() && len(target.Args) == 1 {
			f.assign(target.Args[0], to)
		}
	}
}

func (f *frame) eval(expr ast.Expr) value {
	if known := f.info.Types[expr]; known.Value != nil {
		return known.Value
	} else if known.IsNil() {
		return zero{}
	}
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return f.variable(f.info.ObjectOf(expr))
	case *ast.SelectorExpr:
		if _, qualified := f.referent(expr.X).(*types.PkgName); qualified {
			return f.variable(f.referent(expr))
		}
		return member(f.eval(expr.X), expr.Sel.Name)
	case *ast.StarExpr:
		return f.eval(expr.X)
	case *ast.TypeAssertExpr:
		return f.eval(expr.X)
	case *ast.UnaryExpr:
		if expr.Op == token.AND {
			return f.eval(expr.X)
		}
	case *ast.CompositeLit:
		return f.composite(expr)
	case *ast.CallExpr:
		return f.call(expr)
	}
	return unknown{}
}

func (f *frame) variable(object types.Object) value {
	if object == nil {
		return unknown{}
	}
	if local, ok := f.locals[object]; ok {
		return local
	}
	object = f.real(object)
	if known, ok := object.(*types.Const); ok {
		return known.Val()
	}
	initial, ok := f.vars[object]
	if !ok || f.depth > 16 {
		return unknown{}
	}
	global := &frame{f.checkout, map[types.Object]value{}, f.depth + 1}
	global.locals[object] = global.eval(initial)
	for _, decl := range f.inits[object.Pkg()] {
		global.forgetChanges(decl.Body)
	}
	return global.locals[object]
}

func (f *frame) composite(literal *ast.CompositeLit) value {
	t := f.info.TypeOf(literal)
	if t == nil {
		return unknown{}
	}
	switch inner := pointee(t).Underlying().(type) {
	case *types.Struct:
		made := record{map[string]value{}, zero{}}
		if isOpaque(t) || isForeign(t) && embeds(inner) {
			made.rest = unknown{} // It may be read by the name of a field within a field.
		}
		for _, element := range literal.Elts {
			pair, ok := element.(*ast.KeyValueExpr)
			if !ok {
				return unknown{}
			}
			made.fields[types.ExprString(pair.Key)] = f.eval(pair.Value)
		}
		return made
	case *types.Slice:
		made := list{}
		for _, element := range literal.Elts {
			made = append(made, f.eval(element))
		}
		return made
	case *types.Map:
		if len(literal.Elts) == 0 {
			return zero{}
		}
	}
	return unknown{}
}

func (f *frame) call(call *ast.CallExpr) value {
	if types.ExprString(call.Fun) == "model.LegacyValidation.String" {
		return constant.MakeString("legacy") // A switch, which this interpreter does not follow.
	}
	var arguments []value
	for _, argument := range call.Args {
		arguments = append(arguments, f.eval(argument))
	}
	// A function of another module looks like a conversion to an opaque type.
	if callee := f.info.Types[call.Fun]; callee.IsType() && !isOpaque(callee.Type) && len(arguments) == 1 {
		return arguments[0]
	}
	called := f.real(f.callee(call))
	decl := f.funcs[called]
	if result, ok := wellKnown(called, call, arguments); ok {
		return result
	}
	switch {
	case decl == nil:
		f.forgetArguments(call)
		return unknown{}
	case decl.Recv == nil:
		f.forgetArguments(call)
		_, result := f.invoke(decl, unknown{}, arguments)
		return result
	}
	owner := ast.Unparen(call.Fun).(*ast.SelectorExpr).X
	after, result := f.invoke(decl, f.eval(owner), arguments)
	f.assign(owner, after)
	return result
}

// callee sees through the factories of the Collector's components.
func (f *frame) callee(call *ast.CallExpr) types.Object {
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "CreateDefaultConfig" {
		if factory, ok := method.X.(*ast.CallExpr); ok && f.referent(factory.Fun) != nil {
			return f.lookup(f.referent(factory.Fun).Pkg().Path(), "createDefaultConfig")
		}
	}
	return f.referent(call.Fun)
}

// wellKnown is the result of a call that only copies or converts its argument.
func wellKnown(called types.Object, call *ast.CallExpr, arguments []value) (value, bool) {
	if called == nil || len(arguments) == 0 {
		return nil, false
	}
	switch called.Name() {
	case "mustNewRegexp", "Clone", "convertScrapeProtocols":
		return arguments[0], true
	case "append":
		_, isEmpty := arguments[0].(zero)
		return arguments[len(arguments)-1], isEmpty && call.Ellipsis.IsValid()
	case "make":
		return zero{}, len(arguments) == 1
	}
	_, isType := called.(*types.TypeName)
	return arguments[0], isType && !isOpaque(called.Type())
}

func isForeign(t types.Type) bool {
	named, ok := pointee(t).(*types.Named)
	return ok && named.Obj().Pkg() != nil && !isOurs(named.Obj().Pkg().Path())
}

func embeds(t *types.Struct) bool {
	for i := range t.NumFields() {
		if t.Field(i).Embedded() {
			return true
		}
	}
	return false
}

// forgetArguments makes unknown whatever a call could change through a pointer.
func (f *frame) forgetArguments(call *ast.CallExpr) {
	if _, isVariable := f.referent(call.Fun).(*types.Var); isVariable {
		return // The decoder that UnmarshalAlloy is given.
	}
	for _, argument := range call.Args {
		if _, byPointer := f.info.TypeOf(argument).(*types.Pointer); byPointer {
			f.assign(argument, unknown{})
		}
	}
}

func isConstant(v value, kind constant.Kind) (constant.Value, bool) {
	known, ok := v.(constant.Value)
	return known, ok && known.Kind() == kind
}
