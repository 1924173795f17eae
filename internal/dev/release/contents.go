package main

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// ownFiles lists the licence, the manual, the unit and the completion scripts. The manual's pages
// keep their places, so that the links between them hold.
func ownFiles() (files []file, err error) {
	names, err := run(nil, "git", "ls-files", "LICENSE", "*.md", "docs", "deploy", program+"/completion", ":!*/testdata/*")
	for name := range strings.SplitSeq(names, "\n") {
		files = append(files, file{strings.TrimPrefix(name, "cmd/holdpoint/"), name, 0o644})
	}
	return files, err
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-_][\w-]+)?(\.md|\.txt)?$`)

// licences lists the terms of Go and of each module that is linked in under env. A package can
// have terms of its own, so every folder between it and its module's root is looked in.
func licences(env []string) (files []file, err error) {
	root, err := run(env, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	packages, err := run(env, "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Dir}}\t{{$.ImportPath}}{{end}}{{end}}", program)
	if err != nil {
		return nil, err
	}
	for line := range strings.SplitSeq("go\t"+root+"\tgo\n"+packages, "\n") {
		fields := strings.Split(line, "\t")
		module, dir, before := fields[0], fields[1], len(files)
		for within := fields[2]; len(within) >= len(module); within = path.Dir(within) {
			folder := filepath.Join(dir, within[len(module):])
			entries, err := os.ReadDir(folder)
			if err != nil {
				return nil, err
			}
			for _, e := range entries {
				if licenceName.MatchString(e.Name()) && !e.IsDir() {
					files = append(files, file{path.Join("licenses", within, e.Name()), filepath.Join(folder, e.Name()), 0o644})
				}
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s has no licence file in %s", module, dir)
		}
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	return slices.Compact(files), nil
}
