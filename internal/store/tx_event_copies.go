package store

import (
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Unnamed begins the id of a session that was imported without its own.
const Unnamed = "import:"

// Copies returns the entries, in any session, that hold an event with the given id.
func (tx *Tx) Copies(event string) []evidence.Entry {
	return tx.entries(`WHERE kind = 'event' AND key = $1`, event)
}

// CopiesIn is Copies for one session and for the Unnamed ones.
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
