package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Reader reads what has been committed. Lookups return ErrNotFound for what is not there.
type Reader struct {
	q       queryer
	service *atomic.Pointer[service.State]
}

func docs[T any](ctx context.Context, q queryer, query string, args ...any) ([]*T, error) {
	var all []*T
	err := each(ctx, q, query, args, func(rows *sql.Rows) error {
		var raw sql.RawBytes
		if err := rows.Scan(&raw); err != nil {
			return err
		}
		all = append(all, new(T))
		return decode(raw, all[len(all)-1])
	})
	return all, err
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

const entryColumns = `seq, time, kind, session, key, salt, data, body`

// entryScanner returns a function that scans entryColumns, and then more.
func entryScanner(more ...any) func(*sql.Rows) (evidence.Entry, error) {
	var e evidence.Entry
	var at int64
	var salt []byte
	var data, body sql.RawBytes
	into := append([]any{&e.Seq, typed(&at), typed(&e.Kind), typed(&e.Session), typed(&e.Key), typed(&salt), &data, &body}, more...)
	return func(rows *sql.Rows) (evidence.Entry, error) {
		err := rows.Scan(into...)
		all, i, j := slices.Concat[[]byte](salt, data, body), len(salt), len(salt)+len(data)
		e.Time, e.Salt, e.Data, e.Body = time.UnixMicro(at).UTC(), all[:i:i], all[i:j:j], all[j:]
		return e, err
	}
}

// exact refuses a column of another type. SQLite would hold one, which has the same digest as the
// value but is not found by a query for it.
type exact[T any] struct{ into *T }

func typed[T any](into *T) exact[T] { return exact[T]{into} }

func (x exact[T]) Scan(column any) error {
	var ok bool
	if *x.into, ok = column.(T); !ok {
		return errors.New("it is stored as another type")
	}
	return nil
}

func (r Reader) entries(ctx context.Context, where string, args ...any) ([]evidence.Entry, error) {
	var all []evidence.Entry
	scan := entryScanner()
	err := each(ctx, r.q, `SELECT `+entryColumns+` FROM entries `+where, args, func(rows *sql.Rows) error {
		e, err := scan(rows)
		all = append(all, e)
		return err
	})
	return all, err
}

// Entry returns the entry with the given Seq.
func (r Reader) Entry(ctx context.Context, seq int64) (evidence.Entry, error) {
	entries, err := r.entries(ctx, `WHERE seq = $1`, seq)
	if err != nil {
		return evidence.Entry{}, err
	}
	if len(entries) == 0 {
		return evidence.Entry{}, fmt.Errorf("entry %d: %w", seq, ErrNotFound)
	}
	return entries[0], nil
}

// Entries returns up to limit of a session's entries from a Seq on, in order. The empty session
// has the entries about the service.
func (r Reader) Entries(ctx context.Context, session string, from int64, limit int) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE session = $1 AND seq >= $2 ORDER BY seq LIMIT $3`, session, from, limit)
}

// Size returns the number of entries in the log.
func (r Reader) Size(ctx context.Context) (size int64, err error) {
	err = one(ctx, r.q, `SELECT coalesce(max(seq) + 1, 0) FROM entries`, nil, &size)
	return size, err
}

// Checkpoint returns the latest signed checkpoint.
func (r Reader) Checkpoint(ctx context.Context) (signed []byte, err error) {
	err = one(ctx, r.q, `SELECT checkpoint FROM head`, nil, &signed)
	return signed, err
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

// Unsent returns the calls in the outbox whose answers have not left.
func (r Reader) Unsent(ctx context.Context) (map[CallKey]bool, error) {
	return r.callKeys(ctx, hasDuty(outbox)+` AND state = $1`, string(call.StateDecided))
}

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

// Awaiting lists the sessions that have a call in the queue or in the outbox.
func (r Reader) Awaiting(ctx context.Context) ([]string, error) {
	return r.sessionsWith(ctx, duties(waiting))
}

// Timed returns the calls whose timers have run out.
func (r Reader) Timed(ctx context.Context, now time.Time) (map[CallKey]bool, error) {
	return r.callKeys(ctx, `timer > 0 AND timer <= $1`, now.UnixMicro())
}
