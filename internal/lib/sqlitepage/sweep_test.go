package sqlitepage_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/lib/sqlitepage"
)

// busyFile is an open file from which the word gone has been deleted. Its first pages are free.
type busyFile struct {
	t      *testing.T
	db     *sql.DB
	path   string
	random *rand.Rand
}

func newBusyFile(t *testing.T, seed uint64) busyFile {
	f := busyFile{t: t, path: filepath.Join(t.TempDir(), "busy.db"), random: rand.New(rand.NewPCG(seed, 1))}
	db, err := sql.Open("sqlite", f.path)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	f.db = db
	f.exec(`PRAGMA synchronous = OFF; PRAGMA page_size = 1024; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;
		CREATE TABLE early AS SELECT zeroblob(100000); CREATE TABLE t (id INTEGER PRIMARY KEY, text TEXT)`)
	f.add(600, "gone", "kept", "kept")
	f.exec(`DELETE FROM t WHERE text LIKE 'gone%'; PRAGMA secure_delete = ON; DELETE FROM early`)
	return f
}

func (f busyFile) exec(statement string, args ...any) {
	_, err := f.db.Exec(statement, args...)
	must(f.t, err)
}

func (f busyFile) add(rows int, words ...string) {
	var values []string
	for i := range rows {
		values = append(values, fmt.Sprintf(`(%d, '%s')`, f.random.Int64(), strings.Repeat(words[i%len(words)], 5+f.random.IntN(50))))
	}
	f.exec(`INSERT INTO t VALUES ` + strings.Join(values, ", "))
}

// sweep takes steps of 20 pages, and calls between after each of the first ten.
func (f busyFile) sweep(between func()) (s sqlitepage.Sweep) {
	wal, err := os.Open(f.path + "-wal")
	must(f.t, err)
	defer wal.Close()
	for step, more := 0, true; more; step++ {
		file, err := sqlitepage.Open(func(number int64) (data []byte, _ error) {
			err := f.db.QueryRow(`SELECT data FROM sqlite_dbpage WHERE pgno = ?`, number).Scan(&data)
			return data, err
		})
		must(f.t, err)
		seen := 0
		more, err = s.Step(file, wal, func() bool { seen++; return seen <= 20 }, func(pages []sqlitepage.Page) bool {
			for _, page := range pages {
				f.exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page.Data, page.Number)
			}
			return true
		})
		if must(f.t, err); step < 10 {
			between()
		}
	}
	return s
}

func TestASweepFindsWhatWritesMoveBehindIt(t *testing.T) {
	for seed := range uint64(4) {
		f := newBusyFile(t, seed)
		sweep := f.sweep(func() {
			f.exec(`PRAGMA cache_size = 5; BEGIN; UPDATE t SET text = upper(text); ROLLBACK`) // which leaves frames in the log
			f.add(30, "kept")
		})
		must(t, f.db.Close())
		content, err := os.ReadFile(f.path)
		must(t, err)
		rowsOf(t, content)
		if left := bytes.Count(content, []byte("gone")); left > 0 || sweep.Gap {
			t.Errorf("with seed %d, %d words are left, and a gap is %v", seed, left, sweep.Gap)
		}
	}
}

func TestASweepNoticesThatTheLogBeganAgain(t *testing.T) {
	for _, mode := range []string{"RESTART", "TRUNCATE"} {
		f := newBusyFile(t, 1)
		sweep := f.sweep(func() {
			f.add(1, "kept")
			f.exec(`PRAGMA wal_checkpoint(` + mode + `)`)
		})
		if !sweep.Gap {
			t.Errorf("it did not notice a checkpoint of the mode %s", mode)
		}
	}
}
