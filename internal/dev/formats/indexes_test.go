package formats_test

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

// indexDigests has, by the revision of the indexes, a digest of their rows for the rich log. A line is never changed.
var indexDigests = map[int]string{
	5:  "0c9656593e129157",
	6:  "0c9656593e129157",
	7:  "3df740972dc34779",
	8:  "3df740972dc34779",
	9:  "3df740972dc34779",
	10: "3df740972dc34779",
}

func TestTheIndexesChangeOnlyWithTheirRevision(t *testing.T) {
	t.Parallel()
	config := rich.unpack(t)
	storetest.Open(t, config) // which rebuilds them
	db, err := sql.Open("sqlite", filepath.Join(config.Dir, "holdpoint.db"))
	must(t, err)
	defer db.Close()
	var revision int
	must(t, db.QueryRow(`SELECT indexes FROM revision`).Scan(&revision))

	digest := sha256.New()
	for _, table := range []string{"sessions", "threads", "calls", "signers", "exceptions"} {
		var docs string
		must(t, db.QueryRow(`SELECT group_concat(doc ORDER BY session, id) FROM `+table).Scan(&docs))
		fmt.Fprintln(digest, docs)
	}
	if got := fmt.Sprintf("%.8x", digest.Sum(nil)); got != indexDigests[revision] {
		t.Errorf("the indexes have the digest %s, which is not that of revision %d; "+
			"raise revision in internal/store, and add a line to indexDigests", got, revision)
	}
}
