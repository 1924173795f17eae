package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gittest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAZipTakesOnlyContentFromTheDisk(t *testing.T) {
	committed := time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)
	source := filepath.Join(t.TempDir(), "built")
	must(t, os.WriteFile(source, []byte("MZ"), 0o600))
	var out bytes.Buffer
	must(t, archive{"holdpoint_v1", true, committed, []file{{"holdpoint.exe", source, 0o755}}}.write(&out))

	r, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	must(t, err)
	content, err := fs.ReadFile(r, "holdpoint_v1/holdpoint.exe")
	if f := r.File[0]; err != nil || string(content) != "MZ" || f.Mode() != 0o755 || !f.Modified.Equal(committed) {
		t.Errorf("got %q and %v, in %+v", content, err, f.FileHeader)
	}
}

func TestAReleaseIsOfACommitAndMixesWithNoOther(t *testing.T) {
	t.Chdir(gittest.Repository(t, "../../.."))
	must(t, os.WriteFile("notes.txt", nil, 0o600))
	for out, want := range map[string]string{"dist": "?? notes.txt", "docs": "docs is not empty"} {
		if err := (&release{Out: out}).Run(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
