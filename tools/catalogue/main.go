// Command catalogue derives the linter's table of components from a checkout of Alloy.
//
// It reads the checkout as text, with Go's own parser and type checker. It never builds or runs
// it. Of the modules that Alloy depends on, it downloads those that hold a default, a list of
// choices or a YAML format.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	check := flag.Bool("check", false, "change nothing, and fail if the table is out of date")
	output := flag.String("output", "../../crates/model/src/generated", "the `directory` of the generated files")
	history := flag.Bool("history", false, "write the table of releases, from a clone's tags and from further versions of the Go module")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run . [-check] [-output DIRECTORY] ALLOY_CHECKOUT")
		fmt.Fprintln(os.Stderr, "       go run . -history ALLOY_CLONE [VERSION...]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if *history && flag.NArg() > 0 {
		if err := writeHistory(flag.Arg(0), flag.Args()[1:]); err != nil {
			fmt.Fprintln(os.Stderr, "catalogue:", err)
			os.Exit(1)
		}
		return
	}
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *output, *check); err != nil {
		fmt.Fprintln(os.Stderr, "catalogue:", err)
		os.Exit(1)
	}
}

func run(root, output string, check bool) error {
	if _, err := os.Stat(filepath.Join(root, allComponents)); err != nil {
		return fmt.Errorf("%s is not a checkout of Alloy: %w", root, err)
	}
	c := newCheckout(root)
	if err := c.readDependencies(); err != nil {
		return err
	}
	table, err := derive(c)
	if err != nil {
		return err
	}
	shapes, err := emitYAML(c)
	if err = errors.Join(err, c.dependencies.err); err != nil {
		return err
	}
	lists, err := emitLists(c)
	if err != nil {
		return err
	}
	labels, err := emitLabels(c)
	if err != nil {
		return err
	}
	return errors.Join(
		write(filepath.Join(output, "labels.rs"), labels, check),
		write(filepath.Join(output, "catalogue.rs"), table, check),
		write(filepath.Join(output, "lists.rs"), lists, check),
		write(filepath.Join(output, "yaml.rs"), shapes, check),
	)
}

func write(output string, table []byte, check bool) error {
	if !check {
		return os.WriteFile(output, table, 0o644)
	}
	committed, err := os.ReadFile(output)
	if err != nil {
		return err
	}
	if !bytes.Equal(committed, table) {
		return errors.New(output + " is out of date; run again without -check")
	}
	return nil
}

func derive(c *checkout) ([]byte, error) {
	version, err := c.version()
	if err != nil {
		return nil, err
	}
	s := newSchemas(c)
	entries, err := s.entries()
	if err != nil {
		return nil, err
	}
	functions, err := s.functions()
	if err != nil {
		return nil, err
	}
	if len(s.unreadable) > 0 {
		return nil, fmt.Errorf("these blocks are not structs of the checkout: %v", s.unreadable)
	}
	return emit(version, entries, s.list, functions), nil
}
