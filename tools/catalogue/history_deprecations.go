package main

import (
	"go/ast"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// deprecations are stated only in words: in comments on Go's fields, and in the reference pages.
type deprecations struct {
	// By Go type and name.
	commented map[[2]string]bool
	// By component, block and name. The block is empty at the top, and * for a block in any place.
	documented map[[3]string]bool
}

var (
	fieldTag       = regexp.MustCompile(`alloy:"([\w.]+),`)
	commentSaysSo  = regexp.MustCompile(`(?m)^[Dd]eprecated\b|^\w+ is deprecated`)
	cellSaysSo     = regexp.MustCompile(`(^|[.(] ?)Deprecated\b`)
	sentenceSaysSo = regexp.MustCompile("(?m)^(?:The )?`([\\w.]+)` (block |component )?(?:is|has been) deprecated")
	dottedName     = regexp.MustCompile(`[a-z][\w.]*`)
)

func (d *deprecations) hasComponent(name string) bool { return d.documented[[3]string{name, "", name}] }

func (d *deprecations) hasField(component, block, goType string, f field) bool {
	return d.commented[[2]string{goType, f.name}] ||
		d.documented[[3]string{component, block, f.name}] ||
		f.block != nil && d.documented[[3]string{component, "*", f.name}]
}

func readDeprecations(c *checkout) (*deprecations, error) {
	d := &deprecations{map[[2]string]bool{}, map[[3]string]bool{}}
	for _, files := range c.files {
		for _, file := range files {
			d.readComments(file, c.info)
		}
	}
	return d, filepath.WalkDir(filepath.Join(c.root, referenceDocs), func(path string, file fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".md") {
			return err
		}
		page, err := os.ReadFile(path)
		d.readPage(strings.TrimSuffix(file.Name(), ".md"), string(page))
		return err
	})
}

func (d *deprecations) readComments(file *ast.File, info *types.Info) {
	ast.Inspect(file, func(node ast.Node) bool {
		spec, ok := node.(*ast.TypeSpec)
		if !ok {
			_, isFunction := node.(*ast.FuncDecl)
			return !isFunction
		}
		if fields, ok := spec.Type.(*ast.StructType); ok && info.Defs[spec.Name] != nil {
			for _, f := range fields.Fields.List {
				if f.Tag != nil && commentSaysSo.MatchString(f.Doc.Text()+f.Comment.Text()) {
					if tag := fieldTag.FindStringSubmatch(f.Tag.Value); tag != nil {
						d.commented[[2]string{nameOf(info.Defs[spec.Name].Type()), tag[1]}] = true
					}
				}
			}
		}
		return false
	})
}

// readPage reads the tables of arguments and blocks, and sentences that deprecate a whole block.
func (d *deprecations) readPage(component, page string) {
	block := ""
	for line := range strings.Lines(page) {
		cells := strings.Split(strings.Trim(line, "| \n"), "|")
		said := sentenceSaysSo.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "## "):
			block = ""
		case strings.HasPrefix(line, "###"):
			block = dottedName.FindString(line[strings.LastIndex(line, ">")+1:])
		case said != nil && said[1] == component:
			d.documented[[3]string{component, "", component}] = true
		case said != nil && said[2] == "block ", strings.HasPrefix(line, "Deprecated") && block != "":
			name := block
			if said != nil {
				name = said[1]
			}
			d.documented[[3]string{component, "*", name}] = true
		case len(cells) > 2 && (cellSaysSo.MatchString(strings.TrimSpace(cells[1])) || cellSaysSo.MatchString(strings.TrimSpace(cells[2]))):
			parent, path := block, strings.Split(cells[0], ">")
			if len(path) > 1 {
				parent = dottedName.FindString(path[len(path)-2])
			}
			d.documented[[3]string{component, parent, dottedName.FindString(path[len(path)-1])}] = true
		}
	}
}
