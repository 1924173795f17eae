package store

import "context"

// Seen reports whether the log has an entry about the service with the given kind and key.
func (tx *Tx) Seen(kind, key string) bool {
	var seq int64
	return tx.found(one(context.Background(), tx.w, `SELECT seq FROM entries WHERE session = '' AND kind = $1 AND key = $2 LIMIT 1`, []any{kind, key}, &seq))
}
