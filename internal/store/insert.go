package store

import (
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
)

// A statement inserts up to maxBatch entries.
const columnsPerEntry, maxBatch = 9, 64

var entryPlaces = func() (rows [maxBatch]string) {
	for i := range rows {
		rows[i] = "(" + places(1+i*columnsPerEntry, columnsPerEntry) + ")"
	}
	return rows
}()

// add writes an entry, at the latest before the connection's next statement. It keeps the bytes until then.
func (w *writer) add(e evidence.Entry, hashes []byte) error {
	w.unwritten = append(w.unwritten, e.Seq, e.Time.UnixMicro(), e.Kind, e.Session, e.Key, e.Salt, e.Data, e.Body, hashes)
	if w.unwrittenBytes += len(e.Data) + len(e.Body); len(w.unwritten) < w.store.dialect.batch*columnsPerEntry && w.unwrittenBytes < 1<<20 {
		return nil
	}
	return w.insert()
}

func (w *writer) insert() error {
	columns := w.unwritten
	if len(columns) == 0 {
		return nil
	}
	defer clear(columns)
	w.unwritten, w.unwrittenBytes = columns[:0], 0
	return w.exec(`INSERT INTO entries (`+entryColumns+`, hashes) VALUES `+strings.Join(entryPlaces[:len(columns)/columnsPerEntry], ", "), columns...)
}
