package holdpoint_test

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestLinksInTheManualResolve(t *testing.T) {
	t.Parallel()
	code, link := regexp.MustCompile("(?s)```.*?```"), regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\pL\pN_ -]`)
	prose := func(name string) string { return code.ReplaceAllString(string(read(t, name)), "") }
	for _, name := range filesOf(t, ".md") {
		for _, found := range link.FindAllStringSubmatch(prose(name), -1) {
			target, anchor := name, found[2]
			if found[1] != "" {
				target = path.Join(path.Dir(name), found[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(prose(target), -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s has no heading #%s", name, target, anchor)
			}
		}
	}
}

// TestTheLifeOfACallNamesWhatExists holds each step's functions against its files.
func TestTheLifeOfACallNamesWhatExists(t *testing.T) {
	t.Parallel()
	page := string(read(t, "docs/maintainers/life-of-a-call.md"))
	steps := regexp.MustCompile(`(?m)^\| \d+\. .*`).FindAllString(page, -1)
	if len(steps) == 0 {
		t.Fatal("the page has no steps")
	}
	file, method := regexp.MustCompile(`[a-z/]+/[a-z]+\.go`), regexp.MustCompile("`(\\w+)\\.(\\w+)`")
	for _, step := range steps {
		var source []byte
		for _, name := range file.FindAllString(step, -1) {
			source = append(source, read(t, "internal/"+name)...)
		}
		for _, m := range method.FindAllStringSubmatch(step, -1) {
			if !regexp.MustCompile(`func \(\w+ \*?` + m[1] + `\) ` + m[2] + `\(`).Match(source) {
				t.Errorf("%s is not in the files of this step:\n%s", m[0], step)
			}
		}
	}
}
