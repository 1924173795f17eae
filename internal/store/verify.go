package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/service"
)

// Verified describes a log that passed Verify.
type Verified struct {
	Checkpoint evidence.Checkpoint
	PublicKey  string
	KeyFile    string // where the key came from; empty if the log's own first entry named it
	Rows       int    // index rows compared
	Passkeys   int    // signatures checked against their signers' own keys
}

// BadIndex is an index row that the log does not support.
type BadIndex struct{ Table, Session, ID, Problem string }

func (e *BadIndex) Error() string {
	row := strings.Trim(fmt.Sprintf("%s/%s", e.Session, e.ID), "/")
	return fmt.Sprintf("the %s index disagrees with the log: the row %q %s; holdpoint reindex rebuilds the indexes", e.Table, row, e.Problem)
}

// Verify checks every entry against the signed checkpoint and every passkey signature against its
// key, then derives every index row again and compares. The error is an *evidence.BadEntry or a *BadIndex where the damage has a place.
func (s *Store) Verify(ctx context.Context) (v Verified, err error) {
	err = s.View(ctx, func(r Reader) error {
		if v, err = s.verifyLog(ctx, r); err != nil {
			return err
		}
		v.Rows, err = r.verifyIndexes(ctx)
		return err
	})
	return v, err
}

func (s *Store) verifyLog(ctx context.Context, r Reader) (v Verified, err error) {
	switch key, err := s.readKey(); {
	case err == nil:
		v.PublicKey, v.KeyFile = key.public, s.keyPath()
	case errors.Is(err, os.ErrNotExist):
		var origin service.State
		if e, err := r.Entry(ctx, 0); err != nil || origin.Apply(e) != nil {
			return v, &evidence.BadEntry{Seq: 0, Problem: "does not name the log's key, and the data folder has none"}
		}
		v.PublicKey = origin.PublicKey
	default:
		return v, err
	}
	signed, err := r.Checkpoint(ctx)
	if err != nil {
		return v, err
	}
	if v.Checkpoint, err = evidence.OpenCheckpoint(signed, v.PublicKey); err != nil {
		return v, err
	}
	var edge []byte
	if err := one(ctx, r.q, `SELECT edge FROM head`, nil, &edge); err != nil {
		return v, err
	}
	if _, err := resume(v.Checkpoint, edge); err != nil {
		return v, err
	}
	verifier := evidence.Verifier{Want: v.Checkpoint}
	var passkeys evidence.PasskeyVerifier
	err = each(ctx, r.q, `SELECT `+entryColumns+`, hashes FROM entries ORDER BY seq`, nil, func(rows *sql.Rows) error {
		var hashes sql.RawBytes
		e, err := scanEntry(rows, &hashes)
		if err != nil {
			return &evidence.BadEntry{Seq: e.Seq, Problem: "cannot be read: " + err.Error()}
		}
		return cmp.Or(verifier.Next(e, hashes), passkeys.Next(e))
	})
	if err != nil {
		return v, err
	}
	v.Passkeys = passkeys.Verified()
	return v, verifier.Done()
}

// derive folds the log again, a session at a time, and hands over each session's rows.
func (r Reader) derive(ctx context.Context, take func(session string, rows []row) error) error {
	sessions, err := column[string](ctx, r.q, `SELECT DISTINCT session FROM entries`)
	if err != nil {
		return err
	}
	for _, session := range sessions {
		rows, err := r.deriveSession(ctx, session)
		if err != nil {
			return err
		}
		if err := take(session, rows); err != nil {
			return err
		}
	}
	return nil
}

func (r Reader) deriveSession(ctx context.Context, session string) ([]row, error) {
	if session == "" {
		var state service.State
		if err := r.eachEntry(ctx, "", math.MaxInt64, state.Apply); err != nil {
			return nil, err
		}
		return serviceRows(&state)
	}
	changes, err := r.replay(ctx, session, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	return sessionRows(changes)
}

// replay folds those of a session's entries that come before a Seq.
func (r Reader) replay(ctx context.Context, session string, before int64) (call.Changes, error) {
	ledger := call.Replay(session, func(seq int64) (evidence.Entry, error) { return r.Entry(ctx, seq) })
	if err := r.eachEntry(ctx, session, before, ledger.Apply); err != nil {
		return call.Changes{}, err
	}
	return ledger.Flush()
}

// eachEntry visits those entries a page at a time, so that visit may read the store.
func (r Reader) eachEntry(ctx context.Context, session string, before int64, visit func(evidence.Entry) error) error {
	const pageSize = 256
	for from, more := int64(0), true; more; {
		entries, err := r.Entries(ctx, session, from, pageSize)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if e.Seq >= before {
				return nil
			}
			if err := visit(e); err != nil {
				return err
			}
			from = e.Seq + 1
		}
		more = len(entries) == pageSize
	}
	return nil
}

func (r Reader) verifyIndexes(ctx context.Context) (compared int, err error) {
	err = r.derive(ctx, func(session string, rows []row) error {
		compared += len(rows)
		for _, t := range tables {
			if err := r.compare(ctx, t, session, rows); err != nil {
				return err
			}
		}
		return nil
	})
	for _, t := range tables {
		if err != nil {
			break
		}
		stray := &BadIndex{Table: t.name, Problem: "belongs to a session that the log does not hold"}
		query := `SELECT session, id FROM ` + t.name + ` t WHERE NOT EXISTS (SELECT 1 FROM entries WHERE session = t.session) LIMIT 1`
		switch err = one(ctx, r.q, query, nil, &stray.Session, &stray.ID); {
		case err == nil:
			err = stray
		case errors.Is(err, ErrNotFound):
			err = nil
		}
	}
	return compared, err
}

// compare checks that a session's rows in t are exactly those of derived.
func (r Reader) compare(ctx context.Context, t *table, session string, derived []row) error {
	want := map[string][]any{}
	for _, row := range derived {
		if row.table == t {
			want[row.values[1].(string)] = row.values
		}
	}
	got, places := make([]any, len(t.columns)), make([]any, len(t.columns))
	for i := range got {
		places[i] = &got[i]
	}
	query := `SELECT ` + strings.Join(t.columns, ", ") + ` FROM ` + t.name + ` WHERE session = $1`
	err := each(ctx, r.q, query, []any{session}, func(rows *sql.Rows) error {
		if err := rows.Scan(places...); err != nil {
			return err
		}
		id := fmt.Sprint(got[1])
		if want[id] == nil {
			return &BadIndex{t.name, session, id, "is not in the log"}
		}
		for i, value := range want[id] {
			if !reflect.DeepEqual(got[i], value) {
				return &BadIndex{t.name, session, id, "has another " + t.columns[i]}
			}
		}
		delete(want, id)
		return nil
	})
	if err == nil && len(want) > 0 {
		return &BadIndex{t.name, session, slices.Min(slices.Collect(maps.Keys(want))), "is missing"}
	}
	return err
}

// Reindex verifies the log and rebuilds every index from it. Other writers wait meanwhile.
func (s *Store) Reindex(ctx context.Context) error {
	return s.Update(func(tx *Tx) error {
		tx.flush()
		// The head is locked, so the pool sees the same log as the transaction.
		if _, err := s.verifyLog(ctx, s.Reader); err != nil {
			return err
		}
		for _, t := range tables {
			tx.exec(`DELETE FROM ` + t.name)
		}
		clear(tx.w.ledgers)
		clear(tx.used)
		tx.w.service = nil
		err := Reader{q: tx.w}.derive(ctx, func(_ string, rows []row) error {
			tx.put(rows, nil)
			return tx.err
		})
		if err != nil {
			return err
		}
		// The entry moves the head, which tells other processes to drop what they remember.
		tx.Append(Record{Kind: service.KindReindex, Data: struct{}{}})
		return nil
	})
}
