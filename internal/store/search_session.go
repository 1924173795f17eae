package store

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// sessionFacts is what every call's row has from its session.
type sessionFacts struct{ application, title, requester string }

func factsOf(s *call.Session) sessionFacts { return sessionFacts{s.Application, s.Title, s.StartedBy} }

// setting is all that the rows of a session's calls have from outside the calls.
type setting struct {
	sessionFacts
	requests *requests
}

// settingOf reports false if the setting is not known yet. See requestsOf.
func (tx *Tx) settingOf(session string) (_ setting, complete bool) {
	s, err := Reader{q: tx.w}.Session(context.Background(), session)
	if err != nil {
		tx.fail(err)
		return setting{}, false
	}
	all, complete := tx.requestsOf(session)
	return setting{factsOf(s), all}, complete
}

// applyToSession folds an entry, and notes from what time on it changes the setting of the session's calls.
func (tx *Tx) applyToSession(l *call.Ledger, e evidence.Entry) {
	before, lastEvent := factsOf(&l.Session), l.Active.Last
	tx.fail(l.Apply(e))
	if factsOf(&l.Session) != before {
		tx.outdate(e.Session, time.Time{})
	}
	if message, ok := messageIn(e); ok && !message.At.After(lastEvent.Add(time.Microsecond)) { // a call can reach us before its request
		tx.outdate(e.Session, message.At)
	}
}

func (tx *Tx) outdate(session string, from time.Time) {
	if earlier, noted := tx.outdated[session]; !noted || from.Before(earlier) {
		tx.outdated[session] = from
	}
}

// listOutdated lists the calls whose setting has changed.
func (tx *Tx) listOutdated() {
	for session, from := range tx.outdated {
		const list, rest = `INSERT INTO unindexed SELECT seq FROM calls WHERE `, ` AND seq > 0 ON CONFLICT DO NOTHING`
		switch {
		case from.IsZero():
			tx.exec(list+`session = $1`+rest, session)
		case tx.Now().Sub(from) < time.Minute: // the latest calls of all are few, however long the session
			tx.exec(list+`session || '' = $1 AND at >= $2`+rest, session, micros(from))
		default:
			tx.exec(list+`session = $1 AND at + 0 >= $2`+rest, session, micros(from))
		}
	}
	clear(tx.outdated)
}
