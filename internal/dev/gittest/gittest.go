// Package gittest gives tests the working tree as a git repository, to install from.
package gittest

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

// Tag names the repository's one commit.
const Tag = "v0.0.1"

// isolation keeps git and go off the network, and makes git ignore the user's settings.
var isolation = []string{
	"GOWORK=off", "GOTOOLCHAIN=local", "GOPROXY=off", "GOSUMDB=off",
	"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
}

// Repository commits the checkout at root, as it is now, to a new repository outside it.
func Repository(t testing.TB, root string) (dir string) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		storetest.Missing(t, "git")
	}
	dir = filepath.Join(t.TempDir(), "holdpoint")
	names := Run(t, root, nil, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for name := range strings.SplitSeq(names, "\x00") {
		content, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			continue // deleted, and not yet committed
		}
		copied := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(copied), fs.ModePerm); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(copied, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	Run(t, dir, nil, "git", "init", "-q")
	Run(t, dir, nil, "git", "add", "-A")
	Run(t, dir, nil, "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-qm", "The working tree")
	Run(t, dir, nil, "git", "tag", Tag)
	return dir
}

// Run returns the output of a command that must succeed. env adds to the test's variables.
func Run(t testing.TB, dir string, env []string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	command.Dir, command.Env, command.Stderr = dir, slices.Concat(os.Environ(), isolation, env), &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}
