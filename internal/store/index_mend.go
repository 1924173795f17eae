package store

import (
	"context"
	"database/sql"
	"slices"
	"sync"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Reindex verifies the log, derives every index row from it again, and mends what differs. It finds
// the damage as a reader and mends it in steps, so it leaves no row worse than it was, wherever it ends.
func (s *Store) Reindex(ctx context.Context) error { return s.ReindexWith(ctx, nil) }

// ReindexWith is Reindex, and tells progress how far it has read unless that is nil.
func (s *Store) ReindexWith(ctx context.Context, progress func(entries, of int64)) error {
	if err := s.mendTrees(ctx); err != nil {
		return err
	}
	found := &damage{}
	if _, err := s.verify(ctx, progress, found); err != nil {
		return err
	}
	slices.Sort(found.sessions) // the service comes first, since no entry can be appended without it
	var mended []mendedSession
	for _, session := range found.sessions {
		m, err := s.mendSession(ctx, session)
		if err != nil {
			return err
		}
		mended = append(mended, m)
	}
	if err := s.announceMending(ctx, mended); err != nil {
		return err
	}
	if len(found.sessions) == 0 && !found.elsewhere {
		return nil
	}
	for _, t := range tables {
		if err := s.removeStrayRows(ctx, t); err != nil {
			return err
		}
	}
	return s.mendSearch(ctx)
}

// mendTrees has SQLite rebuild its own indexes on a table of ours, if they disagree with it. Writers wait for that.
func (s *Store) mendTrees(ctx context.Context) error {
	if s.dialect != sqlite {
		return nil
	}
	for _, t := range tables {
		var finding string
		err := one(asLongJob(ctx), s.db, `SELECT * FROM pragma_integrity_check('`+t.name+`') LIMIT 1`, nil, &finding)
		if err == nil && finding != "ok" {
			err = s.Update(func(tx *Tx) error { return tx.w.exec(`REINDEX ` + t.name) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// damage is where the indexes disagree with the log.
type damage struct {
	mu        sync.Mutex
	sessions  []string
	elsewhere bool // in rows that are of none of the log's sessions, or inside the text index
}

// inSession takes note of a failure to match a session's rows. A nil damage, which is verify's, returns it.
func (d *damage) inSession(session string, err error) error {
	if d == nil || err == nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sessions = append(d.sessions, session)
	return nil
}

// inNoSession is inSession for the checks that follow those of the sessions.
func (d *damage) inNoSession(err error) error {
	if d == nil {
		return err
	}
	d.elsewhere = d.elsewhere || err != nil
	return nil
}

// mendedSession says up to which of its entries a session's rows were mended.
type mendedSession struct {
	session string
	last    int64
}

// hasMoved reports whether the session has had entries since. Whoever wrote them went by rows that may have been damaged.
func (tx *Tx) hasMoved(m mendedSession) bool {
	last, err := Reader{q: tx.w}.lastEntry(context.Background(), m.session)
	tx.fail(err)
	return last != m.last
}

func (r Reader) lastEntry(ctx context.Context, session string) (seq int64, err error) {
	err = one(ctx, r.q, `SELECT seq FROM entries WHERE session <= $1 ORDER BY session DESC, seq DESC LIMIT 1`, []any{session}, &seq)
	return seq, err
}

// repair is one short write.
type repair func(*Tx)

// repairs returns what gives a session the rows that follow from its entries.
func (r Reader) repairs(ctx context.Context, session string) (all []repair, _ error) {
	type key struct {
		table *table
		id    any
	}
	wanted := map[key]bool{}
	var listings []repair // come last, since a call's terms are taken from its row and its session's
	for part, err := range r.deriveSession(ctx, session, nil) {
		if err != nil {
			return nil, err
		}
		for _, row := range part.rows {
			wanted[key{row.table, row.values[1]}] = true
			all = append(all, func(tx *Tx) { tx.exec(row.table.upsert, row.values...) })
		}
		listings = append(listings, func(tx *Tx) { tx.listUnindexed(part.calls) })
	}
	for _, t := range tables {
		ids, err := column[any](ctx, r.q, `SELECT id FROM `+t.name+` WHERE session = $1`, session)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if _, isText := id.(string); !isText || !wanted[key{t, id}] {
				all = append(all, func(tx *Tx) { tx.exec(`DELETE FROM `+t.name+` WHERE session = $1 AND id = $2`, session, verbatim(id)) })
			}
		}
	}
	return append(all, listings...), nil
}

// verbatim keeps a damaged value as it was read, where storable would clean it.
func verbatim(value any) any { return sql.Null[any]{V: value, Valid: true} }

// mendSession derives a session's rows as a reader, and writes them for as long as it has no new entry.
func (s *Store) mendSession(ctx context.Context, session string) (m mendedSession, err error) {
	var repairs []repair
	m.session = session
	err = s.View(ctx, func(r Reader) (err error) {
		m.last, err = r.lastEntry(ctx, session)
		if err == nil {
			repairs, err = r.repairs(ctx, session)
		}
		return err
	})
	if err != nil {
		return m, err
	}
	return m, s.InSteps(ctx, func(tx *Tx) (more bool, err error) {
		if tx.hasMoved(m) {
			return false, nil
		}
		for ; len(repairs) > 0 && !tx.Spent(); repairs = repairs[1:] {
			repairs[0](tx)
		}
		return len(repairs) > 0, nil
	})
}

// announceMending appends the entry that tells every process to drop what it remembers of the indexes. Until
// then one may write damage back, so a session that has moved is mended again, in a step that has such an entry.
func (s *Store) announceMending(ctx context.Context, mended []mendedSession) error {
	return s.InSteps(ctx, func(tx *Tx) (more bool, _ error) {
		for ; len(mended) > 0 && !tx.Spent(); mended = mended[1:] {
			if tx.hasMoved(mended[0]) {
				tx.mendAtOnce(mended[0].session)
			}
		}
		tx.w.dropCaches()
		tx.Append(Record{Kind: service.KindReindex, Data: struct{}{}})
		return len(mended) > 0, nil
	})
}

func (tx *Tx) mendAtOnce(session string) {
	repairs, err := Reader{q: tx.w}.repairs(context.Background(), session)
	tx.fail(err)
	for _, mend := range repairs {
		mend(tx)
	}
}

// removeStrayRows deletes the rows of sessions that the log does not hold.
func (s *Store) removeStrayRows(ctx context.Context, t *table) error {
	strays, err := column[any](asLongJob(ctx), s.db,
		everySession(t.name)+` SELECT session FROM every s WHERE NOT EXISTS (SELECT 1 FROM entries WHERE session = s.session)`)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, session := range strays {
		ids, err := column[any](ctx, s.db, `SELECT id FROM `+t.name+` WHERE session = $1`, verbatim(session))
		if err != nil {
			return err
		}
		for _, id := range ids {
			rows = append(rows, []any{verbatim(session), verbatim(id)})
		}
	}
	return EachInSteps(ctx, s, rows, func(tx *Tx, key []any) error {
		const ifStillStray = ` AND NOT EXISTS (SELECT 1 FROM entries WHERE session = $1)`
		tx.exec(`DELETE FROM `+t.name+` WHERE session = $1 AND id = $2`+ifStillStray, key...)
		return nil
	})
}
