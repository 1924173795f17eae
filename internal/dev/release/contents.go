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

// licences lists the licence files of Go and of each module that is linked in under env.
func licences(env []string) ([]file, error) {
	root, err := run(env, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	const format = "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Dir}}\t{{$.ImportPath}}{{end}}{{end}}"
	packages, err := run(env, "go", "list", "-deps", "-f", format, program)
	if err != nil {
		return nil, err
	}
	files, err := packageLicences("go", root, "go")
	if err != nil {
		return nil, err
	}
	for line := range strings.SplitSeq(packages, "\n") {
		fields := strings.Split(line, "\t")
		found, err := packageLicences(fields[0], fields[1], fields[2])
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	return slices.Compact(files), nil
}

// packageLicences looks in every folder from a package's own up to its module's root, since a package
// can have terms of its own.
func packageLicences(module, moduleDir, importPath string) (files []file, err error) {
	for within := importPath; strings.HasPrefix(within, module); within = path.Dir(within) {
		folder := filepath.Join(moduleDir, strings.TrimPrefix(within, module))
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
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no licence file in %s", module, moduleDir)
	}
	return files, nil
}
