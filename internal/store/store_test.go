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
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendCall(tx *store.Tx, session, id string) {
	body := fmt.Sprintf(`{"type":"agent.tool_use","id":%q,"name":"bash","evaluated_permission":"deny",`+
		`"evaluation":{"type":"new"},"processed_at":"2026-12-01T09:00:00Z"}`, id)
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
		body := []byte("{ \"type\":\"agent.tool_use\", \"id\":\"sevt_1\", \"name\":\"a\\u0000\xff" + strings.Repeat("é", 9000) +
			"\", \"input\":{\"n\":12345678901234567890123,\"n\":1} }\x00")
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

func TestAFailedReadOutranksThePanicThatItCauses(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		write(t, storetest.Open(t, config), func(tx *store.Tx) { appendCall(tx, "sesn_1", "sevt_1") })
		_, err := storetest.SQL(t, config).Exec(`ALTER TABLE calls RENAME COLUMN doc TO gone`)
		must(t, err)
		err = storetest.Open(t, config).Update(func(tx *store.Tx) error {
			return errors.New(tx.Ledger("sesn_1").Call("sevt_1").ID)
		})
		if err == nil || !strings.Contains(err.Error(), "doc") || strings.Contains(err.Error(), "panic") {
			t.Errorf("the update gave %v", err)
		}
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
						answers := []any{map[string]string{"call": "sevt_0", "result": "allow"}}
						tx.Append(store.Record{Kind: call.KindSend, Session: "sesn_1", Data: map[string]any{"answers": answers}})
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

func TestLookingAheadChangesNoResult(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		must(t, filled(t, config).Update(func(tx *store.Tx) error {
			var events []wire.Event
			for i := range 200 {
				events = append(events, wire.Event{ID: fmt.Sprint("sevt_", i%100)})
			}
			appendCall(tx, store.Unnamed+"a", "sevt_70")
			tx.LookAhead("sesn_1", events)
			appendCall(tx, "sesn_1", "sevt_20")
			appendCall(tx, "sesn_2", "sevt_21")
			appendCall(tx, store.Unnamed+"b", "sevt_2")
			for key, want := range map[store.CallKey]int{
				{Session: "sesn_1", ID: "sevt_1"}: 1, {Session: "sesn_1", ID: "sevt_2"}: 2, {Session: "sesn_1", ID: "sevt_20"}: 1,
				{Session: "sesn_1", ID: "sevt_21"}: 0, {Session: "sesn_1", ID: "sevt_70"}: 1, {Session: "sesn_1", ID: "sevt_99"}: 0,
				{Session: "sesn_2", ID: "sevt_1"}: 0, {Session: "sesn_2", ID: "sevt_21"}: 1,
			} {
				if got := len(tx.CopiesIn(key.Session, key.ID)); got != want {
					t.Errorf("%v has %d copies, want %d", key, got, want)
				}
			}
			return nil
		}))
	})
}

func TestWriterKeepsToIndexesWhileANewPostgreSQLStoreGrows(t *testing.T) {
	const events = 300
	config := storetest.Postgres(t)
	s, db := filled(t, config), storetest.SQL(t, config)
	_, err := db.Exec(`ANALYZE entries, calls`)
	must(t, err)
	must(t, s.Update(func(tx *store.Tx) error {
		for i := range events {
			id := fmt.Sprint("sevt_new_", i)
			tx.CopiesIn("sesn_2", id)
			appendCall(tx, "sesn_2", id)
		}
		return nil
	}))
	must(t, s.Close()) // which has the server publish its counts
	var inserted, scanned int
	for ; inserted < events; time.Sleep(10 * time.Millisecond) {
		const counts = `SELECT n_tup_ins, seq_tup_read FROM pg_stat_user_tables WHERE relid = 'entries'::regclass`
		must(t, db.QueryRow(counts).Scan(&inserted, &scanned))
	}
	if scanned > events {
		t.Errorf("adding %d events read %d rows without an index", events, scanned)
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
