package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendCall(tx *store.Tx, session, id string) {
	body := fmt.Sprintf(`{"type":"agent.tool_use","id":%q,"name":"bash","evaluated_permission":"deny","evaluation":{"type":"new"},"processed_at":"2026-12-01T09:00:00Z"}`, id)
	tx.Append(store.Record{Kind: call.KindEvent, Session: session, Key: id, Data: call.Receipt{Source: call.History}, Body: []byte(body)})
}

// filled returns a store with its origin, eight calls as entries 1 to 8, and a catch-up as entry 9.
func filled(t *testing.T, config store.Config) *store.Store {
	s := storetest.Open(t, config)
	must(t, s.Update(func(tx *store.Tx) error {
		for i := 1; i <= 8; i++ {
			appendCall(tx, "sesn_1", fmt.Sprint("sevt_", i))
		}
		tx.Append(store.Record{Kind: call.KindCatchUp, Session: "sesn_1", Data: call.CatchUp{}})
		return nil
	}))
	return s
}

func verified(t *testing.T, s *store.Store, size int64) {
	t.Helper()
	v, err := s.Verify(t.Context())
	if must(t, err); v.Checkpoint.Size != size {
		t.Errorf("the log has %d entries, want %d", v.Checkpoint.Size, size)
	}
}

func TestBytesComeBackAsTheyWentIn(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		body := []byte("{ \"type\":\"agent.tool_use\", \"id\":\"sevt_1\", \"name\":\"a\\u0000\xff" + strings.Repeat("é", 9000) + "\", \"input\":{\"n\":12345678901234567890123,\"n\":1} }\x00")
		s := storetest.Open(t, config)
		for _, body := range [][]byte{body, body[:len(body)-1]} {
			var seq int64
			must(t, s.Update(func(tx *store.Tx) error {
				seq = tx.Append(store.Record{Kind: call.KindEvent, Session: "sesn_1", Key: "sevt_1", Data: call.Receipt{}, Body: body})
				return nil
			}))
			e, err := storetest.Open(t, config).Entry(t.Context(), seq)
			if must(t, err); !bytes.Equal(e.Body, body) {
				t.Errorf("got %.80q", e.Body)
			}
		}
		verified(t, s, 3)
		if _, err := s.Call(t.Context(), "\x00", "\xff"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("looking up a hostile id gave %v", err)
		}
	})
}

func TestWritersInSeveralProcessesMakeOneLog(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		var writers sync.WaitGroup
		for process := range 3 {
			writers.Go(func() {
				s, err := store.Open(t.Context(), config)
				if err != nil {
					t.Error(err)
					return
				}
				defer s.Close()
				var updates sync.WaitGroup
				for i := range 40 {
					updates.Go(func() {
						if err := s.Update(func(tx *store.Tx) error {
							appendCall(tx, fmt.Sprint("sesn_", i%3), fmt.Sprint("sevt_", process, "_", i))
							return nil
						}); err != nil {
							t.Error(err)
						}
					})
				}
				updates.Wait()
			})
		}
		writers.Wait()
		verified(t, storetest.Open(t, config), 121)
	})
}

func TestFailedUpdateKeepsNothingAndSparesItsNeighbours(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := storetest.Open(t, config)
		var updates sync.WaitGroup
		for i := range 40 {
			updates.Go(func() {
				err := s.Update(func(tx *store.Tx) error {
					appendCall(tx, "sesn_1", fmt.Sprint("sevt_", i))
					switch i % 4 {
					case 1:
						return errors.New("changed my mind")
					case 2:
						panic("a bug")
					case 3: // an answer with no decision behind it
						tx.Append(store.Record{Kind: call.KindSend, Session: "sesn_1", Data: map[string]any{"answers": []any{map[string]string{"call": "sevt_0", "result": "allow"}}}})
					}
					return nil
				})
				if (err == nil) != (i%4 == 0) {
					t.Errorf("update %d gave %v", i, err)
				}
			})
		}
		updates.Wait()
		verified(t, s, 11)
	})
}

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
			`DELETE FROM entries WHERE seq = 5`, `UPDATE entries SET seq = -seq WHERE seq > 5`, `UPDATE entries SET seq = -seq - 1 WHERE seq < 0`,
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
	} {
		t.Run(damage.table, func(t *testing.T) {
			storetest.Both(t, func(t *testing.T, config store.Config) {
				filled(t, config)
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

func TestNothingIsSignedOnTopOfAChangedHead(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		filled(t, config)
		_, err := storetest.SQL(t, config).Exec(`UPDATE head SET edge = $1`, make([]byte, 64))
		must(t, err)
		s := storetest.Open(t, config)
		writeErr := s.Update(func(tx *store.Tx) error { appendCall(tx, "sesn_1", "sevt_9"); return nil })
		_, verifyErr := s.Verify(t.Context())
		for _, err := range []error{writeErr, verifyErr} {
			if err == nil || !strings.Contains(err.Error(), "head was changed") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestStoreWithoutItsKeyIsReadButNotWritten(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		filled(t, config)
		key := filepath.Join(config.Dir, "signing.key")
		must(t, os.Remove(key))
		s := storetest.Open(t, config)
		if v, err := s.Verify(t.Context()); err != nil || v.KeyFile != "" {
			t.Errorf("got %+v, %v", v, err)
		}
		write := func() error { return s.Update(func(*store.Tx) error { return nil }) }
		if err := write(); err == nil || !strings.Contains(err.Error(), "signing.key is missing") {
			t.Errorf("with no key, got %v", err)
		}

		other := storetest.SQLite(t)
		storetest.Open(t, other)
		must(t, os.Rename(filepath.Join(other.Dir, "signing.key"), key))
		if _, err := s.Verify(t.Context()); err == nil || write() == nil {
			t.Error("another store's key was accepted")
		}
	})
}

func TestOneProcessIsTheSender(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		first, second := storetest.Open(t, config), storetest.Open(t, config)
		lock, err := first.LockSender(t.Context())
		must(t, err)
		if _, err := second.LockSender(t.Context()); !errors.Is(err, store.ErrLocked) {
			t.Errorf("the second got %v", err)
		}
		lock.Release()
		lock, err = second.LockSender(t.Context())
		must(t, err)
		lock.Release()
	})
}

func TestLaterFormatIsRefused(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		storetest.Open(t, config)
		_, err := storetest.SQL(t, config).Exec(`UPDATE head SET format = 99`)
		must(t, err)
		if _, err := store.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "format 99") {
			t.Errorf("got %v", err)
		}
	})
}

func TestFilesAreTheOwnersAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	filled(t, store.Config{Dir: dir})
	for _, name := range []string{"holdpoint.db", "holdpoint.db-wal", "signing.key"} {
		info, err := os.Stat(filepath.Join(dir, name))
		if must(t, err); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}
