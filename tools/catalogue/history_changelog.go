package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const breakingPath = "../../crates/model/src/generated/breaking.tsv"

var (
	releaseHeading = regexp.MustCompile(`^(?:## \[|v)(1\.\d+\.\d+)(?:\]|\s*$)`)
	bullet         = regexp.MustCompile(`^\s*[-*] `)
	componentName  = regexp.MustCompile(`[a-z_]+(?:\.[a-z0-9_]+)+`)
)

// writeBreaking lists the components that each release's changelog names among its breaking
// changes. What they do differently shows in no argument.
func writeBreaking(dir string, root *timeline) error {
	changelog, err := os.ReadFile(filepath.Join(dir, "CHANGELOG.md"))
	if err != nil {
		return err
	}
	var rows []string
	version, isBreaking := "", false
	for line := range strings.Lines(string(changelog)) {
		if heading := releaseHeading.FindStringSubmatch(line); heading != nil {
			version, isBreaking = heading[1], false
		} else if strings.HasPrefix(line, "#") {
			isBreaking = strings.Contains(strings.ToLower(line), "breaking change")
		} else if isBreaking && version != "" && bullet.MatchString(line) {
			// Later sentences name the components that are the remedy.
			subject, _, _ := strings.Cut(line, ". ")
			for _, name := range componentName.FindAllString(subject, -1) {
				if row := fmt.Sprintf("%s\t%s\n", name, version); root.inner[name] != nil && !slices.Contains(rows, row) {
					rows = append(rows, row)
				}
			}
		}
	}
	slices.Reverse(rows)
	return os.WriteFile(breakingPath, []byte(generatedBy+"\n"+strings.Join(rows, "")), 0o644)
}
