package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/go-json-experiment/json"
)

// Notes names a kind of working state that is not evidence, such as read cursors or password
// hashes. Unlike entries, notes can be replaced and deleted, and verify does not cover them.
type Notes[T any] string

const selectNote = `SELECT value FROM notes WHERE kind = $1 AND id = $2`

// Get returns one note, or ErrNotFound.
func (n Notes[T]) Get(ctx context.Context, r Reader, id string) (*T, error) {
	return doc[T](ctx, r.q, selectNote, string(n), id)
}

// Has reports whether there is a note under an id.
func (n Notes[T]) Has(ctx context.Context, r Reader, id string) (bool, error) {
	_, err := n.Get(ctx, r, id)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// All returns every note of the kind, by id.
func (n Notes[T]) All(ctx context.Context, r Reader) (map[string]T, error) {
	all := map[string]T{}
	err := each(ctx, r.q, `SELECT id, value FROM notes WHERE kind = $1`, []any{string(n)}, func(rows *sql.Rows) error {
		var id string
		var raw sql.RawBytes
		var value T
		if err := rows.Scan(&id, &raw); err != nil {
			return err
		}
		err := json.Unmarshal(raw, &value)
		all[id] = value
		return err
	})
	return all, err
}

// In returns one note as the transaction sees it, or nil.
func (n Notes[T]) In(tx *Tx, id string) *T {
	value, err := doc[T](context.Background(), tx.w, selectNote, string(n), id)
	tx.found(err)
	return value
}

// Put adds or replaces a note.
func (n Notes[T]) Put(tx *Tx, id string, value T) {
	encoded, err := encode(value)
	tx.fail(err)
	tx.exec(`INSERT INTO notes VALUES ($1, $2, $3) ON CONFLICT (kind, id) DO UPDATE SET value = excluded.value`, string(n), id, encoded)
}

// Delete removes a note if it exists.
func (n Notes[T]) Delete(tx *Tx, id string) {
	tx.exec(`DELETE FROM notes WHERE kind = $1 AND id = $2`, string(n), id)
}

// DeleteBefore removes the notes whose ids sort before id.
func (n Notes[T]) DeleteBefore(tx *Tx, id string) {
	tx.exec(`DELETE FROM notes WHERE kind = $1 AND id < $2`, string(n), id)
}
