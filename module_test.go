package holdpoint_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"

	"github.com/holdpoint/holdpoint/internal/dev/gittest"
)

const module = "github.com/holdpoint/holdpoint"

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// The go command fetches the library from a git repository into a module cache of its own, as it
// would for a user. The program is then built on that copy and on the usual cache's dependencies,
// whose compiled forms can be reused. Nothing is downloaded, and the usual cache gains nothing.
func TestAModuleOutsideTheCheckoutGatesATool(t *testing.T) {
	t.Parallel()
	repository, cache, app := gittest.Repository(t, "."), t.TempDir(), t.TempDir()
	env := []string{
		"GOFLAGS=" + os.Getenv("GOFLAGS") + " -modcacherw -buildvcs=false", "GONOPROXY=" + module, "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + filepath.ToSlash(repository) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	gittest.Run(t, app, append(env, "GOMODCACHE="+cache), "go", "mod", "download", module+"@"+gittest.Tag)

	mod, err := modfile.Parse("go.mod", read(t, "go.mod"), nil) // for the same versions of the dependencies
	must(t, err)
	must(t, mod.AddModuleStmt("example.org/outside"))
	must(t, mod.AddRequire(module, gittest.Tag))
	must(t, mod.AddReplace(module, "", filepath.Join(cache, module+"@"+gittest.Tag), ""))
	formatted, err := mod.Format()
	must(t, err)
	for name, content := range map[string][]byte{
		"go.mod": formatted, "go.sum": read(t, "go.sum"), "main.go": read(t, "testdata/outside/main.go"),
	} {
		must(t, os.WriteFile(filepath.Join(app, name), content, 0o600))
	}
	// the copy is compiled afresh, so unoptimised
	out := gittest.Run(t, app, env, "go", "run", "-gcflags="+module+"/...=-N -l -dwarf=false", ".")
	equal(t, "what the agent was told", out, "ordered 2\nthe tool was not run: Too many.\n")
}

func TestTheManualsSnippetsAreInTheExamples(t *testing.T) {
	t.Parallel()
	words := func(code []byte) string { return strings.Join(strings.Fields(string(code)), " ") }
	examples := words(slices.Concat(read(t, "example_test.go"), read(t, "engine/example_test.go"), read(t, "holdpointtest/gate_test.go")))
	snippets := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(read(t, "docs/reference/go.md"), -1)
	equal(t, "there are snippets", len(snippets) > 0, true)
	for _, snippet := range snippets {
		if !strings.Contains(examples, words(snippet[1])) {
			t.Errorf("no example has this snippet:\n%s", snippet[1])
		}
	}
}
