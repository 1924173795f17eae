package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint/evidence"
)

// Verified describes a log that passed Verify.
type Verified struct {
	Checkpoint evidence.Checkpoint
	PublicKey  string
	KeyFile    string // where the key came from; empty if the log's own first entry named it
	Rows       int    // index rows compared
	Passkeys   int    // signatures checked against their signers' own keys
	Erased     int    // entries whose content a signed erasure took
}

// BadIndex is an index row that the log does not support.
type BadIndex struct{ Table, Session, ID, Problem string }

func (e *BadIndex) Error() string {
	row := strings.Trim(fmt.Sprintf("%s/%s", e.Session, e.ID), "/")
	return fmt.Sprintf("the %s index disagrees with the log: the row %q %s; holdpoint reindex rebuilds the indexes", e.Table, row, e.Problem)
}

// Verify checks every entry against the signed checkpoint and every passkey signature against its
// key, and derives every index row again and compares. The error is an *evidence.BadEntry or a
// *BadIndex where the damage has a place.
func (s *Store) Verify(ctx context.Context) (Verified, error) { return s.VerifyWith(ctx, nil) }

// VerifyWith is Verify, and tells progress how far it has come unless that is nil.
func (s *Store) VerifyWith(ctx context.Context, progress func(entries, of int64)) (Verified, error) {
	for {
		v, err := s.verify(ctx, progress)
		if !errors.As(err, new(*evidence.BadEntry)) {
			return v, err
		}
		// An erasure since the checkpoint leaves entries under it that nothing under it covers.
		latest, failed := s.entries(ctx, `WHERE seq >= $1 AND kind = $2 LIMIT 1`, v.Checkpoint.Size, evidence.KindErased)
		if head, _ := s.verifyHead(ctx, s.Reader); failed != nil || len(latest) == 0 || head.Checkpoint.Size <= latest[0].Seq {
			return v, err
		}
	}
}

func (s *Store) verify(ctx context.Context, progress func(entries, of int64)) (v Verified, err error) {
	err = s.View(ctx, func(r Reader) (err error) {
		if v, err = s.verifyHead(ctx, r); err != nil {
			return err
		}
		beyond, err := r.entries(ctx, `WHERE seq >= $1 ORDER BY seq LIMIT 1`, v.Checkpoint.Size)
		if err != nil {
			return err
		}
		// The entries under the checkpoint keep their leaves, so they need not be read in this view.
		// Damage to them outranks what it does to the indexes.
		var indexErr error
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			v.Passkeys, v.Erased, err = s.verifyLog(ctx, v.Checkpoint, beyond)
			return err
		})
		group.Go(func() error {
			v.Rows, indexErr = r.verifyIndexes(ctx, v.Checkpoint.Size, progress)
			return nil
		})
		err = group.Wait()
		return cmp.Or(err, indexErr)
	})
	return v, err
}

// verifyLog checks the entries under a checkpoint, given any that stood beyond it at the time.
func (r Reader) verifyLog(ctx context.Context, want evidence.Checkpoint, beyond []evidence.Entry) (passkeys, erased int, err error) {
	verifier := evidence.Verifier{Want: want}
	var signatures evidence.PasskeyVerifier
	var erasures evidence.ErasureVerifier
	err = each(ctx, r.q, `SELECT `+entryColumns+`, hashes FROM entries WHERE seq < $1 ORDER BY seq`, []any{want.Size}, func(rows *sql.Rows) error {
		var e evidence.Entry
		var at int64
		var salt, data, body, hashes sql.RawBytes // nothing keeps them
		if err := rows.Scan(&e.Seq, &at, &e.Kind, &e.Session, &e.Key, &salt, &data, &body, &hashes); err != nil {
			return &evidence.BadEntry{Seq: e.Seq, Problem: "cannot be read: " + err.Error()}
		}
		e.Time, e.Salt, e.Data, e.Body = time.UnixMicro(at), salt, data, body
		if e.Erased() {
			erased++
		}
		return cmp.Or(verifier.Next(e, hashes), erasures.Next(e), signatures.Next(e))
	})
	if err == nil && len(beyond) > 0 {
		err = verifier.Next(beyond[0], nil)
	}
	if err != nil {
		return 0, 0, err
	}
	return signatures.Verified(), erased, cmp.Or(verifier.Done(), erasures.Done())
}

// verifyIndexes folds sessions on several cores, which take turns at the reader's one connection.
func (r Reader) verifyIndexes(ctx context.Context, size int64, progress func(entries, of int64)) (compared int, err error) {
	sessions, err := r.sessionIDs(ctx)
	if err != nil {
		return 0, err
	}
	r.q, r.folded = &shared{queryer: r.q}, new(atomic.Int64)
	var mu sync.Mutex
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0)+1, 4))
	for _, session := range sessions {
		if working.Err() != nil {
			break
		}
		group.Go(func() error {
			rows, err := r.deriveSession(ctx, session)
			for i := 0; err == nil && i < len(tables); i++ {
				err = r.compare(ctx, tables[i], session, rows)
			}
			mu.Lock()
			defer mu.Unlock()
			if compared += len(rows); progress != nil {
				progress(r.folded.Load(), size)
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return 0, err
	}
	for _, t := range tables {
		stray := &BadIndex{Table: t.name, Problem: "belongs to a session that the log does not hold"}
		query := `SELECT session, (SELECT min(id) FROM ` + t.name + ` WHERE session = t.session) FROM (SELECT DISTINCT session FROM ` + t.name + `) t
			WHERE NOT EXISTS (SELECT 1 FROM entries WHERE session = t.session) LIMIT 1`
		if err := one(ctx, r.q, query, nil, &stray.Session, &stray.ID); !errors.Is(err, ErrNotFound) {
			return 0, cmp.Or[error](err, stray)
		}
	}
	return compared, nil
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
