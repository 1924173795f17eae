// Release builds Holdpoint's archives and their checksums. Run it at the root of a clone:
//
//	go run ./internal/dev/release
//
// One commit and one version of Go give the same bytes, wherever and whenever they are built.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

const (
	program = "./cmd/holdpoint"
	targets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"
)

type release struct {
	Out    string   `default:"dist" placeholder:"DIR" help:"A new or empty folder for the archives. The default is dist."`
	Target []string `default:"${targets}" enum:"${targets}" placeholder:"OS/ARCH" help:"Build only these, of ${targets}."`
}

func main() {
	command := kong.Parse(&release{}, kong.Name("release"), kong.Vars{"targets": targets},
		kong.Description("Builds the archives of the commit that is checked out, and their checksums."))
	command.FatalIfErrorf(command.Run())
}

func (r *release) Run() error {
	if earlier, _ := os.ReadDir(r.Out); len(earlier) > 0 {
		return fmt.Errorf("%s is not empty; remove it, or name another folder with --out", r.Out)
	}
	if _, err := os.Stat(program); err != nil {
		return errors.New("run this at the root of the repository")
	}
	changes, err := run(nil, "git", "status", "--porcelain")
	switch {
	case err != nil:
		return err
	case changes != "":
		return fmt.Errorf("a release is made of a commit, and these changes are not in one:\n%s", changes)
	}
	scratch, err := os.MkdirTemp("", "holdpoint-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	// All are built before any is written, since a new file in the checkout would mark the next as modified.
	var archives []archive
	for _, target := range slices.Compact(slices.Sorted(slices.Values(r.Target))) {
		fmt.Fprintln(os.Stderr, "building", target)
		a, err := build(target, filepath.Join(scratch, target))
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		archives = append(archives, a)
	}
	return r.saveAll(archives)
}

// saveAll writes the archives and their checksums, and prints the checksums.
func (r *release) saveAll(archives []archive) error {
	if err := os.MkdirAll(r.Out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, a := range archives {
		sum, err := save(filepath.Join(r.Out, a.name()), a.write)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sum, a.name())
	}
	fmt.Printf("%s", sums)
	return os.WriteFile(filepath.Join(r.Out, "SHA256SUMS"), sums, 0o644)
}

// build compiles for one target into dir, and lists what goes into its archive.
func build(target, dir string) (a archive, err error) {
	system, arch, _ := strings.Cut(target, "/")
	executable := "holdpoint"
	a.zipped = system == "windows"
	if a.zipped {
		executable += ".exe"
	}
	// These override whatever the builder has set that would change the result.
	env := []string{
		"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=true",
		"GOAMD64=v1", "GOARM64=v8.0", "GOEXPERIMENT=", "GOFIPS140=off", "GOWORK=off",
	}
	path := filepath.Join(dir, executable)
	if _, err := run(env, "go", "build", "-ldflags=-s -w", "-o", path, program); err != nil {
		return a, err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return a, err
	}
	for _, s := range info.Settings {
		if s.Key == "vcs.time" {
			a.time, _ = time.Parse(time.RFC3339, s.Value)
		}
	}
	if a.time.IsZero() {
		return a, errors.New("the go command recorded no revision; build in an ordinary clone, and not in a linked worktree")
	}
	a.folder = strings.Join([]string{"holdpoint", info.Main.Version, system, arch}, "_")

	own, ownErr := ownFiles()
	terms, termsErr := licences(env)
	a.files = slices.Concat([]file{{executable, path, 0o755}}, own, terms)
	return a, errors.Join(ownErr, termsErr)
}

// save writes a file and returns its SHA-256.
func save(path string, write func(io.Writer) error) ([]byte, error) {
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	h := sha256.New()
	err = errors.Join(write(io.MultiWriter(f, h)), f.Close())
	return h.Sum(nil), err
}

// run returns a command's output, without its last newline.
func run(env []string, name string, args ...string) (string, error) {
	command := exec.Command(name, args...)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", name, args[0], err)
	}
	return strings.TrimRight(string(out), "\n"), nil
}
