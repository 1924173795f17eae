package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// These queries follow the log. Each takes the entries from one Seq up to, but not including,
// another, and costs by that stretch and not by the size of the store.

// ReviewChange is an entry that may have changed who has to act on a call, with the call as it is now.
type ReviewChange struct {
	Entry int64
	Call  *call.Call
}

// ReviewChanges returns the changes to calls that still wait, and the decisions that neither a
// rule nor a person made. The calls that rules answer never leave the database.
func (r Reader) ReviewChanges(ctx context.Context, from, to int64) (changes []ReviewChange, err error) {
	// CROSS JOIN keeps SQLite from starting with the calls.
	const query = `SELECT e.seq, c.doc FROM entries e CROSS JOIN calls c
		WHERE e.seq >= $1 AND e.seq < $2 AND e.kind IN ('verdict', 'void', 'lapse', 'escalation', 'decision')
		AND c.session = e.session AND c.id = e.key
		AND CASE WHEN e.kind = 'decision' THEN c.class NOT IN ('rule_allowed', 'rule_denied', 'human_allowed', 'human_denied')
			ELSE c.duty = $3 END
		ORDER BY e.seq`
	err = each(ctx, r.q, query, []any{from, to, int(waiting)}, func(rows *sql.Rows) error {
		var change ReviewChange
		var raw sql.RawBytes
		if err := rows.Scan(&change.Entry, &raw); err != nil {
			return err
		}
		err := json.Unmarshal(raw, &change.Call)
		changes = append(changes, change)
		return err
	})
	return changes, err
}

// ServiceAndOwnerEntries returns the entries about the service, and those that set an owner.
func (r Reader) ServiceAndOwnerEntries(ctx context.Context, from, to int64) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE seq >= $1 AND seq < $2 AND (session = '' OR kind = 'owner' AND `+unerased+`) ORDER BY seq`, from, to)
}

// ExceptionsOpened returns the open exceptions that the entries opened, or opened again.
func (r Reader) ExceptionsOpened(ctx context.Context, from, to int64) ([]*call.Exception, error) {
	const query = `SELECT doc FROM exceptions WHERE opened >= $1 AND opened < $2 AND open = 1 AND ` + unmerged + ` ORDER BY opened`
	return docs[call.Exception](ctx, r.q, query, from, to)
}

// ExceptionsDue returns the open exceptions that fall due after one time and no later than
// another. It passes over every exception.
func (r Reader) ExceptionsDue(ctx context.Context, after, until time.Time) ([]*call.Exception, error) {
	const query = `SELECT doc FROM exceptions WHERE due > $1 AND due <= $2 AND open = 1 AND ` + unmerged
	return docs[call.Exception](ctx, r.q, query, micros(after), micros(until))
}
