package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var (
	wordStart     = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	afterAcronym  = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)
	notInRustName = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// staticNames names Rust statics after Go types, so that a new type renames no other.
type staticNames map[string]int

// unique turns `common/config.TLSConfig` into `COMMON_CONFIG_TLS_CONFIG`. If one type is asked for
// again, as it is for each set of defaults that it has, the name ends in `_2`, `_3` and so on.
func (used staticNames) unique(goType string) string {
	name := wordStart.ReplaceAllString(cmp.Or(goType, "unnamed"), "${1}_$2")
	name = afterAcronym.ReplaceAllString(name, "${1}_$2")
	name = strings.ToUpper(notInRustName.ReplaceAllString(name, "_"))
	used[name]++
	if used[name] > 1 {
		return fmt.Sprintf("%s_%d", name, used[name])
	}
	return name
}
