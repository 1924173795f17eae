package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// pagedCall is a call with its session and its own event.
type pagedCall struct {
	sessionDoc, callDoc, body []byte // sessionDoc is nil if the call before has the same session

	session *call.Session
	call    call.Call
	event   wire.Event
}

// EachCall visits every call that is counted, with its session and its own event, a session at a
// time. It holds a few pages in memory, and visit may read the store.
func (r Reader) EachCall(ctx context.Context, visit func(*call.Session, *call.Call, wire.Event) error) error {
	// Decoding costs as much as reading and visiting together, so a page is decoded on another
	// core while the next is read and the one before is visited.
	decoded := func(page []pagedCall) <-chan error {
		done := make(chan error, 1)
		go func() { done <- decodePage(page) }()
		return done
	}
	var session *call.Session
	page, last, err := r.callPage(ctx, CallKey{})
	for pending := decoded(page); err == nil && len(page) > 0; {
		var next []pagedCall
		next, last, err = r.callPage(ctx, last)
		err = errors.Join(err, <-pending)
		pending = decoded(next)
		for i := 0; err == nil && i < len(page); i++ {
			if page[i].session != nil {
				session = page[i].session
			}
			err = visit(session, &page[i].call, page[i].event)
		}
		page = next
	}
	return err
}

func decodePage(page []pagedCall) error {
	for i := range page {
		s := &page[i]
		if s.sessionDoc != nil {
			if err := json.Unmarshal(s.sessionDoc, &s.session); err != nil {
				return err
			}
		}
		if err := json.Unmarshal(s.callDoc, &s.call); err != nil {
			return err
		}
		s.event = wire.ParseEvent(s.body)
	}
	return nil
}

// callPage reads the calls that follow after, and returns the key of the last.
func (r Reader) callPage(ctx context.Context, after CallKey) (page []pagedCall, last CallKey, err error) {
	const query = `SELECT c.session, c.id, c.doc, e.body FROM calls c JOIN entries e ON e.seq = c.seq
		WHERE (c.session, c.id) > ($1, $2) AND c.class <> '' ORDER BY c.session, c.id LIMIT 256`
	last = after
	sessionStarts := map[int]string{}
	err = each(ctx, r.q, query, []any{after.Session, after.ID}, func(rows *sql.Rows) error {
		var s pagedCall
		previous := last.Session
		err := rows.Scan(&last.Session, &last.ID, &s.callDoc, &s.body)
		if last.Session != previous {
			sessionStarts[len(page)] = last.Session
		}
		page = append(page, s)
		return err
	})
	for i, session := range sessionStarts {
		if err == nil {
			err = one(ctx, r.q, `SELECT doc FROM sessions WHERE session = $1`, []any{session}, &page[i].sessionDoc)
		}
	}
	return page, last, err
}

// Past returns what a session's calls have done.
func (r Reader) Past(ctx context.Context, s *call.Session) (*call.Past, error) {
	past := &call.Past{}
	err := each(ctx, r.q, `SELECT doc FROM calls WHERE session = $1 AND class <> ''`, []any{s.ID}, func(rows *sql.Rows) error {
		var raw sql.RawBytes
		var c call.Call
		if err := rows.Scan(&raw); err != nil {
			return err
		}
		err := json.Unmarshal(raw, &c)
		if !c.Imported || !s.Live {
			past.Note(&c)
		}
		return err
	})
	return past, err
}
