package store_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

// keepWriting appends calls to a session through a handle of its own, until stop is called.
func keepWriting(t *testing.T, config store.Config, session string) (written *atomic.Int64, stop func()) {
	s, written := storetest.Open(t, config), new(atomic.Int64)
	ctx, cancel := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		for ctx.Err() == nil {
			err := s.Update(func(tx *store.Tx) error { appendCall(tx, session, fmt.Sprint("sevt_new_", written.Load())); return nil })
			if err != nil {
				t.Error(err)
				return
			}
			written.Add(1)
		}
	})
	return written, func() { cancel(); writing.Wait() }
}

func TestAProcessThatNeverRestsLetsAnotherWrite(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := filled(t, config)
		written, stop := keepWriting(t, config, "sesn_2")
		defer stop()
		const turns = 20
		for range turns {
			write(t, s, func(*store.Tx) { time.Sleep(20 * time.Millisecond) })
		}
		if written.Load() < turns/4 {
			t.Errorf("the other had %d turns to our %d", written.Load(), turns)
		}
	})
}

func TestReindexMendsASessionThatAnotherProcessIsWritingTo(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := filled(t, config)
		_, err := storetest.SQL(t, config).Exec(`UPDATE sessions SET doc = $1`, []byte(`{"id": "sesn_1", "title": "damaged"}`))
		must(t, err)
		written, stop := keepWriting(t, config, "sesn_1")
		for written.Load() == 0 && !t.Failed() { // by when it has the damaged row in memory
			time.Sleep(time.Millisecond)
		}
		err = s.Reindex(t.Context())
		stop()
		must(t, err)
		_, err = s.Verify(t.Context())
		must(t, err)
	})
}

func TestReindexMendsWhatOnlySQLiteCanHold(t *testing.T) {
	for _, damage := range []string{
		`UPDATE calls SET session = CAST(session AS BLOB) WHERE id = 'sevt_3'`,
		`UPDATE calls SET id = CAST(x'ff' AS TEXT) WHERE id = 'sevt_3'`,
		`DROP TABLE search`,
		`DROP INDEX calls_by_time; CREATE INDEX calls_by_time ON calls (at, seq) WHERE seq > 4; PRAGMA writable_schema = ON;
			UPDATE sqlite_schema SET sql = 'CREATE INDEX calls_by_time ON calls (at, seq)' WHERE name = 'calls_by_time'`,
	} {
		config := storetest.SQLite(t)
		must(t, filled(t, config).CatchUpIndex(t.Context()))
		_, err := storetest.SQL(t, config).Exec(damage)
		must(t, err)
		s := storetest.Open(t, config)
		must(t, s.Reindex(t.Context()))
		verified(t, s, 11)
		var finding string
		if must(t, storetest.SQL(t, config).QueryRow(`PRAGMA integrity_check`).Scan(&finding)); finding != "ok" {
			t.Errorf("after %s: %s", damage, finding)
		}
	}
}

func TestTheWriteAheadLogIsCutBackAfterALargeWrite(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	s, filler := storetest.Open(t, config), store.Notes[string]("filler")
	write(t, s, func(tx *store.Tx) { filler.Put(tx, "large", strings.Repeat("x", 85<<20)) })
	for i := 0; ; i++ {
		write(t, s, func(tx *store.Tx) { filler.Put(tx, "small", fmt.Sprint(i)) })
		wal, err := os.Stat(filepath.Join(config.Dir, "holdpoint.db-wal"))
		if must(t, err); wal.Size() <= 80<<20 {
			return
		}
		if i == 3000 {
			t.Fatalf("it stays at %d bytes", wal.Size())
		}
		time.Sleep(10 * time.Millisecond)
	}
}
