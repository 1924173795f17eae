package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Tx is a write transaction. Its methods return no errors: the first failure makes the rest do
// nothing, and Update returns it in place of whatever the caller concluded.
type Tx struct {
	w              *writer
	err            error
	writes         int
	used           map[string]*call.Ledger
	serviceEntries []int64              // since the last flush
	outdated       map[string]time.Time // likewise; see outdate

	// These last for one update.
	stepEnds time.Time // zero until Spent is asked
	ahead    lookAhead
	appended []evidence.Entry // the latest few
}

// Record is an entry before the log has given it a place.
type Record struct {
	Kind    string
	Session string // empty for an entry about the service
	Key     string
	Data    any
	Body    []byte
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// found notes a failed read, and reports whether the read gave something.
func (tx *Tx) found(err error) bool {
	if !errors.Is(err, ErrNotFound) {
		tx.fail(err)
	}
	return err == nil
}

func (tx *Tx) exec(query string, args ...any) {
	tx.writes++
	if tx.err == nil {
		tx.err = tx.w.exec(query, args...)
	}
}

// encode gives the same bytes for the same value, which is what lets verify compare indexes.
func encode(v any) ([]byte, error) {
	return json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// Now reads the store's clock.
func (tx *Tx) Now() time.Time { return tx.w.store.Now() }

// Append adds an entry to the log, folds it into its session's ledger or the service's state,
// and returns its Seq.
func (tx *Tx) Append(r Record) int64 {
	data, err := encode(r.Data)
	tx.fail(err)
	invalid := func(id string) bool { return id != "" && !wire.ValidID(id) }
	if invalid(r.Session) || invalid(r.Key) {
		tx.fail(fmt.Errorf("an entry cannot have the session %q and the key %q", r.Session, r.Key))
	}
	if tx.err != nil {
		return 0
	}
	e := evidence.Entry{Seq: tx.w.tree.Size(), Time: tx.Now(), Kind: r.Kind, Payload: evidence.Payload{
		Salt: make([]byte, evidence.SaltSize), Session: r.Session, Key: r.Key, Data: data, Body: r.Body,
	}}
	_, _ = rand.Read(e.Salt) // it cannot fail
	tx.writes++
	hashes := tx.w.tree.Append(e)
	tx.w.leaf = evidence.Hash(hashes)
	tx.fail(tx.w.addEntry(e, hashes))
	tx.appended = append(tx.appended[max(0, len(tx.appended)-maxBatch):], e)
	if r.Kind == call.KindEvent {
		delete(tx.ahead.copies, r.Key)
	}
	var l *call.Ledger
	if r.Session == "" {
		tx.fail(tx.Service().Apply(e))
		if tx.Service().Seq == e.Seq { // or else it has changed nothing
			tx.serviceEntries = append(tx.serviceEntries, e.Seq)
		}
	} else {
		l = tx.Ledger(r.Session)
		tx.applyToSession(l, e)
	}
	if tx.err == nil {
		tx.put(signatureRows(e, l))
	}
	if r.Kind == call.KindVerdict && tx.err == nil {
		tx.putDebits(tx.Ledger(r.Session).Call(r.Key))
	}
	return e.Seq
}

// Service returns the state of the service, this transaction's entries included.
func (tx *Tx) Service() *service.State {
	if tx.w.service == nil {
		state, err := readService(context.Background(), tx.w, nil)
		if err != nil {
			tx.fail(fmt.Errorf("reading the service index: %w", err))
			return &service.State{}
		}
		tx.w.service = state
	}
	return tx.w.service
}

// Ledger returns a session's ledger, this transaction's entries included. It is empty for a
// session that the log does not hold.
func (tx *Tx) Ledger(session string) *call.Ledger {
	l := tx.w.ledgers[session]
	if l == nil {
		indexed, err := Reader{q: tx.w}.Session(context.Background(), session)
		if !tx.found(err) {
			indexed = &call.Session{ID: session}
		}
		l = call.NewLedger(*indexed, sessionIndex{Reader{q: tx.w}, session})
		tx.w.ledgers[session] = l
	}
	tx.used[session] = l
	return l
}

// HasEventSince reports whether a session has an event at a position of the log, or later.
func (tx *Tx) HasEventSince(session string, position int64) bool {
	return len(tx.entries(`WHERE session = $1 AND seq >= $2 AND kind || '' = $3 LIMIT 1`, session, position, call.KindEvent)) > 0
}

// CallsAfter returns in order the ids of a session's calls that follow a given id, up to a limit.
// It lacks those that have come since the transaction began, or last asked whether it is Spent.
func (tx *Tx) CallsAfter(session, id string, limit int) []string {
	const query = `SELECT id FROM calls WHERE session = $1 AND id > $2 ORDER BY id LIMIT $3`
	ids, err := column[string](context.Background(), tx.w, query, session, id, limit)
	tx.fail(err)
	return ids
}

func (tx *Tx) entries(where string, args ...any) []evidence.Entry {
	entries, err := Reader{q: tx.w}.entries(context.Background(), where, args...)
	tx.fail(err)
	return entries
}

// dropQueryCaches drops the results that last for one update.
func (tx *Tx) dropQueryCaches() { tx.ahead, tx.appended = lookAhead{}, nil }

// Entry returns the entry with the given Seq.
func (tx *Tx) Entry(seq int64) evidence.Entry {
	if back := tx.w.tree.Size() - seq; back > 0 && back <= int64(len(tx.appended)) {
		return tx.appended[len(tx.appended)-int(back)]
	}
	e, err := Reader{q: tx.w}.Entry(context.Background(), seq)
	tx.fail(err)
	return e
}

// SessionOf returns the session that an exception belongs to, or "" if there is no such exception.
func (tx *Tx) SessionOf(exception string) (session string) {
	tx.flush()
	tx.found(one(context.Background(), tx.w, `SELECT session FROM exceptions WHERE id = $1`, []any{exception}, &session))
	return session
}

// OpenSessions lists in order the sessions that have an open call, from a given one on.
func (tx *Tx) OpenSessions(from string) []string {
	tx.flush()
	sessions, err := Reader{q: tx.w}.sessionsWith(context.Background(), dutyUpTo(open)+` AND session || '' >= $1 ORDER BY session`, from)
	tx.fail(err)
	return sessions
}

// flush writes the index rows that the entries so far have changed.
func (tx *Tx) flush() {
	var changed []*call.Call
	for _, l := range tx.used {
		changes, err := l.Flush()
		tx.fail(err)
		tx.put(sessionRows(changes))
		changed = append(changed, changes.Calls...)
	}
	tx.listUnindexed(changed)
	tx.listOutdated()
	if len(tx.serviceEntries) > 0 {
		tx.put(serviceRows(tx.w.service, tx.serviceEntries[0]))
		tx.serviceEntries = nil
	}
}

func (tx *Tx) put(rows []row, err error) {
	tx.fail(err)
	for _, r := range rows {
		tx.exec(r.table.upsert, r.values...)
	}
}

// FirstLiveAfter returns when a sender first took over after an entry, other than to observe. It
// is zero if none has.
func (tx *Tx) FirstLiveAfter(seq int64) (live time.Time) {
	for live.IsZero() {
		next := tx.entries(`WHERE session = '' AND kind = $1 AND seq > $2 ORDER BY seq LIMIT 1`, service.KindStart, seq)
		if len(next) == 0 {
			break
		}
		tx.fail(fold.With(next[0], func(start service.Start) {
			if !start.Observing {
				live = next[0].Time
			}
		}))
		seq = next[0].Seq
	}
	return live
}

// HasServiceEntry reports whether the log has an entry about the service with the given kind and key.
func (tx *Tx) HasServiceEntry(kind, key string) bool {
	_, err := Reader{q: tx.w}.LatestServiceEntry(context.Background(), kind, key)
	return tx.found(err)
}

// ServiceEntriesAbout returns the entries about the service that have a kind and a key, latest first.
func (tx *Tx) ServiceEntriesAbout(kind, key string) []evidence.Entry {
	all, err := Reader{q: tx.w}.entries(context.Background(), `WHERE session = '' AND kind = $1 AND key = $2 ORDER BY seq DESC`, kind, key)
	tx.found(err)
	return all
}

// Reader reads as the transaction sees the store, its own entries included. For the state of the
// service there is Service.
func (tx *Tx) Reader() Reader {
	tx.flush()
	return Reader{q: tx.w, service: new(atomic.Pointer[service.State])}
}
