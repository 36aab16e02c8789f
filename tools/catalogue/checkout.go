package main

import (
	"errors"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const module = "github.com/grafana/alloy"

// What we know of other modules: the few types that arguments have, and units for defaults.
var outlines = map[string]string{
	"github.com/alecthomas/units": `package units
		type Base2Bytes int64
		const (KiB Base2Bytes = 1 << 10; MiB = KiB << 10; GiB = MiB << 10)
		const (Kibibyte = KiB; Mebibyte = MiB; Gibibyte = GiB)`,
	"github.com/grafana/dskit/flagext": `package flagext
		type StringSlice []string`,
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl": `package ottl
		type ErrorMode string
		const (IgnoreError ErrorMode = "ignore"; PropagateError ErrorMode = "propagate")
		func (*ErrorMode) UnmarshalText([]byte) error`,
	"go.opentelemetry.io/collector/config/configcompression": `package configcompression
		type Type string
		func (*Type) UnmarshalText([]byte) error`,
}

// The shape that is given to every other type of theirs.
var opaque types.Type = types.NewStruct(nil, nil)

// checkout type-checks Alloy's packages on demand. Every name of another module is opaque.
type checkout struct {
	root     string
	fset     *token.FileSet
	info     *types.Info
	standard types.Importer
	packages map[string]*types.Package
	files    map[*types.Package][]*ast.File
	funcs    map[types.Object]*ast.FuncDecl
	vars     map[types.Object]ast.Expr
	inits    map[*types.Package][]*ast.FuncDecl

	dependencies *dependencies // Nil until readDependencies.
}

func newCheckout(root string) *checkout {
	build.Default.CgoEnabled = false
	fset := token.NewFileSet()
	return &checkout{
		root: root,
		fset: fset,
		info: &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{},
			Defs:  map[*ast.Ident]types.Object{},
			Uses:  map[*ast.Ident]types.Object{},
		},
		standard: importer.ForCompiler(fset, "source", nil),
		packages: map[string]*types.Package{},
		files:    map[*types.Package][]*ast.File{},
		funcs:    map[types.Object]*ast.FuncDecl{},
		vars:     map[types.Object]ast.Expr{},
		inits:    map[*types.Package][]*ast.FuncDecl{},
	}
}

// version is the release that the checkout builds, without its patch number.
func (c *checkout) version() ([2]string, error) {
	manifest, err := os.ReadFile(filepath.Join(c.root, ".release-please-manifest.json"))
	if err != nil {
		return [2]string{}, err
	}
	found := regexp.MustCompile(`"\.":\s*"(\d+)\.(\d+)`).FindStringSubmatch(string(manifest))
	if found == nil {
		return [2]string{}, errors.New("the release manifest names no version")
	}
	return [2]string{found[1], found[2]}, nil
}

func isOurs(importPath string) bool { return strings.HasPrefix(importPath, module+"/") }

func isStandard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

// Import implements types.Importer.
func (c *checkout) Import(importPath string) (*types.Package, error) {
	if pkg, ok := c.packages[importPath]; ok {
		return pkg, nil
	}
	if isStandard(importPath) {
		return c.standard.Import(importPath)
	}
	if !isOurs(importPath) {
		return c.foreign(importPath), nil
	}
	files, err := c.parse(filepath.Join(c.root, strings.TrimPrefix(importPath, module)))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		c.declareForeignNames(file)
	}
	pkg := c.check(importPath, files)
	c.index(pkg, files)
	return pkg, nil
}

func (c *checkout) check(importPath string, files []*ast.File) *types.Package {
	// Uses of opaque names are errors, and leave the rest of the package typed.
	config := types.Config{Importer: c, FakeImportC: true, Error: func(error) {}}
	pkg, _ := config.Check(importPath, c.fset, files, c.info)
	c.packages[importPath] = pkg
	return pkg
}

// parse reads the files of a directory that Alloy's Linux release is built from.
func (c *checkout) parse(dir string) ([]*ast.File, error) {
	linux := build.Default
	linux.GOOS, linux.GOARCH, linux.CgoEnabled = "linux", "amd64", true
	linux.BuildTags = []string{"promtail_journal_enabled"}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []*ast.File
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		if built, err := linux.MatchFile(dir, name); err != nil || !built {
			continue
		}
		file, err := parser.ParseFile(c.fset, filepath.Join(dir, name), nil, parser.SkipObjectResolution|parser.ParseComments)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

var versionSuffix = regexp.MustCompile(`[/.]v\d+$`)

func (c *checkout) foreign(importPath string) *types.Package {
	if pkg, ok := c.packages[importPath]; ok {
		return pkg
	}
	if outline, ok := outlines[importPath]; ok {
		file, _ := parser.ParseFile(c.fset, importPath, outline, 0)
		return c.check(importPath, []*ast.File{file})
	}
	name := strings.TrimPrefix(path.Base(versionSuffix.ReplaceAllString(importPath, "")), "go-")
	pkg := types.NewPackage(importPath, name)
	pkg.MarkComplete()
	c.packages[importPath] = pkg
	return pkg
}

// declareForeignNames gives each name that the file takes from another module an opaque type.
func (c *checkout) declareForeignNames(file *ast.File) {
	imported := map[string]*types.Package{}
	for _, spec := range file.Imports {
		importPath := strings.Trim(spec.Path.Value, `"`)
		if isOurs(importPath) || isStandard(importPath) {
			continue
		}
		pkg := c.foreign(importPath)
		if spec.Name != nil {
			imported[spec.Name.Name] = pkg
		} else {
			imported[pkg.Name()] = pkg
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if left, ok := selector.X.(*ast.Ident); ok && imported[left.Name] != nil {
				pkg := imported[left.Name]
				name := types.NewTypeName(token.NoPos, pkg, selector.Sel.Name, nil)
				types.NewNamed(name, opaque, nil)
				pkg.Scope().Insert(name)
			}
		}
		return true
	})
}

func (c *checkout) index(pkg *types.Package, files []*ast.File) {
	c.files[pkg] = files
	for _, file := range files {
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				if decl.Name.Name == "init" && decl.Recv == nil {
					c.inits[pkg] = append(c.inits[pkg], decl)
				} else if decl.Body != nil {
					c.funcs[c.info.Defs[decl.Name]] = decl
				}
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					if spec, ok := spec.(*ast.ValueSpec); ok && len(spec.Values) == len(spec.Names) {
						for i, name := range spec.Names {
							c.vars[c.info.Defs[name]] = spec.Values[i]
						}
					}
				}
			}
		}
	}
}

// method is the declaration of a method of the type or of a pointer to it, or nil.
func (c *checkout) method(t types.Type, name string) *ast.FuncDecl {
	object, _, _ := types.LookupFieldOrMethod(pointee(t), true, nil, name)
	if object == nil {
		return nil
	}
	return c.funcs[object]
}

// referent is what a name, qualified or not, stands for.
func (c *checkout) referent(expr ast.Expr) types.Object {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return c.info.ObjectOf(expr)
	case *ast.SelectorExpr:
		return c.info.ObjectOf(expr.Sel)
	}
	return nil
}

func pointee(t types.Type) types.Type {
	for {
		pointer, ok := types.Unalias(t).(*types.Pointer)
		if !ok {
			return types.Unalias(t)
		}
		t = pointer.Elem()
	}
}

// nameOf is a type's name, with as much of its package's path as tells it from the others.
func nameOf(t types.Type) string {
	named, ok := pointee(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil {
		return ""
	}
	pkg := named.Obj().Pkg().Path()
	for _, prefix := range []string{module + "/", "internal/", "component/"} {
		pkg = strings.TrimPrefix(pkg, prefix)
	}
	return pkg + "." + named.Obj().Name()
}
