package store_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

const owedScrub store.Notes[int64] = "unscrubbed"

func TestAScrubLeavesTheLogAloneWhenTheFreelistIsDamaged(t *testing.T) {
	config := storetest.SQLite(t)
	s, db := filled(t, config), storetest.SQL(t, config)
	write(t, s, func(tx *store.Tx) { owedScrub.Put(tx, "", 1) })
	_, err := db.Exec(`PRAGMA secure_delete = ON; CREATE TABLE filler AS SELECT zeroblob(100000); DROP TABLE filler`)
	must(t, err)
	page := func(number uint32) (data []byte) {
		must(t, db.QueryRow(`SELECT data FROM sqlite_dbpage WHERE pgno = ?`, number).Scan(&data))
		return data
	}
	var log uint32
	must(t, db.QueryRow(`SELECT rootpage FROM sqlite_schema WHERE name = 'entries'`).Scan(&log))
	number := binary.BigEndian.Uint32(page(1)[32:])
	trunk := page(number)
	binary.BigEndian.PutUint32(trunk[8+4*10:], log) // a leaf that the scrub's own writes do not reach
	_, err = db.Exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, trunk, number)
	must(t, err)

	err = s.Scrub(t.Context())
	if owed, _ := s.Unscrubbed(t.Context()); err == nil || !strings.Contains(err.Error(), "holdpoint backup") || !owed {
		t.Errorf("the scrub gives %v, and is owed: %v", err, owed)
	}
	verified(t, s, 10)
}

func TestAFileWithPointerMapsIsScrubbedByRewritingIt(t *testing.T) {
	config := storetest.SQLite(t)
	s, db := filled(t, config), storetest.SQL(t, config)
	write(t, s, func(tx *store.Tx) { owedScrub.Put(tx, "", 1) })
	_, err := db.Exec(`PRAGMA auto_vacuum = INCREMENTAL; VACUUM;
		CREATE TABLE filler AS SELECT replace(hex(zeroblob(9000)), '00', 'erased'); DROP TABLE filler`)
	must(t, err)
	must(t, s.Scrub(t.Context()))
	verified(t, s, 10)
	var left int
	must(t, db.QueryRow(`SELECT count(*) FROM sqlite_dbpage WHERE instr(data, CAST('erasederased' AS BLOB))`).Scan(&left))
	if left > 0 {
		t.Errorf("%d pages still have the text", left)
	}
}
