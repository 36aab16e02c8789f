package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// release is a tag of the clone, or a version of the Go module for one that the clone lacks.
type release struct {
	version, clone string
	// For a module, it gives only syntax/, which is no part of the module.
	tag      string
	isModule bool
}

const referenceDocs = "docs/sources/reference"

var releaseTag = regexp.MustCompile(`^v1\.\d+\.\d+$`)

// listReleases gives the clone's releases in order, and then the modules, which must be later.
func listReleases(clone string, modules []string) ([]release, error) {
	listed, err := output(nil, "git", "-C", clone, "-c", "versionsort.suffix=-rc", "tag", "--sort=version:refname", "--list", "v1.*")
	if err != nil {
		return nil, err
	}
	tags := strings.Fields(string(listed))
	if !slices.Contains(tags, "v1.0.0") {
		return nil, fmt.Errorf("%s lacks Alloy's tags; run `git fetch --tags` there", clone)
	}
	var releases []release
	for _, tag := range tags {
		if releaseTag.MatchString(tag) {
			releases = append(releases, release{version: tag[1:], clone: clone, tag: tag})
		}
	}
	// A last candidate stands for its release.
	last := tags[len(tags)-1]
	if version, _, isCandidate := strings.Cut(last[1:], "-rc"); isCandidate {
		releases = append(releases, release{version: version, clone: clone, tag: last})
	}
	for _, version := range modules {
		releases = append(releases, release{strings.TrimPrefix(version, "v"), clone, last, true})
	}
	return releases, nil
}

// unpacked lends a directory with the release's Go source and reference pages.
func (r release) unpacked(read func(dir string) error) error {
	dir, err := os.MkdirTemp("", "alloy-release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	paths := []string{"syntax/*.go", "internal/*.go", referenceDocs + "/*.md", "CHANGELOG.md", ":!*_test.go"}
	if r.isModule {
		paths = paths[:1]
		if err := r.linkModule(dir); err != nil {
			return err
		}
	}
	archive, err := output(nil, "git", append([]string{"-C", r.clone, "archive", r.tag, "--"}, paths...)...)
	if err != nil {
		return err
	}
	if _, err := output(archive, "tar", "-x", "-C", dir); err != nil {
		return err
	}
	return read(dir)
}

func (r release) linkModule(dir string) error {
	answer, err := output(nil, "go", "mod", "download", "-json", module+"@v"+r.version)
	if err != nil {
		return err
	}
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(answer, &downloaded); err != nil {
		return err
	}
	for _, name := range []string{"internal", "docs", "CHANGELOG.md"} {
		if err := os.Symlink(filepath.Join(downloaded.Dir, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func output(input []byte, program string, arguments ...string) ([]byte, error) {
	command := exec.Command(program, arguments...)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	printed, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command, err)
	}
	return printed, nil
}
