package formats_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

const format1 = "testdata/1"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) []byte {
	content, err := os.ReadFile(filepath.Join(format1, name))
	must(t, err)
	return content
}

func held(t *testing.T) []evidence.Held {
	found, err := evidence.FindHeld("checkpoint.txt", read(t, "checkpoint.txt"))
	must(t, err)
	return found
}

func counted(t *testing.T, c call.Census) {
	t.Helper()
	want := map[call.Class]int{
		call.AutoAllowed: 1, call.HumanAllowed: 1, call.HumanDenied: 1, call.ServerDenied: 1, call.RuleAllowed: 1, call.RuleDenied: 1,
		call.Pending: 2,
	}
	maps.DeleteFunc(c.Calls.Classes, func(_ call.Class, n int) bool { return n == 0 })
	if !maps.Equal(c.Calls.Classes, want) || c.Custom.Total != 1 {
		t.Errorf("the counts are %+v", c)
	}
}

// whole checks that a store has all that the fixture was made with, and can go on.
func whole(t *testing.T, config store.Config) {
	t.Helper()
	s := storetest.Open(t, config)
	v, err := s.Verify(t.Context())
	if err != nil {
		t.Fatalf("%v; if an index or a fold has changed, raise the revision in package store", err)
	}
	r, err := report.Of(t.Context(), s)
	must(t, err)
	counted(t, r.Census)
	must(t, identity.New(s).Authenticate(t.Context(), "owner", "owner", gatetest.Password))
	if _, err := publish.Now(s, "qa"); err != nil || v.Passkeys != 1 {
		t.Errorf("it has %d passkey signatures, and a write gives %v", v.Passkeys, err)
	}
}

func copied(t *testing.T) store.Config {
	config := storetest.SQLite(t)
	must(t, os.CopyFS(config.Dir, os.DirFS(filepath.Join(format1, "store"))))
	return config
}

func restored(t *testing.T, config store.Config) {
	_, err := backup.Restore(t.Context(), backup.Request{From: bytes.NewReader(read(t, "store.backup")), Into: config, Held: held(t)})
	must(t, err)
}

func TestStoreOfFormat1Opens(t *testing.T) { whole(t, copied(t)) }

func TestBackupOfFormat1Loads(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		restored(t, config)
		whole(t, config)
	})
}

func TestPackOfFormat1Verifies(t *testing.T) {
	options := pack.Options{Key: strings.TrimSpace(string(read(t, "first-key.txt"))), Held: held(t)}
	r, err := pack.Verify(t.Context(), filepath.Join(format1, "period.zip"), options)
	must(t, err)
	if counted(t, r.Census); r.Passkeys != 1 || len(r.Erasures) != 1 || len(r.Held) != 1 {
		t.Errorf("the period's pack gives %+v", r)
	}
	if r, err = pack.Verify(t.Context(), filepath.Join(format1, "record.zip"), options); err != nil ||
		r.Calls.Classes[call.HumanAllowed] != 1 {
		t.Errorf("the record's pack gives %+v, %v", r, err)
	}
}

func TestIndexesOfAnotherRevision(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		restored(t, config)
		db := storetest.SQL(t, config)
		_, err := db.Exec(`UPDATE revision SET indexes = 0; DROP TABLE signers; ALTER TABLE calls DROP COLUMN named; UPDATE calls ` +
			`SET class = 'other'`)
		must(t, err)
		whole(t, config)

		_, err = db.Exec(`UPDATE revision SET indexes = indexes + 1`)
		must(t, err)
		if _, err := store.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "a later release") {
			t.Errorf("a later release's store gives %v", err)
		}
	})
}
