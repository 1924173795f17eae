package store

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
)

// Seen reports whether the log has an entry about the service with the given kind and key.
func (tx *Tx) Seen(kind, key string) bool {
	var seq int64
	return tx.found(one(context.Background(), tx.w, `SELECT seq FROM entries WHERE session = '' AND kind = $1 AND key = $2 LIMIT 1`, []any{kind, key}, &seq))
}

// LastScheduled is Reader.LastScheduled as the transaction sees it. It reports whether there is one.
func (tx *Tx) LastScheduled() (evidence.Entry, bool) {
	e, err := Reader{q: tx.w}.LastScheduled(context.Background())
	return e, tx.found(err)
}
