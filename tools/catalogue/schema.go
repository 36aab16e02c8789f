package main

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// schema is what one block may hold. A Go type has several if its parents give it other defaults.
type schema struct {
	name      string // Of its static in Rust.
	id        string
	validated []string
	labelled  bool
	fields    []field
}

type field struct {
	name      string
	required  bool
	ty, value string // Of an attribute, as Rust.
	block     *schema
	repeats   bool
	implied   bool // A block whose defaults hold even where it is not written.
}

type schemas struct {
	*checkout
	list  []*schema
	seen  map[string]*schema
	names staticNames
	// Blocks whose fields are not in the checkout. An empty schema for one would give false errors.
	unreadable []string
}

func newSchemas(c *checkout) *schemas {
	return &schemas{checkout: c, seen: map[string]*schema{}, names: staticNames{}}
}

// block is the schema of a block that is decoded into a value of type t, which held `before`.
func (s *schemas) block(t types.Type, before value) *schema {
	t = pointee(t)
	defaults := s.defaults(t, before)
	key := types.TypeString(t, nil) + s.fingerprint(t, defaults)
	if known, ok := s.seen[key]; ok {
		return known
	}
	made := &schema{name: s.names.unique(nameOf(t)), id: nameOf(t)}
	s.seen[key], s.list = made, append(s.list, made)
	inner, ok := t.Underlying().(*types.Struct)
	if !ok || isOpaque(t) {
		s.unreadable = append(s.unreadable, types.TypeString(t, nil))
		return made
	}
	s.addFields(made, inner, defaults)
	made.validated = s.validated(t)
	return made
}

type tag struct {
	name, kind string
	optional   bool
}

func tagOf(t *types.Struct, i int) (tag, bool) {
	text, ok := reflect.StructTag(t.Tag(i)).Lookup("alloy")
	parts := strings.Split(text, ",")
	if !ok || len(parts) < 2 {
		return tag{}, false
	}
	return tag{parts[0], parts[1], slices.Contains(parts[2:], "optional")}, true
}

func (s *schemas) addFields(into *schema, t *types.Struct, defaults value) {
	for i := range t.NumFields() {
		tag, ok := tagOf(t, i)
		if !ok {
			continue
		}
		ty, held := t.Field(i).Type(), member(defaults, t.Field(i).Name())
		switch tag.kind {
		case "label":
			into.labelled = true
		case "squash":
			if inner, ok := pointee(ty).Underlying().(*types.Struct); ok {
				s.addFields(into, inner, held)
			}
		case "attr":
			attribute := field{name: tag.name, required: !tag.optional, ty: s.typeOf(ty), value: "D::Unset"}
			if tag.optional {
				attribute.value = s.literal(ty, held)
			}
			into.fields = append(into.fields, attribute)
		case "block":
			element, repeats := elementOf(ty)
			if repeats {
				held = zero{}
			}
			_, implied := held.(record)
			into.fields = append(into.fields, field{name: tag.name, required: !tag.optional, block: s.block(element, held), repeats: repeats, implied: implied})
		case "enum":
			element, _ := elementOf(ty)
			var members schema
			s.addFields(&members, pointee(element).Underlying().(*types.Struct), zero{})
			for _, m := range members.fields {
				into.fields = append(into.fields, field{name: tag.name + "." + m.name, block: m.block, repeats: true})
			}
		}
	}
}

func elementOf(t types.Type) (element types.Type, repeats bool) {
	switch list := pointee(t).Underlying().(type) {
	case *types.Slice:
		return list.Elem(), true
	case *types.Array:
		return list.Elem(), true
	}
	return t, false
}

// fingerprint tells apart the defaults that one Go type is given in different places.
func (s *schemas) fingerprint(t types.Type, defaults value) string {
	inner, ok := pointee(t).Underlying().(*types.Struct)
	if _, isZero := defaults.(zero); !ok || isZero {
		return ""
	}
	var text strings.Builder
	for i := range inner.NumFields() {
		tag, _ := tagOf(inner, i)
		ty, held := inner.Field(i).Type(), member(defaults, inner.Field(i).Name())
		part := ""
		switch {
		case tag.kind == "attr" && s.literal(ty, held) != s.literal(ty, zero{}):
			part = s.literal(ty, held)
		case tag.kind == "squash" || tag.kind == "block" && s.method(ty, "SetToDefault") == nil:
			part = s.fingerprint(ty, held)
		}
		if part != "" {
			fmt.Fprintf(&text, "%d(%s)", i, part)
		}
	}
	return text.String()
}

// validated lists the other types whose Validate runs on this block's own attributes. Alloy
// validates a squashed struct only if its parent says so.
func (s *schemas) validated(t types.Type) (names []string) {
	inner, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	parts := squashed(inner)
	visited := map[*ast.FuncDecl]bool{nil: true}
	var visit func(decl *ast.FuncDecl)
	visit = func(decl *ast.FuncDecl) {
		if visited[decl] {
			return
		}
		visited[decl] = true
		ast.Inspect(decl.Body, func(node ast.Node) bool {
			selector, ok := node.(*ast.SelectorExpr)
			if !ok {
				return true
			}
			called, ok := s.referent(selector).(*types.Func)
			if !ok || called.Signature().Recv() == nil {
				return true
			}
			owner := pointee(called.Signature().Recv().Type())
			isPart := func(part types.Type) bool { return types.Identical(part, owner.Underlying()) }
			if slices.ContainsFunc(parts, isPart) {
				if name := nameOf(owner); called.Name() == "Validate" && name != nameOf(t) && !slices.Contains(names, name) {
					names = append(names, name)
				}
				visit(s.funcs[called])
			}
			return true
		})
	}
	visit(s.method(t, "Validate"))
	visit(s.method(t, "UnmarshalAlloy"))
	return names
}

// squashed lists a struct and all the structs that are squashed into it.
func squashed(t *types.Struct) []types.Type {
	parts := []types.Type{t}
	for i := range t.NumFields() {
		inner, isStruct := pointee(t.Field(i).Type()).Underlying().(*types.Struct)
		if tag, _ := tagOf(t, i); tag.kind == "squash" && isStruct {
			parts = append(parts, squashed(inner)...)
		}
	}
	return parts
}
