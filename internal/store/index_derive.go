package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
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

// derived is what follows from a session's entries.
type derived struct {
	call.Changes // zero for the service
	rows         []row
}

func (tx *Tx) putDerived(d derived, err error) {
	tx.put(d.rows, err)
	tx.listUnindexed(d.Calls)
}

// deriveSession folds a session again. It reads the entries if it is given none.
func (r Reader) deriveSession(ctx context.Context, session string, entries []evidence.Entry) (d derived, _ error) {
	fold := func(l *call.Ledger, take func(evidence.Entry) error) (err error) {
		apply := func(e evidence.Entry) error {
			if err := take(e); err != nil {
				return err
			}
			rows, err := signatureRows(e, l)
			d.rows = append(d.rows, rows...)
			return err
		}
		if entries == nil {
			return r.EachEntry(ctx, session, math.MaxInt64, apply)
		}
		for i := 0; err == nil && i < len(entries); i++ {
			err = apply(entries[i])
		}
		return err
	}
	if session == "" {
		var state service.State
		if err := fold(nil, state.Apply); err != nil {
			return d, err
		}
		rows, err := serviceRows(&state, 0)
		return derived{rows: append(rows, d.rows...)}, err
	}
	ledger := r.newLedger(ctx, session)
	if err := fold(ledger, ledger.Apply); err != nil {
		return d, err
	}
	changes, err := ledger.Flush()
	if err != nil {
		return d, err
	}
	rows, err := sessionRows(changes)
	return derived{changes, append(rows, d.rows...)}, err
}

func (r Reader) newLedger(ctx context.Context, session string) *call.Ledger {
	return call.Replay(session, func(seq int64) (evidence.Entry, error) { return r.Entry(ctx, seq) })
}

// replay folds those of a session's entries that come before a Seq.
func (r Reader) replay(ctx context.Context, session string, before int64) (call.Changes, error) {
	ledger := r.newLedger(ctx, session)
	if err := r.eachAt(ctx, session, before, ledger.Apply); err != nil {
		return call.Changes{}, err
	}
	return ledger.Flush()
}
