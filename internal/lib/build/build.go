// Package build says which Holdpoint is running.
package build

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
)

// Identity tells one build from every other.
type Identity struct {
	Version  string `json:"version"`           // of the module; "(devel)" if the go command could not tell
	Revision string `json:"revision,omitzero"` // empty if it was not built in a checkout
	Modified bool   `json:"modified"`          // that checkout had changes that were not committed
	Go       string `json:"go"`
	Platform string `json:"platform"`
	SDK      string `json:"sdk"`    // the version of the platform's SDK
	SHA256   string `json:"sha256"` // of the executable
}

const sdk = "github.com/anthropics/anthropic-sdk-go"

// Identify reads the running executable.
func Identify() (Identity, error) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	id := describe(info)
	sum, err := executableDigest()
	if err != nil {
		return id, fmt.Errorf("reading the executable: %w", err)
	}
	id.SHA256 = sum
	return id, nil
}

func describe(info *debug.BuildInfo) Identity {
	id := Identity{Version: info.Main.Version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	for _, s := range info.Settings {
		switch s.Key {
		case "vcs.revision":
			id.Revision = s.Value
		case "vcs.modified":
			id.Modified = s.Value == "true"
		}
	}
	for _, m := range info.Deps {
		if !strings.HasPrefix(m.Path, sdk) {
			continue
		}
		id.SDK = m.Version
		if m.Replace != nil {
			id.SDK = strings.TrimSpace(m.Version + ", replaced by " + m.Replace.Path + " " + m.Replace.Version)
		}
	}
	return id
}

func executableDigest() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return hex.EncodeToString(h.Sum(nil)), err
}

// Source says in words what the build was made from.
func (id Identity) Source() string {
	switch {
	case id.Revision == "":
		return "not recorded"
	case id.Modified:
		return id.Revision + ", with changes that were not committed"
	}
	return id.Revision
}
