package store

import (
	"context"
	"database/sql"
	"strconv"
	"unicode"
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
	// The calls have no index by id alone, and their events do.
	return r.idsFrom(ctx, `SELECT DISTINCT session, key FROM entries e WHERE kind = 'event' AND key >= $1 AND key < $2
		AND EXISTS (SELECT 1 FROM calls c WHERE c.session = e.session AND c.id = e.key AND c.cell <> '')
		ORDER BY key, session`, prefix, limit)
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
