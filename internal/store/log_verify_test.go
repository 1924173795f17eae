package store_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestVerifyNamesTheFirstBadEntry(t *testing.T) {
	const copyOf3 = `INSERT INTO entries SELECT %d, time, kind, hashes, session, key, salt, data, body FROM entries WHERE seq = 3`
	for name, damage := range map[string]struct {
		sql []string
		bad int64
	}{
		"edited body":    {[]string{`UPDATE entries SET body = data WHERE seq IN (4, 7)`}, 4},
		"edited time":    {[]string{`UPDATE entries SET time = time + 1 WHERE seq = 2`}, 2},
		"edited session": {[]string{`UPDATE entries SET session = 'sesn_2' WHERE seq = 6`}, 6},
		"edited origin":  {[]string{`UPDATE entries SET kind = 'start' WHERE seq = 0`}, 0},
		"deleted":        {[]string{`DELETE FROM entries WHERE seq = 5`}, 5},
		"deleted and closed up": {[]string{
			`DELETE FROM entries WHERE seq = 5`,
			`UPDATE entries SET seq = -seq WHERE seq > 5`, `UPDATE entries SET seq = -seq - 1 WHERE seq < 0`,
		}, 5},
		"tail cut off": {[]string{`DELETE FROM entries WHERE seq >= 8`}, 8},
		"appended":     {[]string{fmt.Sprintf(copyOf3, 10)}, 10},
		"prepended":    {[]string{fmt.Sprintf(copyOf3, -1)}, -1},
		"inserted": {[]string{
			`UPDATE entries SET seq = -seq WHERE seq >= 6`, `UPDATE entries SET seq = 1 - seq WHERE seq < 0`, fmt.Sprintf(copyOf3, 6),
		}, 6},
		"reordered": {[]string{`UPDATE entries SET seq = -seq WHERE seq IN (2, 3)`, `UPDATE entries SET seq = 5 + seq WHERE seq < 0`}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.Both(t, func(t *testing.T, config store.Config) {
				s, db := filled(t, config), storetest.SQL(t, config)
				for _, statement := range damage.sql {
					_, err := db.Exec(statement)
					must(t, err)
				}
				_, err := s.Verify(t.Context())
				if bad, ok := errors.AsType[*evidence.BadEntry](err); !ok || bad.Seq != damage.bad {
					t.Errorf("got %v, want entry %d", err, damage.bad)
				}
				if s.Reindex(t.Context()) == nil {
					t.Error("a damaged log was reindexed")
				}
			})
		})
	}
}

func TestVerifyNoticesAnIndexThatDisagreesAndReindexMendsIt(t *testing.T) {
	for _, damage := range []struct{ table, sql string }{
		{"calls", `UPDATE calls SET class = 'human_allowed' WHERE id = 'sevt_3'`},
		{"calls", `UPDATE calls SET doc = (SELECT doc FROM calls WHERE id = 'sevt_1') WHERE id = 'sevt_3'`},
		{"calls", `DELETE FROM calls WHERE id = 'sevt_3'`},
		{"calls", `UPDATE calls SET id = 'sevt_99' WHERE id = 'sevt_3'`},
		{"threads", `INSERT INTO threads SELECT 'sesn_other', 'sthr_1', '', 0, doc FROM sessions`},
		{"exceptions", `DELETE FROM exceptions`},
		{"sessions", `UPDATE sessions SET merged = 1`},
		{"service", `DELETE FROM service`},
		{"search", `DELETE FROM search`},
		{"search", `UPDATE search SET terms = 'other'`},
		{"search", `INSERT INTO search (rowid, terms) VALUES (7, 'more')`},
	} {
		t.Run(damage.table, func(t *testing.T) {
			storetest.Both(t, func(t *testing.T, config store.Config) {
				must(t, filled(t, config).CatchUpIndex(t.Context()))
				_, err := storetest.SQL(t, config).Exec(damage.sql)
				must(t, err)
				s := storetest.Open(t, config)
				_, err = s.Verify(t.Context())
				if bad, ok := errors.AsType[*store.BadIndex](err); !ok || bad.Table != damage.table {
					t.Errorf("after %s, got %v", damage.sql, err)
				}
				must(t, s.Reindex(t.Context()))
				verified(t, s, 11)
			})
		})
	}
}

func TestEntryCannotBeHiddenFromQueriesByItsColumnsType(t *testing.T) {
	for column, kind := range map[string]string{"session": "BLOB", "kind": "BLOB", "key": "BLOB", "time": "BLOB", "salt": "TEXT"} {
		config := storetest.SQLite(t)
		s := filled(t, config)
		_, err := storetest.SQL(t, config).Exec(fmt.Sprintf(`UPDATE entries SET %s = CAST(%[1]s AS %s) WHERE seq = 4`, column, kind))
		must(t, err)
		for _, err := range []error{s.Reindex(t.Context()), func() error { _, err := s.Verify(t.Context()); return err }()} {
			if bad, ok := errors.AsType[*evidence.BadEntry](err); !ok || bad.Seq != 4 {
				t.Errorf("with a %s of %s, got %v", column, kind, err)
			}
		}
	}
}

func TestSessionsTooLargeToHoldAreComparedAllTheSame(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := storetest.Open(t, config)
		large := []byte(`{"type":"agent.message","text":"` + strings.Repeat("a", 1<<20) + `"}`)
		must(t, s.Update(func(tx *store.Tx) error {
			for i := range 18 {
				session := fmt.Sprint("sesn_", i%2)
				appendCall(tx, session, fmt.Sprint("sevt_", i))
				id := fmt.Sprint("sevt_text_", i)
				tx.Append(store.Record{Kind: call.KindEvent, Session: session, Key: id, Data: call.Receipt{}, Body: large})
			}
			return nil
		}))
		verified(t, s, 37)
		_, err := storetest.SQL(t, config).Exec(`DELETE FROM calls WHERE id = 'sevt_0'`)
		must(t, err)
		if _, err = s.Verify(t.Context()); !errors.As(err, new(*store.BadIndex)) {
			t.Errorf("got %v", err)
		}
	})
}

func TestReindexKeepsAnUpdateThatWaits(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := filled(t, config)
		done := make(chan error)
		go func() {
			done <- s.UpdateWithin(400*time.Millisecond, func(tx *store.Tx) error { appendCall(tx, "sesn_1", "sevt_9"); return nil })
		}()
		time.Sleep(200 * time.Millisecond)
		must(t, s.Reindex(t.Context()))
		must(t, <-done)
		verified(t, s, 12)
	})
}

func TestVerifyNoticesASessionIndexThatDisagreesWithTheLog(t *testing.T) {
	const swap = `UPDATE entries SET session = iif(session = 'sesn_0', 'sesn_1', 'sesn_0') WHERE seq IN (4, 5)`
	hide := func(seq int) [2]string {
		return [2]string{
			fmt.Sprintf(`CREATE TABLE kept AS SELECT * FROM entries WHERE seq = %d; DELETE FROM entries WHERE seq = %[1]d`, seq),
			`INSERT INTO entries SELECT * FROM kept`,
		}
	}
	// The index follows the first statement, and misses the second, which makes the log whole again.
	for name, statements := range map[string][2]string{
		"lacks a first entry":  hide(1),
		"lacks a middle entry": hide(4),
		"lacks a last entry":   hide(10),
		"swaps two entries":    {swap, swap},
		"has another session": {
			`INSERT INTO entries SELECT 99, time, kind, hashes, 'sesn_9', key, salt, data, body FROM entries WHERE seq = 3`,
			`DELETE FROM entries WHERE seq = 99`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := storetest.SQLite(t)
			s := storetest.Open(t, config)
			must(t, s.Update(func(tx *store.Tx) error {
				for i := 1; i <= 10; i++ {
					appendCall(tx, fmt.Sprint("sesn_", i%2), fmt.Sprint("sevt_", i))
				}
				return nil
			}))
			must(t, s.Close())
			for i, covered := range []string{" WHERE seq < 0", ""} {
				db := storetest.SQL(t, config)
				_, err := db.Exec(statements[i] + `; PRAGMA writable_schema = ON;
					UPDATE sqlite_schema SET sql = 'CREATE INDEX entries_by_session ON entries (session, seq)` + covered + `'
					WHERE name = 'entries_by_session'`)
				must(t, errors.Join(err, db.Close()))
			}
			if _, err := storetest.Open(t, config).Verify(t.Context()); err == nil || !strings.Contains(err.Error(), "REINDEX") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestVerifyHoldsFewLargeEntriesAtOnce(t *testing.T) {
	const entries = 64
	s := storetest.Open(t, storetest.SQLite(t))
	large := []byte(`{"type":"agent.message","text":"` + strings.Repeat("a", 1<<20) + `"}`)
	must(t, s.Update(func(tx *store.Tx) error {
		for i := range entries {
			tx.Append(store.Record{Kind: call.KindEvent, Session: "sesn_1", Key: fmt.Sprint("sevt_", i), Data: call.Receipt{}, Body: large})
		}
		return nil
	}))
	var before, during runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	_, err := s.VerifyWith(t.Context(), func(_, _ int64) {
		runtime.GC()
		if runtime.ReadMemStats(&during); during.HeapAlloc > before.HeapAlloc+entries/2<<20 {
			t.Errorf("it holds %d MiB", (during.HeapAlloc-before.HeapAlloc)>>20)
		}
	})
	must(t, err)
}

func TestALongSessionIsComparedInParts(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		const calls = 1100
		s, db := storetest.Open(t, config), storetest.SQL(t, config)
		must(t, s.Update(func(tx *store.Tx) error {
			for i := range calls {
				appendCall(tx, "sesn_1", fmt.Sprint("sevt_", i))
			}
			return nil
		}))
		verified(t, s, 1+calls)
		for _, damage := range []struct{ sql, want string }{ // each is met before those above it
			{`INSERT INTO threads SELECT session, 'sthr_1', '', 0, doc FROM sessions`, `"sesn_1/1 in all" is not in the log`},
			{`DELETE FROM calls WHERE id = 'sevt_1099'`, `"sesn_1/sevt_1099" is missing`},
			{`UPDATE calls SET class = 'human_allowed' WHERE id = 'sevt_3'`, `"sesn_1/sevt_3" has another class`},
		} {
			_, err := db.Exec(damage.sql)
			must(t, err)
			if _, err := s.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), damage.want) {
				t.Errorf("after %s, got %v", damage.sql, err)
			}
		}
	})
}
