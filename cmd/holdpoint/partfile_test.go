package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestABackupRemovesThePartFilesOfKilledCommandsOnly(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	running, err := createPartFile(filepath.Join(out, "running.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer running.discard()
	for _, name := range []string{"monday.backup.123" + partEnding, "download.123.part"} {
		if err := os.WriteFile(filepath.Join(out, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	m := terminal{t: t, home: t.TempDir(), env: []string{"HOLDPOINT_DATA=" + t.TempDir()}}
	m.run(0, "", "token", "add", "siem", "--role", "auditor")
	m.run(0, "", "backup", "--out", filepath.Join(out, "tuesday.backup"))
	left, _ := filepath.Glob(filepath.Join(out, "*"))
	want := []string{filepath.Join(out, "download.123.part"), running.path(), filepath.Join(out, "tuesday.backup")}
	if !slices.Equal(left, want) {
		t.Errorf("the folder has %v", left)
	}
}
