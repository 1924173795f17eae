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
