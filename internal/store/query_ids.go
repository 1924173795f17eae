package store

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"unicode"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// WholeID is a whole id, and the session that it belongs to.
type WholeID struct {
	ID      string `json:"id"`
	Session string `json:"session_id"`
}

// CallIDs returns, in order, the ids of the first calls that begin with prefix. An id comes once for each
// session that has it. An empty session stands for all.
func (r Reader) CallIDs(ctx context.Context, session, prefix string, limit int) ([]WholeID, error) {
	if session != "" {
		return r.idsFrom(ctx, `SELECT session, id FROM calls WHERE id >= $1 AND id < $2 AND session = $3 AND cell <> '' ORDER BY id`,
			prefix, limit, session)
	}
	few, err := r.fewCallsInReach(ctx)
	if err != nil {
		return nil, err
	}
	if few != "" {
		const theirs = `SELECT session, id FROM calls WHERE id >= $1 AND id < $2 AND cell <> '' AND `
		return r.idsFrom(Unlimited(ctx), theirs+few+` ORDER BY id, session`, prefix, limit)
	}
	// The calls have no index by id alone, and their events do.
	return r.idsFrom(ctx, `SELECT DISTINCT session, key FROM entries e WHERE kind = 'event' AND key >= $1 AND key < $2
		AND EXISTS (SELECT 1 FROM calls c WHERE c.session = e.session AND c.id = e.key AND c.cell <> '')
		ORDER BY key, session`, prefix, limit)
}

// fewCalls is up to how many calls are quicker to read than to find among the events of other workflows.
const fewCalls = 2000

// fewCallsInReach returns the condition for all of a limited reader's calls, if those are few. Otherwise it is empty.
func (r Reader) fewCallsInReach(ctx context.Context) (string, error) {
	reach := ReachOf(ctx)
	if reach.Everything {
		return "", nil
	}
	keys, err := r.dimensionKeys(Unlimited(ctx), func(d call.ReportDimensions) bool { return reach.Has(d.Workflow) })
	if err != nil {
		return "", err
	}
	var calls int
	counting := fmt.Sprintf(`SELECT count(*) FROM (SELECT 1 FROM calls WHERE %s LIMIT %d) AS few`, inCells(keys), fewCalls+1)
	err = one(Unlimited(ctx), r.q, counting, nil, &calls)
	if err != nil || calls > fewCalls {
		return "", err
	}
	return inCells(keys), nil
}

// SessionIDs is CallIDs for sessions.
func (r Reader) SessionIDs(ctx context.Context, prefix string, limit int) ([]WholeID, error) {
	return r.idsFrom(ctx, `SELECT session, session AS id FROM sessions WHERE session >= $1 AND session < $2 ORDER BY 1`, prefix, limit)
}

// ExceptionIDs is CallIDs for exceptions.
func (r Reader) ExceptionIDs(ctx context.Context, prefix string, limit int) ([]WholeID, error) {
	return r.idsFrom(ctx, `SELECT session, id FROM exceptions WHERE id >= $1 AND id < $2 AND `+unmerged+` ORDER BY id`, prefix, limit)
}

// idsFrom runs a query whose first two arguments bound the ids. Both databases order text by its bytes.
func (r Reader) idsFrom(ctx context.Context, query, prefix string, limit int, more ...any) (found []WholeID, err error) {
	args := append([]any{prefix, prefix + string(unicode.MaxRune)}, more...)
	err = each(ctx, r.q, query+` LIMIT `+strconv.Itoa(limit), args, func(rows *sql.Rows) error {
		var m WholeID
		err := rows.Scan(&m.Session, &m.ID)
		found = append(found, m)
		return err
	})
	return found, err
}
