package store

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Reader reads what has been committed. Lookups return ErrNotFound for what is not there.
type Reader struct {
	q       queryer
	service *atomic.Pointer[service.State]
}

// docs returns the documents that a query selects from an index.
func docs[T any](ctx context.Context, q queryer, query string, args ...any) ([]*T, error) {
	var all []*T
	err := eachDoc(ctx, q, query, args, func(v *T) { all = append(all, v) })
	return all, err
}

func eachDoc[T any](ctx context.Context, q queryer, query string, args []any, visit func(*T)) error {
	return each(ctx, q, query, args, func(rows *sql.Rows) error {
		var raw sql.RawBytes
		if err := rows.Scan(&raw); err != nil {
			return err
		}
		v := new(T)
		if err := decode(raw, v); err != nil {
			return err
		}
		visit(v)
		return nil
	})
}

func decode(raw []byte, into any) error {
	if err := json.Unmarshal(raw, into); err != nil {
		return fmt.Errorf("an index row is damaged; run holdpoint verify: %w", err)
	}
	return nil
}

func doc[T any](ctx context.Context, q queryer, query string, args ...any) (*T, error) {
	all, err := docs[T](ctx, q, query, args...)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, ErrNotFound
	}
	return all[0], nil
}

func column[T any](ctx context.Context, q queryer, query string, args ...any) ([]T, error) {
	var all []T
	err := each(ctx, q, query, args, func(rows *sql.Rows) error {
		var v T
		err := rows.Scan(&v)
		all = append(all, v)
		return err
	})
	return all, err
}

// Session returns one session.
func (r Reader) Session(ctx context.Context, id string) (*call.Session, error) {
	return doc[call.Session](ctx, r.q, `SELECT doc FROM sessions WHERE session = $1`, id)
}

// Call returns one call. Its Class is empty if other events name it and its own has not arrived.
func (r Reader) Call(ctx context.Context, session, id string) (*call.Call, error) {
	return doc[call.Call](ctx, r.q, `SELECT doc FROM calls WHERE session = $1 AND id = $2`, session, id)
}

// Exception returns one exception.
func (r Reader) Exception(ctx context.Context, id string) (*call.Exception, error) {
	return doc[call.Exception](ctx, r.q, `SELECT doc FROM exceptions WHERE id = $1`, id)
}

func (r Reader) sessionsWith(ctx context.Context, where string, args ...any) ([]string, error) {
	return column[string](ctx, r.q, `SELECT DISTINCT session FROM calls WHERE `+where, args...)
}

// CallKey identifies a call.
type CallKey struct{ Session, ID string }

func (r Reader) callKeys(ctx context.Context, where string, args ...any) (map[CallKey]bool, error) {
	keys := map[CallKey]bool{}
	err := each(ctx, r.q, `SELECT session, id FROM calls WHERE `+where, args, func(rows *sql.Rows) error {
		var key CallKey
		err := rows.Scan(&key.Session, &key.ID)
		keys[key] = true
		return err
	})
	return keys, err
}
