package holdpoint_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"

	"github.com/holdpoint/holdpoint/internal/storetest"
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
	if _, err := exec.LookPath("git"); err != nil {
		storetest.Missing(t, "git is not installed")
	}
	repository, cache, app := filepath.Join(t.TempDir(), "holdpoint"), t.TempDir(), t.TempDir()
	env := append(os.Environ(),
		"GOWORK=off", "GOTOOLCHAIN=local", "GOFLAGS=-modcacherw -buildvcs=false", "GOPROXY=off", "GOSUMDB=off", "GONOPROXY="+module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+filepath.ToSlash(repository)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	run := func(dir string, moreEnv []string, args ...string) string {
		t.Helper()
		var stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), args[0], args[1:]...)
		command.Dir, command.Env, command.Stderr = dir, slices.Concat(env, moreEnv), &stderr
		out, err := command.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s%s", args, err, out, &stderr)
		}
		return string(out)
	}

	for name := range strings.SplitSeq(run(".", nil, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(repository, name)), fs.ModePerm))
			must(t, os.WriteFile(filepath.Join(repository, name), read(t, name), 0o600))
		}
	}
	run(repository, nil, "git", "init", "-q")
	run(repository, nil, "git", "add", "-A")
	run(repository, nil, "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-qm", "The working tree")
	run(repository, nil, "git", "tag", "v0.0.1")
	run(app, []string{"GOMODCACHE=" + cache}, "go", "mod", "download", module+"@v0.0.1")

	mod, err := modfile.Parse("go.mod", read(t, "go.mod"), nil) // for the same versions of the dependencies
	must(t, err)
	must(t, mod.AddModuleStmt("example.org/outside"))
	must(t, mod.AddRequire(module, "v0.0.1"))
	must(t, mod.AddReplace(module, "", filepath.Join(cache, module+"@v0.0.1"), ""))
	formatted, err := mod.Format()
	must(t, err)
	for name, content := range map[string][]byte{"go.mod": formatted, "go.sum": read(t, "go.sum"), "main.go": read(t, "testdata/outside/main.go")} {
		must(t, os.WriteFile(filepath.Join(app, name), content, 0o600))
	}
	out := run(app, nil, "go", "run", "-gcflags="+module+"/...=-N -l -dwarf=false", ".") // the copy is compiled afresh, so unoptimised
	equal(t, "what the agent was told", out, "ordered 2\nthe tool was not run: Too many.\n")
}

func TestTheManualsSnippetsAreInTheExamples(t *testing.T) {
	t.Parallel()
	words := func(code []byte) string { return strings.Join(strings.Fields(string(code)), " ") }
	examples := words(read(t, "example_test.go"))
	snippets := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(read(t, "docs/go.md"), -1)
	equal(t, "there are snippets", len(snippets) > 0, true)
	for _, snippet := range snippets {
		if !strings.Contains(examples, words(snippet[1])) {
			t.Errorf("no example has this snippet:\n%s", snippet[1])
		}
	}
}
