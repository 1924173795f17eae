package store

import (
	"context"
	"database/sql"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Unnamed begins the id of a session that was imported without its own.
const Unnamed = "import:"

// Holder returns the session of the first of some events that the log holds, or "". One that was merged holds none.
func (r Reader) Holder(ctx context.Context, events []wire.Event) (string, error) {
	for part := range slices.Chunk(events, maxBatch) {
		ids, holders := make([]any, len(part)), map[string]string{}
		for i, e := range part {
			ids[i] = e.ID
		}
		query := `SELECT key, session FROM entries e WHERE kind = 'event' AND key IN (` + placeholders(1, len(ids)) + `)
			AND (SELECT merged FROM sessions WHERE session = e.session) = 0 ORDER BY +seq DESC`
		err := each(ctx, r.q, query, ids, func(rows *sql.Rows) error {
			var id, session string
			err := rows.Scan(&id, &session)
			holders[id] = session
			return err
		})
		if err != nil {
			return "", err
		}
		for _, e := range part {
			if e.Identified() && holders[e.ID] != "" {
				return holders[e.ID], nil
			}
		}
	}
	return "", nil
}

// CopiesIn returns the entries that hold an event with the given id, in one session and in the Unnamed ones.
func (tx *Tx) CopiesIn(session, event string) []evidence.Entry {
	if _, ok := tx.ahead.copies[event]; !ok || tx.ahead.session != session {
		return tx.copiesIn(session, []wire.Event{{ID: event}})
	}
	return tx.ahead.copies[event]
}

// lookAhead is what CopiesIn will be asked for. An event leaves it when a copy is appended.
type lookAhead struct {
	session string
	copies  map[string][]evidence.Entry
}

// LookAhead spares CopiesIn a query for each of a session's events. It changes no result.
func (tx *Tx) LookAhead(session string, events []wire.Event) {
	tx.ahead = lookAhead{session, make(map[string][]evidence.Entry, len(events))}
	for part := range slices.Chunk(events, maxBatch) {
		for _, e := range part {
			tx.ahead.copies[e.ID] = nil
		}
		for _, entry := range tx.copiesIn(session, part) {
			tx.ahead.copies[entry.Key] = append(tx.ahead.copies[entry.Key], entry)
		}
	}
}

func (tx *Tx) copiesIn(session string, events []wire.Event) []evidence.Entry {
	args := append(make([]any, 0, 1+len(events)), session)
	for _, e := range events {
		args = append(args, e.ID)
	}
	const inSessions = `(session = $1 OR substr(session, 1, 7) = '` + Unnamed + `')`
	return tx.entries(`WHERE kind = 'event' AND `+inSessions+` AND key IN (`+placeholders(2, len(events))+`)`, args...)
}
