// Alloy's own parser and formatter, for bench/syntax.
//
//	go-syntax parse|fmt ROUNDS FILE...
//
// It loops over the files in memory, and prints megabytes a second.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/grafana/alloy/syntax/parser"
	"github.com/grafana/alloy/syntax/printer"
)

var jobs = map[string]func([]byte) error{
	"parse": func(text []byte) error {
		_, err := parser.ParseFile("config.alloy", text)
		return err
	},
	"fmt": func(text []byte) error {
		file, err := parser.ParseFile("config.alloy", text)
		if err != nil {
			return err
		}
		var formatted bytes.Buffer
		if err := printer.Fprint(&formatted, file); err != nil {
			return err
		}
		return formatted.WriteByte('\n')
	},
}

func run(arguments []string) error {
	if len(arguments) < 3 || jobs[arguments[0]] == nil {
		return errors.New("usage: go-syntax parse|fmt ROUNDS FILES")
	}
	job := jobs[arguments[0]]
	rounds, err := strconv.Atoi(arguments[1])
	if err != nil {
		return err
	}
	var files [][]byte
	for _, path := range arguments[2:] {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		files = append(files, text)
	}
	size, start := 0, time.Now()
	for range rounds {
		for _, text := range files {
			if err := job(text); err != nil {
				return err
			}
			size += len(text)
		}
	}
	fmt.Println(float64(size) / time.Since(start).Seconds() / 1e6)
	return nil
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}
