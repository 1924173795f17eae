package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestKeyDoesNotSignOnFromAnEarlierCopyOfItsLog(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	database, earlier := filepath.Join(config.Dir, "holdpoint.db"), filepath.Join(t.TempDir(), "earlier.db")
	must(t, filled(t, config).Close())
	copyKey(t, database, earlier)
	s := storetest.Open(t, config)
	_, err := published(s)
	must(t, errors.Join(err, s.Close()))

	copyKey(t, earlier, database)
	s = storetest.Open(t, config)
	_, err = published(s)
	fails(t, err, "lacks entry 10")
	verified(t, s, 10) // so that it can be backed up
	c, err := store.Examine(t.Context(), config)
	must(t, err)
	fails(t, c.Key, "lacks entry 10")
}

func TestWriterStopsWhenTheDatabaseLosesItsCommit(t *testing.T) {
	t.Parallel()
	config := storetest.Postgres(t)
	s, db := filled(t, config), storetest.SQL(t, config)
	write := func() error {
		return s.Update(func(tx *store.Tx) error { appendCall(tx, "sesn_2", "sevt_9"); return nil })
	}
	_, err := db.Exec(`CREATE TABLE earlier AS SELECT * FROM head`)
	must(t, errors.Join(err, write()))
	_, err = db.Exec(`DELETE FROM entries WHERE seq >= 10; DELETE FROM head; INSERT INTO head SELECT * FROM earlier`)
	must(t, err)
	fails(t, write(), "has lost commits")
}

func TestBeginningSurvivesACrashBeforeTheKeyIsInPlace(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	s := storetest.Open(t, config)
	custody, err := s.Custody(t.Context())
	must(t, errors.Join(err, s.Close()))
	key := filepath.Join(config.Dir, "signing.key")
	must(t, os.Rename(key, key+"."+strings.Split(custody.Key(), "+")[1]+".next"))
	must(t, os.Remove(filepath.Join(config.Dir, "store.json")))
	verified(t, filled(t, config), 10)
}

func TestRotationSparesTheKeyOfAnotherLog(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	theirs, err := storetest.Open(t, storetest.SQLite(t)).PrepareKey(t.Context())
	must(t, err)
	stray := filepath.Join(config.Dir, filepath.Base(theirs))
	s := filled(t, config)
	copyKey(t, theirs, stray)
	rotated, err := s.Rotate("", "")
	must(t, err)
	if _, err := os.Stat(stray); err != nil || rotated.Kept != "" {
		t.Errorf("the other log's key gives %v, and the old key is kept in %q", err, rotated.Kept)
	}
}

func TestLongTextIsIndexedWhole(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		session := f.Session(`"title": "` + strings.Repeat("A long title. ", 400) + `Needle"`)
		const versions = 12
		for version := range versions {
			const updated = `"type": "session.updated", "agent": {"id": "agent_clerk", "system": "Prompt %d"}`
			f.Read(session, f.Event(fmt.Sprintf(updated, version)))
		}
		uses, total, err := f.Store.ConfigUses(t.Context(), store.Page{})
		if must(t, err); total != 1+versions {
			t.Errorf("there are %d configurations, want %d", total, 1+versions)
		}
		for _, use := range uses {
			if use.Config.Hash == "" {
				t.Errorf("a configuration is unreadable: %+v", use)
			}
		}
		_, found, err := f.Store.Sessions(t.Context(), store.SessionFilter{Search: "needle"}, store.Page{})
		if must(t, err); found != 1 {
			t.Errorf("the end of its title finds %d sessions", found)
		}

		_, err = storetest.SQL(t, config).Exec(`UPDATE sessions SET configs = substr(configs, 1, 500)`)
		must(t, err)
		_, err = f.Store.Verify(t.Context())
		fails(t, err, "has another configs")
		must(t, f.Store.Reindex(t.Context()))
	})
}
