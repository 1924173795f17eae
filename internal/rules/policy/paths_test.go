package policy_test

import (
	"path"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

func allowPaths(t testing.TB, patterns string) *policy.Policy {
	return rules(t, `{name: a, tier: draft, tools: [write, glob, grep], paths: [`+patterns+`], then: allow, why: A.}`)
}

func denyPaths(t testing.TB, patterns string) *policy.Policy {
	return rules(t, openRule, `{name: d, tier: controlled, tools: [write, glob, grep], paths: [`+patterns+`], then: deny, why: D.}`)
}

func TestAllowedPathStaysInsideItsFolder(t *testing.T) {
	cases{
		allow: {
			"/w/drafts/x", "/w/drafts/a/b.md", "/w//drafts/./x", "/w/drafts/a/../x", "/w/drafts/.hidden", "/w/drafts/a b", "/w/drafts/..x",
		},
		review: {
			"/w/drafts/../records/x", "/w/drafts/a/../../x", "/w/drafts-old/x", "/w/Drafts/x", "/x/w/drafts/x", "w/drafts/x",
			"drafts/x", "",
			"~/w/drafts/x", `/w/drafts/..\records\x`, "/w/drafts/x\x00", "/w/drafts/x\n", "/w/drafts/.. ", "/w/drafts/.\u200b./x",
			"/w/drafts/" + strings.Repeat("x", 5000),
		},
	}.run(t, allowPaths(t, `"/w/drafts/**"`), write)
	cases{
		allow:  {"drafts/x", "./drafts/x"},
		review: {"drafts/../records/x", "drafts-old/x", "../drafts/x", "/drafts/x", "a/drafts/x"},
	}.run(t, allowPaths(t, `"drafts/**"`), write)
	cases{allow: {"a.md"}, review: {"/a.md", "a/b.md", "../a.md"}}.run(t, allowPaths(t, `"*.md", "*/a.md"`), write)
}

func TestDeniedPathCannotBeReachedAnotherWay(t *testing.T) {
	cases{
		deny: {
			"/w/records/x", "/w/records", "/w/drafts/../records/x", "//w/./records/x", "/../w/records/x", "/w/records/x\n", "/etc/keys/a",
		},
		review: {"records/x", "x", "../records/x", "/w/RECORDS/x", "~/x", `/w\records\x`, " /w/records/x", ""},
		allow:  {"/w/records-old/x", "/w/drafts/x", "/w/records/../x"},
	}.run(t, denyPaths(t, `"/w/records/**", /etc/keys`), write)
	cases{deny: {".env", "/a/.env", "../.env"}, allow: {"x", "/a/env"}}.run(t, denyPaths(t, `"**/.env"`), write)
	cases{deny: {"/a/records/x"}, review: {"x"}, allow: {"/a/x"}}.run(t, denyPaths(t, `"**/records/**"`), write)
	cases{deny: {"records/x"}, review: {"/w/records/x", "../w/records/x"}, allow: {"/w/x", "x"}}.run(t, denyPaths(t, `"records/**"`), write)
}

func TestSearchTouchesAllBelowItsFolder(t *testing.T) {
	grep := func(dir string) policy.Call { return with("grep", "pattern", "../x", "path", dir) }
	cases{allow: {"/w/drafts", "/w/drafts/a"}, review: {"/w", "", "/w/notes/a"}}.run(t, allowPaths(t, `"/w/drafts/**", "/w/notes/*"`), grep)
	cases{
		deny:   {"/w/records/a"},
		review: {"/", "/w", "", ".", "/sites/a"},
		allow:  {"/w/drafts", "/w/rec"},
	}.run(t, denyPaths(t, `"/w/records/**", "/sites/*/batch/**"`), grep)

	glob := func(pattern string) policy.Call { return with("glob", "pattern", pattern, "path", "/w/drafts") }
	inDrafts := cases{
		allow:  {"*.md", "**/*.{md,txt}"},
		review: {"../records/*", "/w/records/*", "{/w/records,a}/*", "{,a}/w/*", ".{.,a}/*", "{.,a}./*", "[.][.]/*", "~/*"},
	}
	inDrafts.run(t, allowPaths(t, `"/w/drafts/**"`), glob)
	inDrafts.run(t, denyPaths(t, `"/w/records/**"`), glob)
	rooted := func(pattern string) policy.Call { return with("glob", "pattern", pattern) }
	cases{allow: {"/w/drafts/**/*.md"}, review: {"/w/drafts*/x", "/w/*/x", "*"}}.run(t, allowPaths(t, `"/w/drafts/**"`), rooted)
}

func FuzzPaths(f *testing.F) {
	for _, seed := range []string{"/w/drafts/x", "/w/drafts/../x", "drafts/x", "//w/./drafts", "/w/drafts-old"} {
		f.Add(seed)
	}
	only, except := allowPaths(f, `"/w/drafts/**"`), denyPaths(f, `"/w/drafts/**"`)
	f.Fuzz(func(t *testing.T, name string) {
		for _, cwd := range []string{"/", "/w", "/w/drafts"} {
			opened := path.Join(cwd, name)
			if path.IsAbs(name) {
				opened = path.Clean(name)
			}
			inside := strings.HasPrefix(opened+"/", "/w/drafts/")
			if !inside && judge(t, only, write(name)).Then == allow || inside && judge(t, except, write(name)).Then == allow {
				t.Errorf("%q is allowed, but from %s it opens %q", name, cwd, opened)
			}
		}
		judge(t, except, with("glob", "pattern", name))
	})
}
