package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// beginners may begin a store, and others may not.
var (
	beginners = []string{"serve --listen 127.0.0.1:0", "sync", "import history.jsonl", "user add qa", "token add monitor --role auditor"}
	others    = []string{
		"verify", "report", "export --out pack.zip", "reindex", "checkpoint", "backup --out night.backup", "show sevt_1", "prices list",
		"key show", "key rotate", "key prepare", "user list", "user reset qa", "user grant qa --role qa", "token disable monitor",
	}
)

// host is a working folder from which commands run against one simulator.
type host struct {
	terminal
	sim *simulator.Simulator
}

func newHost(t *testing.T) host {
	sim := simulator.Start(simulator.Options{Unlimited: true})
	t.Cleanup(sim.Close)
	h := host{terminal{t: t, home: t.TempDir()}, sim}
	h.env = append(sim.Env(), "HOME="+t.TempDir())
	h.write("history.jsonl", `{"type": "agent.tool_use", "id": "sevt_1", "name": "read", "input": {}, "evaluated_permission": "allow"}`)
	return h
}

func (h host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h host) write(name, text string) {
	h.must(os.WriteFile(filepath.Join(h.home, name), []byte(text), 0o600))
}

// on runs a command line on a store.
func (h host) on(config store.Config, code int, line string) screen {
	h.t.Helper()
	return h.run(code, "", append(strings.Fields(line), "--data", config.Dir, "--database="+config.Database)...)
}

// files lists what is under dir, with the content of its keys.
func (h host) files(dir string) (all []string) {
	h.must(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".key") {
			key, _ := os.ReadFile(path)
			path += string(key)
		}
		all = append(all, path)
		return err
	}))
	return all
}

// refuses requires that some of each kind of command fail on a store for a cause, and leave its folder as it is.
func (h host) refuses(config store.Config, cause string) {
	h.t.Helper()
	before := h.files(config.Dir)
	for _, line := range []string{"key rotate", "serve --listen 127.0.0.1:0", "user add qa", "verify", "doctor"} {
		h.on(config, 1, line).has(cause)
	}
	if after := h.files(config.Dir); !slices.Equal(before, after) {
		h.t.Errorf("the folder had %d files, and now has %d or another key", len(before), len(after))
	}
}

func TestMissingStoreFailsAndNothingIsCreated(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		h := newHost(t)
		config.Dir = "mistyped"
		before := h.files(h.home)
		for _, line := range others {
			h.on(config, 1, line).has("there is no store")
		}
		if after := h.files(h.home); !slices.Equal(before, after) {
			t.Errorf("the working folder now has %v", after)
		}
		h.on(config, 0, "user add qa").has("Began a new store", "mistyped")
	})
}

func TestCommandsThatBeginAStoreSaySoOnce(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	for _, line := range beginners[1:] { // serve opens as sync does
		config := storetest.SQLite(t)
		h.on(config, 0, line).has("egan a new store")
		if again := h.on(config, 0, "user add owner"); strings.Contains(again.text, "new store") {
			t.Errorf("after %s, the next command said %s", line, again.text)
		}
	}
}

func TestFolderAndDatabaseMustBelongTogether(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	local, shared, other, empty := storetest.SQLite(t), storetest.Postgres(t), storetest.Postgres(t), storetest.Postgres(t)
	shared.Database += "&password=hunter2"
	for _, config := range []store.Config{local, shared, other} {
		h.on(config, 0, "user add owner")
	}
	label, err := os.ReadFile(filepath.Join(shared.Dir, "store.json"))
	if h.must(err); strings.Contains(string(label), "hunter2") {
		t.Errorf("the label has the password: %s", label)
	}
	h.on(shared, 0, "backup --out night.backup")

	h.refuses(store.Config{Dir: shared.Dir}, "belongs to a store in PostgreSQL")
	h.on(store.Config{Dir: shared.Dir}, 1, "restore night.backup").has("name a new data folder")
	h.refuses(store.Config{Dir: shared.Dir, Database: empty.Database}, "the database has no log")
	h.refuses(store.Config{Dir: shared.Dir, Database: other.Database}, "is not this store's key")
	h.refuses(store.Config{Dir: local.Dir, Database: empty.Database}, "belongs to a store in SQLite")
	h.on(empty, 1, "verify").has("there is no store")

	keyless := store.Config{Dir: "mistyped", Database: shared.Database}
	h.on(keyless, 0, "verify").has("as the log itself names it")
	for _, line := range append([]string{"key rotate"}, beginners...) {
		h.on(keyless, 1, line).has("signing.key is missing")
	}
	if _, err := os.Stat(filepath.Join(h.home, "mistyped")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the mistyped folder gives %v", err)
	}

	h.must(os.Remove(filepath.Join(local.Dir, "holdpoint.db")))
	h.refuses(local, "holdpoint.db is missing")
	h.on(shared, 0, "key rotate")
	h.on(shared, 0, "verify")
}

func TestUnlabelledFolderIsSafeFromItsFirstCommand(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	config := storetest.Postgres(t)
	forgetful := store.Config{Dir: config.Dir}
	h.on(config, 0, "user add owner")
	h.on(config, 0, "backup --out night.backup")
	h.must(os.Remove(filepath.Join(config.Dir, "store.json")))
	h.must(os.WriteFile(filepath.Join(config.Dir, "open.lock"), nil, 0o600))
	h.refuses(forgetful, "has a signing key and no log")
	h.on(forgetful, 1, "restore night.backup").has("name a new data folder")

	// An earlier release has left an empty log beside the key.
	stray := storetest.SQLite(t)
	h.must(storetest.Open(t, stray).Close())
	custody, err := storetest.Open(t, config).Custody(t.Context())
	h.must(err)
	db := storetest.SQL(t, stray)
	_, err = db.Exec(`UPDATE entries SET data = $1`, []byte(`{"public_key": "`+custody.Key()+`"}`))
	h.must(errors.Join(err, db.Close(), os.Rename(filepath.Join(stray.Dir, "holdpoint.db"), filepath.Join(config.Dir, "holdpoint.db"))))
	h.on(forgetful, 1, "key rotate").has("nothing was ever recorded")
	h.on(forgetful, 1, "sync").has("nothing was ever recorded")

	key, long := filepath.Join(config.Dir, "signing.key"), time.Now().Add(-time.Hour)
	h.must(os.Chtimes(key, long, long))
	h.on(config, 1, "key rotate").has("is older than this log")
	h.must(os.Remove(filepath.Join(config.Dir, "open.lock")))

	h.on(config, 0, "user add qa")
	h.refuses(forgetful, "belongs to a store in PostgreSQL")
	h.on(config, 0, "key rotate").has("it is kept in", "retired-")
	if again := h.on(config, 0, "key rotate"); strings.Contains(again.text, "kept") {
		t.Errorf("a key of this release's was kept: %s", again.text)
	}
}

func TestServersAddressGivesNoEvidenceFromALocalStore(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.env = append(h.env, "HOLDPOINT_URL=http://127.0.0.1:1")
	for _, refusal := range []string{"you are not signed in", "For the server, give --url"} {
		h.run(1, "", "report").has(refusal)
		h.run(1, "", "export", "--out", "pack.zip").has(refusal)
		h.run(1, "", "verify").has("does not go through HOLDPOINT_URL")
		h.run(0, "", "import", "history.jsonl") // which begins a store in the working folder
	}
	h.run(0, "", "export", "--out", "pack.zip", "--data", "./holdpoint-data")
}

func TestStoreInAMistypedFolderUndoesNothing(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		h := newHost(t)
		h.write("policy.yaml", rig.Policy+"change_control: {approver: qa}\n")
		h.write("draft.yaml", rig.Policy)
		mistyped := store.Config{Dir: "mistyped"}
		people := identity.New(storetest.Open(t, config))
		for _, user := range []string{"qa", "owner"} { // with whom change control begins
			link, err := people.Invite(user, "The "+user, []string{"qa"})
			h.must(err)
			h.must(people.Accept(t.Context(), link, gatetest.Password))
		}
		h.on(config, 0, "sync --policy policy.yaml")
		h.on(mistyped, 1, "sync --policy draft.yaml").has(config.Dir, "another policy under change control", "began a new store")
		h.on(mistyped, 0, "sync --policy policy.yaml")

		h.on(config, 0, "stop --reason Drill")
		id := h.sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{}).Attempt(simulator.Call{Tool: "mcp:qms/search"})[0]
		h.on(mistyped, 1, "serve --listen 127.0.0.1:0").has(config.Dir, "an emergency stop in force")
		h.on(store.Config{Dir: "observer"}, 0, "sync --observe --policy policy.yaml")
		if answers := h.sim.Truth(id).Confirmations; len(answers) > 0 {
			t.Errorf("the call got %+v", answers)
		}

		h.on(mistyped, 0, "stop --reason Drill")
		h.on(config, 0, "sync") // which a younger store does not lock out
	})
}
