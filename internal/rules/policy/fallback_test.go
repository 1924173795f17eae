package policy

import (
	"fmt"
	"strings"
	"testing"
)

func withWorkflows(t *testing.T, workflows string) *Policy {
	t.Helper()
	text := "version: 1\n"
	if workflows != "" {
		text += "workflows: [" + workflows + "]\n"
	}
	p, err := Parse("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const corkAndRest = "{name: cork, metadata: {site: cork}}, {name: rest, fallback: true}"

func TestAFallbackTakesOnlyTheSessionsThatFitNoOther(t *testing.T) {
	p := withWorkflows(t, corkAndRest)
	for _, c := range []struct{ placed, site, want string }{
		{"", "cork", "cork"}, {"", "Cork", "rest"}, {"", "", "rest"}, {"cork", "edited", "cork"}, {"rest", "cork", "cork+rest"},
		{"retired", "", "retired"},
	} {
		if got := p.Place(c.placed, "agent_1", map[string]string{"site": c.site}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if len(p.Warnings()) != 0 {
		t.Errorf("it warns: %v", p.Warnings())
	}
}

func TestSlipsAroundAFallbackAreNamed(t *testing.T) {
	for workflows, want := range map[string]string{
		"{name: a, fallback: true}, {name: b, fallback: true}": "can have only one",
		"{name: a, fallback: true, metadata: {site: cork}}":    "has no agents or metadata",
		"{name: a, fallback: maybe}":                           "true or false",
	} {
		if _, err := Parse("p.yaml", []byte("version: 1\nworkflows: ["+workflows+"]")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", workflows, err, want)
		}
	}
	catchAll := withWorkflows(t, "{name: cork, metadata: {site: cork}}, {name: rest}")
	if !strings.Contains(fmt.Sprint(catchAll.Warnings()), "write fallback: true") {
		t.Errorf("the warnings are %v", catchAll.Warnings())
	}
}

func TestAPolicyThatGovernsLessSaysSo(t *testing.T) {
	const cork, basel = "{name: cork, metadata: {site: cork}}", "{name: basel, metadata: {site: basel}}"
	for _, c := range []struct {
		before, after string
		narrows       bool
	}{
		{"", cork, true}, {corkAndRest, cork, true}, {cork + "," + basel, cork, true}, {
			cork, "{name: cork, metadata: {site: cork, line: 1}}", true,
		},
		{"", corkAndRest, false}, {cork, "", false}, {cork, cork + "," + basel, false}, {
			cork, "{name: renamed, metadata: {site: cork}}", false,
		},
	} {
		if said := withWorkflows(t, c.after).NarrowingWarning(withWorkflows(t, c.before)); (said != "") != c.narrows {
			t.Errorf("%+v: got %q", c, said)
		}
	}
}
