package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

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
		e.Time = time.UnixMicro(at).UTC()
		all := slices.Concat[[]byte](salt, data, body) // one allocation for the three
		i, j := len(salt), len(salt)+len(data)
		e.Salt, e.Data, e.Body = all[:i:i], all[i:j:j], all[j:]
		return e, err
	}
}

// exact refuses a column of another type. SQLite would hold one, which has the same digest as the
// value but is not found by a query for it.
type exact[T any] struct{ into *T }

func typed[T any](into *T) exact[T] { return exact[T]{into} }

func (x exact[T]) Scan(column any) error {
	var ok bool
	*x.into, ok = column.(T)
	if !ok {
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
	err = one(Unlimited(ctx), r.q, `SELECT coalesce(max(seq) + 1, 0) FROM entries`, nil, &size)
	return size, err
}

// inTimeline is the condition for an entry that has its content, and is no later copy of an event. It
// hides the earlier copy's session and seq from the planners, so that they look it up by its id.
const inTimeline = `session = $1 AND ` + unerased + ` AND (kind <> 'event' OR NOT EXISTS (SELECT 1 FROM entries earlier
	WHERE earlier.kind = 'event' AND earlier.key = entries.key AND earlier.session || '' = $1 AND +earlier.seq < entries.seq))`

// TimelineEntries is Entries without the later copies of an event, and without what is erased.
func (r Reader) TimelineEntries(ctx context.Context, session string, from int64, limit int) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE `+inTimeline+` AND seq >= $2 ORDER BY seq LIMIT $3`, session, from, limit)
}

// TimelineEntriesBefore returns the TimelineEntries that end just before a Seq, in order.
func (r Reader) TimelineEntriesBefore(ctx context.Context, session string, before int64, limit int) ([]evidence.Entry, error) {
	all, err := r.entries(ctx, `WHERE `+inTimeline+` AND seq < $2 ORDER BY seq DESC LIMIT $3`, session, before, limit)
	slices.Reverse(all)
	return all, err
}

// EntriesOfKinds returns, in order, the first hundred of a session's entries after a Seq that have one of two kinds.
func (r Reader) EntriesOfKinds(ctx context.Context, session string, after int64, one, other string) ([]evidence.Entry, error) {
	const where = `WHERE session = $1 AND seq > $2 AND kind || '' IN ($3, $4) AND ` + unerased + ` ORDER BY seq LIMIT 100`
	return r.entries(ctx, where, session, after, one, other)
}

// ServiceEntries returns the latest entries of one kind about the service, latest first.
func (r Reader) ServiceEntries(ctx context.Context, kind string, limit int) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE session = '' AND kind = $1 ORDER BY seq DESC LIMIT $2`, kind, limit)
}

// LatestServiceEntry returns the latest entry about the service that has a kind and a key, or ErrNotFound.
func (r Reader) LatestServiceEntry(ctx context.Context, kind, key string) (evidence.Entry, error) {
	found, err := r.entries(ctx, `WHERE session = '' AND kind = $1 AND key = $2 ORDER BY seq DESC LIMIT 1`, kind, key)
	if err != nil || len(found) == 0 {
		return evidence.Entry{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], nil
}

// EntriesAbout returns, in order, the entries that have a call's id as their key, and those that
// say where its session belongs and who started it. It leaves out what is erased.
func (r Reader) EntriesAbout(ctx context.Context, session, id string) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE session = $1 AND (key = $2 OR kind IN ('assignment', 'proxied')) AND `+unerased+` ORDER BY seq`,
		session, id)
}

// AccountEntries returns the latest entries about one account and its credentials, newest first.
func (r Reader) AccountEntries(ctx context.Context, user string, limit int) ([]evidence.Entry, error) {
	const ofAccount = `(kind = '` + service.KindAccount + `' OR kind = '` + service.KindAccess + `')` // as in entries_by_account
	return r.entries(ctx, `WHERE key = $1 AND `+ofAccount+` ORDER BY seq DESC LIMIT $2`, user, limit)
}

// kindIn returns the condition for an entry of one of kinds, and its arguments after the first, which is placeholder n.
func kindIn(kinds []string, n int, first any) (condition string, args []any) {
	args = []any{first}
	for _, kind := range kinds {
		args = append(args, kind)
	}
	return `kind IN (` + placeholders(n+1, len(kinds)) + `)`, args
}

// serviceEntriesOf returns the condition for an entry about the service that has one of kinds, from an entry on.
// Asked for several kinds at once, SQLite would go through every sign-in.
func serviceEntriesOf(kinds []string, from int64) (condition string, args []any) {
	args = []any{from}
	var selects []string
	for _, kind := range kinds {
		args = append(args, kind)
		selects = append(selects, fmt.Sprint(`SELECT seq FROM entries WHERE session = '' AND seq >= $1 AND kind = $`, len(args)))
	}
	return `seq IN (` + strings.Join(selects, ` UNION ALL `) + `)`, args
}

// EachServiceEntry visits, in order, the entries about the service that have one of kinds, from an
// entry on. visit must not read the store.
func (r Reader) EachServiceEntry(ctx context.Context, from int64, kinds []string, visit func(evidence.Entry) error) error {
	wanted, args := serviceEntriesOf(kinds, from)
	scan := entryScanner()
	query := `SELECT ` + entryColumns + ` FROM entries WHERE ` + wanted + ` ORDER BY seq`
	return each(ctx, r.q, query, args, func(rows *sql.Rows) error {
		e, err := scan(rows)
		if err != nil {
			return err
		}
		return visit(e)
	})
}
