package store

import "testing"

func TestAFailedCheckOfTheSearchIndexDoesNotClearIt(t *testing.T) {
	s, err := Open(t.Context(), Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := s.Update(func(tx *Tx) error { return tx.w.exec(`INSERT INTO search (rowid, terms) VALUES (1, 'kept')`) }); err != nil {
		t.Fatal(err)
	}
	s.db.Close() // so reads fail, while the writer keeps its connection
	mendErr := s.mendSearch(t.Context())
	var rows int
	err = s.Update(func(tx *Tx) error { return one(t.Context(), tx.w, `SELECT count(*) FROM search`, nil, &rows) })
	if mendErr == nil || err != nil || rows != 1 {
		t.Errorf("mending gives %v, and leaves %d rows: %v", mendErr, rows, err)
	}
}
