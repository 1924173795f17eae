package sqlitepage_test

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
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
	fmt.Fprintf(&script, `PRAGMA page_size = %d; %s BEGIN; CREATE TABLE t (id INTEGER PRIMARY KEY, text TEXT); CREATE INDEX i ON t (text);
		CREATE TABLE empty (id);`,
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
	if err != nil {
		return err
	}
	_, err = new(sqlitepage.Sweep).Step(file, bytes.NewReader(nil), func() bool { return true }, func(pages []sqlitepage.Page) bool {
		for _, page := range pages {
			copy(content[(page.Number-1)*pageSize:], page.Data)
		}
		return true
	})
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

// The limits of what stays in a page lie among these sizes, and the smallest cell is padded.
func TestRowsOfEverySizeAreKept(t *testing.T) {
	content := churned(t, 1, 512, 30, `CREATE TABLE tiny (id PRIMARY KEY) WITHOUT ROWID;
		INSERT INTO tiny VALUES (0), (1); CREATE TABLE sizes (text); CREATE INDEX by_size ON sizes (text);
		WITH RECURSIVE n (i) AS (SELECT 0 UNION SELECT i + 1 FROM n WHERE i < 1100)
		INSERT INTO sizes (rowid, text) SELECT i << i % 54, printf('%.*c', i, 'k') FROM n WHERE true ON CONFLICT DO NOTHING;`)
	before := bytes.Count(content, []byte("gone"))
	must(t, clearAll(content, 512))
	rowsOf(t, content) // which compares each row with its copy in the index
	if before == 0 || bytes.Contains(content, []byte("gone")) {
		t.Errorf("of %d words, %d are left", before, bytes.Count(content, []byte("gone")))
	}
}

func TestAFileThatCannotBeAccountedForIsLeftAsItIs(t *testing.T) {
	sound := churned(t, 1, 512, 300, "")
	with := func(at int, value ...byte) []byte {
		return slices.Replace(bytes.Clone(sound), at, at+len(value), value...)
	}
	firstLeaf := (int(binary.BigEndian.Uint32(sound[32:]))-1)*512 + 8
	for name, c := range map[string]struct {
		content []byte
		want    error
	}{
		"pointer maps":          {churned(t, 1, 512, 30, "PRAGMA auto_vacuum = FULL;"), sqlitepage.ErrLayout},
		"reserved bytes":        {with(20, 8), sqlitepage.ErrLayout},
		"too many pages":        {with(28, 2, 0, 0, 0), sqlitepage.ErrLayout},
		"a trunk past the end":  {with(32, 1), sqlitepage.ErrMalformed},
		"a wrong free count":    {with(36, 1), sqlitepage.ErrMalformed},
		"page 1 as a free page": {with(firstLeaf, 0, 0, 0, 1), sqlitepage.ErrMalformed},
		"a cell too few":        {with(104, sound[104]-1), sqlitepage.ErrMalformed},
	} {
		after := bytes.Clone(c.content)
		if err := clearAll(after, 512); !errors.Is(err, c.want) || !bytes.Equal(after, c.content) {
			t.Errorf("a file with %s gives %v, or has changed", name, err)
		}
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
