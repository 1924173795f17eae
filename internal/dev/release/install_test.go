//go:build long && (linux || darwin)

package main

import (
	"bufio"
	"debug/elf"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gittest"
)

// static is how a release compiles. With it, the build cache serves a copy in any folder, so these
// tests only link. .ci/run compiles the same way.
var static = []string{"CGO_ENABLED=0", "GOFLAGS=-trimpath"}

const host = runtime.GOOS + "/" + runtime.GOARCH

func TestInstalling(t *testing.T) {
	origin := gittest.Repository(t, "../../..")
	revision := strings.TrimSpace(gittest.Run(t, origin, nil, "git", "rev-parse", "HEAD"))
	clone := func(t *testing.T) string {
		dir := t.TempDir()
		gittest.Run(t, dir, nil, "git", "clone", "-q", "-c", "core.autocrlf=true", "file://"+origin, ".") // as Git for Windows does
		return dir
	}
	release := []string{"go", "run", "./internal/dev/release", "--target", host}
	sums := gittest.Run(t, origin, static, release...)

	t.Run("from the archive", func(t *testing.T) {
		t.Parallel()
		dist, home := filepath.Join(origin, "dist"), t.TempDir()
		folder := "holdpoint_" + gittest.Tag + "_" + runtime.GOOS + "_" + runtime.GOARCH
		check := map[string][]string{"linux": {"sha256sum"}, "darwin": {"shasum", "-a", "256"}}[runtime.GOOS]
		if out := gittest.Run(t, dist, []string{"LC_ALL=C"}, append(check, "-c", "SHA256SUMS")...); out != folder+".tar.gz: OK\n" {
			t.Errorf("checking the sums printed %q", out)
		}
		gittest.Run(t, home, nil, "tar", "-xzf", filepath.Join(dist, folder+".tar.gz"))
		for _, name := range []string{
			"LICENSE", "README.md", "docs/reference/install.md", "deploy/holdpoint.service", "completion/holdpoint.bash",
			"licenses/go/LICENSE", "licenses/github.com/alecthomas/kong/COPYING", "licenses/github.com/coreos/go-oidc/v3/NOTICE",
		} {
			if _, err := os.Stat(filepath.Join(home, folder, name)); err != nil {
				t.Error(err)
			}
		}
		executable := filepath.Join(home, folder, "holdpoint")
		if runtime.GOOS == "linux" {
			f, err := elf.Open(executable)
			must(t, err)
			defer f.Close()
			if f.Section(".interp") != nil {
				t.Error("the executable is not static")
			}
		}
		try(t, executable, revision)
	})

	t.Run("from a git URL", func(t *testing.T) {
		t.Parallel()
		bin := t.TempDir()
		gittest.Run(t, clone(t), append(static, "GOBIN="+bin), "go", "install", "./cmd/holdpoint")
		try(t, filepath.Join(bin, "holdpoint"), revision)
	})

	t.Run("another clone gives the same archive", func(t *testing.T) {
		t.Parallel()
		if again := gittest.Run(t, clone(t), append(static, "TZ=Asia/Tokyo"), release...); again != sums {
			t.Errorf("first %s, then %s", sums, again)
		}
	})
}

// try checks what an installed executable says it is, and runs its demo until the console answers.
func try(t *testing.T, executable, revision string) {
	home := t.TempDir()
	if out := gittest.Run(t, home, nil, executable, "version"); !strings.HasPrefix(out, "holdpoint "+gittest.Tag+"\n") ||
		!strings.Contains(out, revision+"\n") {
		t.Errorf("want %s at %s, and version printed:\n%s", gittest.Tag, revision, out)
	}

	demo := exec.CommandContext(t.Context(), executable, "demo")
	demo.Dir, demo.Env, demo.Stderr = home, []string{"TMPDIR=" + home}, t.Output()
	out, err := demo.StdoutPipe()
	must(t, err)
	must(t, demo.Start())
	defer func() {
		_ = demo.Process.Signal(os.Interrupt)
		_, _ = io.Copy(io.Discard, out)
		if err := demo.Wait(); err != nil {
			t.Errorf("the demo ended with %v", err)
		}
	}()
	first, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	response, err := http.Get(regexp.MustCompile(`http://localhost:\d+`).FindString(first))
	must(t, err)
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK || !strings.Contains(string(page), `type="password"`) {
		t.Errorf("the console answered %s:\n%s", response.Status, page)
	}
}
