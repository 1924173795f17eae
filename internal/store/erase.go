package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// unerased is the condition for an entry that has its content.
const unerased = `length(salt) > 0`

// Aged is a session whose last entry has its content.
type Aged struct {
	*call.Session
	Last call.Stamp
}

// AgedBefore returns, earliest first, the sessions whose last entries were recorded before a time
// and are not erased. It leaves out the imports that have joined another session.
func (r Reader) AgedBefore(ctx context.Context, cutoff time.Time) ([]Aged, error) {
	return r.aged(ctx, `merged = 0 AND time < $1`, micros(cutoff))
}

// MergedImports returns the imports that have joined another session, and are not erased.
func (r Reader) MergedImports(ctx context.Context) ([]Aged, error) { return r.aged(ctx, `merged = 1`) }

func (r Reader) aged(ctx context.Context, where string, args ...any) (all []Aged, err error) {
	query := `SELECT seq, time, doc FROM sessions CROSS JOIN entries WHERE seq = last AND ` + unerased + ` AND ` + where + ` ORDER BY seq`
	err = each(asLongJob(ctx), r.q, query, args, func(rows *sql.Rows) error {
		var a Aged
		var at int64
		var raw sql.RawBytes
		if err := rows.Scan(&a.Last.Seq, &at, &raw); err != nil {
			return err
		}
		err := json.Unmarshal(raw, &a.Session)
		a.Last.Time = time.UnixMicro(at).UTC()
		all = append(all, a)
		return err
	})
	return all, err
}

// Indexed returns a whole session, but for its threads, as the indexes have it.
func (r Reader) Indexed(ctx context.Context, session string) (whole call.Changes, err error) {
	var errs [3]error
	whole.Session, errs[0] = r.Session(ctx, session)
	whole.Calls, errs[1] = docs[call.Call](ctx, r.q, `SELECT doc FROM calls WHERE session = $1`, session)
	whole.Exceptions, errs[2] = docs[call.Exception](ctx, r.q, `SELECT doc FROM exceptions WHERE session = $1`, session)
	return whole, cmp.Or(errs[:]...)
}

// Folded returns a whole session as its entries have it.
func (r Reader) Folded(ctx context.Context, session string) (call.Changes, error) {
	return r.replay(ctx, session, math.MaxInt64)
}

// LastEntry is a session's last entry, but for those that an erasure has added.
type LastEntry struct {
	Seq    int64
	Erased bool
}

// LastEntries returns that of each session.
func (r Reader) LastEntries(ctx context.Context, sessions []string) (map[string]LastEntry, error) {
	last := map[string]LastEntry{}
	for part := range slices.Chunk(sessions, maxBatch) {
		args := make([]any, len(part))
		for i, session := range part {
			args[i] = session
		}
		query := `SELECT s.session, seq, NOT (` + unerased + `) FROM sessions s CROSS JOIN entries
			WHERE seq = last AND s.session IN (` + placeholders(1, len(part)) + `)`
		err := each(ctx, r.q, query, args, func(rows *sql.Rows) error {
			var session string
			var e LastEntry
			err := rows.Scan(&session, &e.Seq, &e.Erased)
			last[session] = e
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return last, nil
}

// SessionsOn lists the sessions that have a call on a record, however its id is cased.
func (r Reader) SessionsOn(ctx context.Context, system, id string) ([]string, error) {
	return r.sessionsWith(ctx, linked+` AND uncased = $1`, call.RecordKey(system, strings.ToLower(id)))
}

// Erasable describes the entries that an erasure of a session would take.
func (r Reader) Erasable(ctx context.Context, session string) (x evidence.Erasable, err error) {
	const query = `SELECT seq, kind, key FROM entries WHERE session = $1 AND ` + unerased + ` ORDER BY seq`
	err = each(ctx, r.q, query, []any{session}, func(rows *sql.Rows) error {
		e := evidence.Entry{Payload: evidence.Payload{Session: session}}
		err := rows.Scan(&e.Seq, &e.Kind, &e.Key)
		if !call.Kept(e.Kind) {
			x.Add(e)
		}
		return err
	})
	return x, err
}

// Erase replaces the payloads of a session's entries by their digests, and its index rows by what
// stays. whole is what Folded returns, and the signature that mark names must be in the log.
// The old bytes are in the database's files until Scrub.
func (tx *Tx) Erase(listed evidence.Erasable, whole call.Changes, mark evidence.Mark) {
	tx.takeLong()
	ctx, r, session := context.Background(), tx.Reader(), listed.Session
	kept := whole.Session.Keep(mark)
	tx.unindex(whole.Calls)
	delete(tx.w.requests, session)
	var erased evidence.Erasable
	tx.fail(r.eachPage(ctx, func(page []storedEntry) error {
		page = slices.DeleteFunc(slices.Clone(page), func(e storedEntry) bool { return e.Erased() || call.Kept(e.Kind) })
		for _, e := range page {
			readings, err := call.ReadingsIn(e.Entry, kept.Live)
			tx.fail(err)
			kept.Readings = append(kept.Readings, readings...)
			erased.Add(e.Entry)
		}
		for batch := range slices.Chunk(page, tx.w.store.dialect.batch) {
			tx.blank(batch)
		}
		return tx.err
	}, `AND session = $3`, session))
	if erased != listed {
		tx.fail(fmt.Errorf("the session %s has other entries than the erasure lists", session))
	}
	for _, t := range tables {
		tx.exec(`DELETE FROM `+t.name+` WHERE session = $1`, session)
	}
	delete(tx.w.ledgers, session)
	delete(tx.used, session)
	tx.dropQueryCaches()
	tx.putDerived(r.deriveSession(ctx, session, nil))

	tx.Append(Record{Kind: evidence.KindErased, Session: session, Data: kept})
	for _, c := range whole.Calls {
		if c.Seq != 0 && c.Erased == nil {
			tx.Append(Record{Kind: call.KindKeptCall, Session: session, Key: c.ID, Data: c.Keep()})
		}
	}
	byID := func(a, b *call.Exception) int { return cmp.Compare(a.ID, b.ID) }
	for _, x := range slices.SortedFunc(slices.Values(whole.Exceptions), byID) {
		tx.Append(Record{Kind: call.KindKeptException, Session: session, Key: x.ID, Data: x.Keep()})
	}
	unscrubbed.Put(tx, "", tx.w.tree.Size()-1)
}

// blank erases entries. One that was changed is left, as the only sign of what was done to it.
func (tx *Tx) blank(entries []storedEntry) {
	args := []any{[]byte{}}
	var digests, seqs []string
	for _, e := range entries {
		e.Payload = e.Erase()
		if leaf := tlog.RecordHash(e.Leaf()); !bytes.HasPrefix(e.hashes, leaf[:]) {
			tx.fail(&evidence.BadEntry{Seq: e.Seq, Problem: "is not the entry that was written there; run holdpoint verify"})
		}
		args = append(args, e.Seq, e.Body)
		digests = append(digests, fmt.Sprintf(`WHEN $%d THEN $%d`, len(args)-1, len(args)))
		seqs = append(seqs, fmt.Sprint("$", len(args)-1))
	}
	tx.exec(`UPDATE entries SET salt = $1, data = $1, body = CASE seq `+strings.Join(digests, " ")+` ELSE body END
		WHERE seq IN (`+strings.Join(seqs, ", ")+`)`, args...)
}

// eachAt visits a session's entries as they stood at a position. Where they have been erased since,
// it also visits what the erasure kept in their place.
func (r Reader) eachAt(ctx context.Context, session string, position int64, visit func(evidence.Entry) error) error {
	if position == math.MaxInt64 {
		return r.EachEntry(ctx, session, position, visit)
	}
	var needsKept bool
	err := r.EachEntry(ctx, session, position, func(e evidence.Entry) error {
		needsKept = e.Erased() || (needsKept && call.Kept(e.Kind))
		return visit(e)
	})
	if err != nil || !needsKept {
		return err
	}
	return r.EachEntry(ctx, session, math.MaxInt64, func(e evidence.Entry) error {
		if e.Seq < position || !call.Kept(e.Kind) {
			return nil
		}
		return visit(e)
	})
}
