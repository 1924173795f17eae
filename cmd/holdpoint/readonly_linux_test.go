package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

// asReader runs a command as a user whom file modes bind.
func asReader(args ...string) (string, error) {
	command := exec.Command("/proc/self/exe", args...) // which needs no right to the folder that it is in
	command.Args[0], command.Dir = "holdpoint", "/"
	if os.Geteuid() == 0 {
		const nobody = 65534
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, err := command.CombinedOutput()
	return string(out), err
}

func TestCommandsThatOnlyReadOpenAReadOnlyCopy(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	f := gatetest.New(t, config).Start(gatetest.Policy, false)
	c := f.Ask("search", `{}`).Deliver().Result(false)
	readOnlyCopy := func(names string) string {
		dir := t.TempDir()
		for name := range strings.FieldsSeq(names) { // by another process, or this one would lose its locks
			f.Must(exec.Command("install", "-m", "444", filepath.Join(config.Dir, name), dir).Run())
		}
		f.Must(os.WriteFile(filepath.Join(dir, "signing.key"), nil, 0))
		f.Must(os.Chmod(filepath.Dir(dir), 0o755))
		f.Must(os.Chmod(dir, 0o555))
		t.Cleanup(func() { f.Must(os.Chmod(dir, 0o700)) })
		return dir
	}
	copies := map[string]string{
		"of a running store":        readOnlyCopy("store.json holdpoint.db holdpoint.db-wal holdpoint.db-shm"),
		"without the journal index": readOnlyCopy("store.json holdpoint.db holdpoint.db-wal"),
	}
	_, err := storetest.SQL(t, config).Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	f.Must(err)
	copies["of a stopped store"] = readOnlyCopy("store.json holdpoint.db")
	for name, dir := range copies {
		for command, want := range map[string]string{
			"verify": "The log matches", "report": "Attempted calls: 1 ", "show " + c.ID: "rule_allowed",
			"stop --reason drill": "can only read the data folder",
		} {
			if out, err := asReader(append(strings.Fields(command), "--data", dir)...); !strings.Contains(out, want) {
				t.Errorf("on a copy %s, %s says %s%v", name, command, out, err)
			}
		}
	}
}
