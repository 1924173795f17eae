package sqlitepage_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/holdpoint/holdpoint/internal/lib/sqlitepage"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// churned returns a file whose rows have been added, replaced and deleted at random. None that is left has the word gone.
func churned(t testing.TB, seed uint64, pageSize, writes int, pragmas string) []byte {
	path := filepath.Join(t.TempDir(), "churned.db")
	db, err := sql.Open("sqlite", path)
	must(t, err)
	var script strings.Builder
	fmt.Fprintf(&script, `PRAGMA page_size = %d; %s BEGIN; CREATE TABLE t (id INTEGER PRIMARY KEY, text TEXT); CREATE INDEX i ON t (text);`,
		pageSize, pragmas)
	random := rand.New(rand.NewPCG(seed, 0))
	for range writes {
		id, word := (random.Int64N(int64(writes/3))-5)<<(random.IntN(3)*25), []string{"gone", "kept"}[random.IntN(2)]
		words := random.IntN(1 << random.IntN(13))
		fmt.Fprintf(&script, `REPLACE INTO t VALUES (%d, replace(hex(zeroblob(%d)), '00', '%s'));`, id, words, word)
		if random.IntN(100) == 0 {
			script.WriteString(`DELETE FROM t WHERE text LIKE 'gone%';`)
		}
	}
	_, err = db.Exec(script.String() + `DELETE FROM t WHERE text LIKE 'gone%'; COMMIT`)
	must(t, errors.Join(err, db.Close()))
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// clearAll changes content in place.
func clearAll(content []byte, pageSize int64) error {
	file, err := sqlitepage.Open(func(number int64) ([]byte, error) {
		if number < 1 || number*pageSize > int64(len(content)) {
			return nil, os.ErrNotExist
		}
		return bytes.Clone(content[(number-1)*pageSize : number*pageSize]), nil
	})
	for number := int64(1); err == nil && number <= file.Pages; number++ {
		var cleared []sqlitepage.Page
		cleared, err = file.Any(number)
		for _, page := range cleared {
			copy(content[(page.Number-1)*pageSize:], page.Data)
		}
	}
	return err
}

// rowsOf checks a file with SQLite, and returns all that it holds.
func rowsOf(t *testing.T, content []byte) (rows string) {
	path := filepath.Join(t.TempDir(), "read.db")
	must(t, os.WriteFile(path, content, 0o600))
	db, err := sql.Open("sqlite", path)
	must(t, err)
	defer db.Close()
	var finding string
	must(t, db.QueryRow(`SELECT (SELECT * FROM pragma_integrity_check), group_concat(id || text) FROM t`).Scan(&finding, &rows))
	if finding != "ok" {
		t.Fatal(finding)
	}
	return rows
}

func TestClearingTakesAllThatWasDeletedAndNothingElse(t *testing.T) {
	for seed, pageSize := range []int{512, 1024, 4096, 4096, 65536} {
		content := churned(t, uint64(seed), pageSize, 1500, "")
		before := rowsOf(t, content)
		if !bytes.Contains(content, []byte("gone")) {
			t.Fatal("SQLite has left nothing behind")
		}
		must(t, clearAll(content, int64(pageSize)))
		if bytes.Contains(content, []byte("gone")) || rowsOf(t, content) != before {
			t.Errorf("with seed %d, %d words are left, or the rows have changed", seed, bytes.Count(content, []byte("gone")))
		}
	}
}

func TestAFileWithPointerMapsIsRefused(t *testing.T) {
	if err := clearAll(churned(t, 1, 512, 30, "PRAGMA auto_vacuum = FULL;"), 512); !errors.Is(err, sqlitepage.ErrLayout) {
		t.Errorf("got %v", err)
	}
}

func FuzzClearingOnlyWritesZeros(f *testing.F) {
	f.Add(churned(f, 1, 512, 30, ""))
	f.Fuzz(func(t *testing.T, content []byte) {
		cleared := bytes.Clone(content)
		_ = clearAll(cleared, 512) // most are malformed
		for i, b := range cleared {
			if b != 0 && b != content[i] {
				t.Fatalf("byte %d has become %d", i, b)
			}
		}
	})
}
