package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// everySession names the sessions in a table as every. Like everyDimensionKey, it steps through an index.
func everySession(table string) string {
	return `WITH RECURSIVE steps(session) AS (
		SELECT min(session) FROM ` + table + `
		UNION ALL SELECT (SELECT min(session) FROM ` + table + ` WHERE session > steps.session) FROM steps WHERE session IS NOT NULL
	), every AS (SELECT session FROM steps WHERE session IS NOT NULL)`
}

// extent is the Seq of a session's first entry, and of its last.
type extent struct {
	session     string
	first, last int64
}

// extents lists the sessions as they began, so that those whose entries share pages are read together.
func (r Reader) extents(ctx context.Context) (all []extent, err error) {
	// Asked for min(seq), PostgreSQL may go through the whole log in that order.
	const end = `(SELECT seq FROM entries WHERE session %s every.session ORDER BY session %s, seq %[2]s LIMIT 1)`
	first, last := fmt.Sprintf(end, ">=", "ASC"), fmt.Sprintf(end, "<=", "DESC")
	query := everySession("entries") + ` SELECT session, ` + first + `, ` + last + ` FROM every ORDER BY 2`
	err = each(ctx, r.q, query, nil, func(rows *sql.Rows) error {
		var x extent
		err := rows.Scan(&x.session, &x.first, &x.last)
		all = append(all, x)
		return err
	})
	return all, err
}

// rebuild derives every session's rows into empty indexes, and tells progress the entries before each.
func (tx *Tx) rebuild(ctx context.Context, progress func(entries int64)) {
	r := Reader{q: tx.w}
	extents, err := r.extents(ctx)
	tx.fail(err)
	for i := 0; tx.err == nil && i < len(extents); i++ {
		progress(extents[i].first)
		tx.putDerived(r.deriveSession(ctx, extents[i].session, nil))
	}
	for more := true; more; {
		more = tx.indexBatch()
	}
}

// derived is a part of what follows from a session's entries.
type derived struct {
	session *call.Session // nil for the service; it is final in a part that has calls
	calls   []*call.Call
	rows    []row
	last    bool
}

// partRows is about how many rows a part has at most.
const partRows = 1024

func (tx *Tx) putDerived(parts iter.Seq2[derived, error]) {
	for part, err := range parts {
		tx.put(part.rows, err)
		tx.listUnindexed(part.calls)
		if tx.err != nil {
			return
		}
	}
}

// deriveSession folds a session again. It reads the entries if it is given none.
func (r Reader) deriveSession(ctx context.Context, session string, entries []evidence.Entry) iter.Seq2[derived, error] {
	return func(yield func(derived, error) bool) {
		d := &deriver{yield: yield, eachEntry: func(visit func(evidence.Entry) error) (err error) {
			if entries == nil {
				return r.EachEntry(ctx, session, math.MaxInt64, visit)
			}
			for i := 0; err == nil && i < len(entries); i++ {
				err = visit(entries[i])
			}
			return err
		}}
		var err error
		if session == "" {
			err = d.deriveService()
		} else {
			var room spool.Spool
			defer room.Close()
			err = d.deriveLedger(call.ReplayLong(session, func(seq int64) (evidence.Entry, error) { return r.Entry(ctx, seq) }, &room))
		}
		if !errors.Is(err, errEnough) {
			d.part.last = true
			yield(d.part, err)
		}
	}
}

// deriver hands on a session's rows as each part fills.
type deriver struct {
	eachEntry func(visit func(evidence.Entry) error) error
	yield     func(derived, error) bool
	part      derived
}

var errEnough = errors.New("no more parts are wanted")

func (d *deriver) add(rows []row, err error) error {
	d.part.rows = append(d.part.rows, rows...)
	if err != nil || len(d.part.rows) < partRows {
		return err
	}
	if !d.yield(d.part, nil) {
		return errEnough
	}
	d.part = derived{session: d.part.session}
	return nil
}

// fold applies every entry. l is nil for the service.
func (d *deriver) fold(l *call.Ledger, apply func(evidence.Entry) error) error {
	return d.eachEntry(func(e evidence.Entry) error {
		if err := apply(e); err != nil {
			return err
		}
		return d.add(signatureRows(e, l))
	})
}

func (d *deriver) deriveService() error {
	var state service.State
	if err := d.fold(nil, state.Apply); err != nil {
		return err
	}
	return d.add(serviceRows(&state, 0))
}

func (d *deriver) deriveLedger(l call.LongReplay) error {
	d.part.session = &l.Session
	if err := d.fold(l.Ledger, l.Apply); err != nil {
		return err
	}
	if err := d.add(sessionRows(call.Changes{Session: &l.Session, Threads: l.Threads()})); err != nil {
		return err
	}
	for c := range l.Calls() {
		d.part.calls = append(d.part.calls, c)
		if err := d.add(sessionRows(call.Changes{Calls: []*call.Call{c}})); err != nil {
			return err
		}
	}
	for exceptions := range slices.Chunk(l.Exceptions(), partRows) {
		if err := d.add(sessionRows(call.Changes{Exceptions: exceptions})); err != nil {
			return err
		}
	}
	return l.Err()
}

// replay folds those of a session's entries that come before a Seq.
func (r Reader) replay(ctx context.Context, session string, before int64) (call.Changes, error) {
	ledger := call.Replay(session, func(seq int64) (evidence.Entry, error) { return r.Entry(ctx, seq) })
	if err := r.eachAt(ctx, session, before, ledger.Apply); err != nil {
		return call.Changes{}, err
	}
	return ledger.Flush()
}
