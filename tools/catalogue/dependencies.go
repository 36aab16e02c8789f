package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"os/exec"
	"path"
	"path/filepath"
)

// dependencies finds the source of other modules, at the versions that the checkout requires.
type dependencies struct {
	versions map[string]string // From a module's path to the `path@version` that stands for it.
	packages map[string]*types.Package
	err      error
}

// readDependencies lets `real` see into other modules. Without it, their names stay opaque.
func (c *checkout) readDependencies() error {
	type version struct{ Path, Version string }
	var manifest struct {
		Require []version
		Replace []struct{ Old, New version }
	}
	if err := goJSON(&manifest, "mod", "edit", "-json", filepath.Join(c.root, "go.mod")); err != nil {
		return err
	}
	versions := map[string]string{}
	for _, required := range manifest.Require {
		versions[required.Path] = required.Path + "@" + required.Version
	}
	for _, replaced := range manifest.Replace {
		versions[replaced.Old.Path] = replaced.New.Path + "@" + replaced.New.Version
	}
	c.dependencies = &dependencies{versions: versions, packages: map[string]*types.Package{}}
	return nil
}

func goJSON(into any, arguments ...string) error {
	command := exec.Command("go", arguments...)
	command.Stderr = os.Stderr
	printed, err := command.Output()
	if err != nil {
		return fmt.Errorf("go %v: %w: %s", arguments, err, bytes.TrimSpace(printed))
	}
	return json.Unmarshal(printed, into)
}

// real is what an opaque name stands for in its own module, or else the object itself.
func (c *checkout) real(object types.Object) types.Object {
	name, ok := object.(*types.TypeName)
	if !ok || c.dependencies == nil || name.Pos().IsValid() || !isOpaque(name.Type()) {
		return object
	}
	if found := c.lookup(name.Pkg().Path(), name.Name()); found != nil {
		return found
	}
	return object
}

// lookup reads one package of another module. What that imports is opaque in turn.
func (c *checkout) lookup(importPath, name string) types.Object {
	d := c.dependencies
	if d == nil || d.err != nil {
		return nil
	}
	if d.packages[importPath] == nil {
		if d.packages[importPath], d.err = c.readPackage(importPath); d.err != nil {
			return nil
		}
	}
	return d.packages[importPath].Scope().Lookup(name)
}

// source parses a package of the checkout, or of a module that it requires.
func (c *checkout) source(importPath string) ([]*ast.File, error) {
	if isOurs(importPath) {
		return c.parse(filepath.Join(c.root, importPath[len(module):]))
	}
	owner := importPath
	for c.dependencies.versions[owner] == "" {
		if owner = path.Dir(owner); owner == "." {
			return nil, fmt.Errorf("no required module holds %s", importPath)
		}
	}
	var downloaded struct{ Dir string }
	if err := goJSON(&downloaded, "mod", "download", "-json", c.dependencies.versions[owner]); err != nil {
		return nil, err
	}
	return c.parse(downloaded.Dir + importPath[len(owner):])
}

func (c *checkout) readPackage(importPath string) (*types.Package, error) {
	files, err := c.source(importPath)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		c.declareForeignNames(file)
	}
	config := types.Config{Importer: c, FakeImportC: true, Error: func(error) {}}
	pkg, _ := config.Check(importPath, c.fset, files, c.info)
	c.index(pkg, files)
	return pkg, nil
}
