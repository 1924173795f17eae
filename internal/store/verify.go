package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"math"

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

// Verify checks every entry against the signed checkpoint and every passkey signature against its
// key, and derives every index row again and compares. The error is an *evidence.BadEntry or a
// *BadIndex where the damage has a place.
func (s *Store) Verify(ctx context.Context) (Verified, error) { return s.VerifyWith(ctx, nil) }

// VerifyWith is Verify, and tells progress how far it has come unless that is nil.
func (s *Store) VerifyWith(ctx context.Context, progress func(entries, of int64)) (v Verified, err error) {
	err = s.View(ctx, func(r Reader) (err error) {
		if v, err = s.verifyHead(ctx, r); err != nil {
			return err
		}
		r.q = &shared{queryer: r.q}
		indexes, err := r.checkIndexes(ctx)
		if err != nil {
			return err
		}
		logErr := r.verifyLog(ctx, &v, func(page []evidence.Entry) {
			if indexes.take(page); progress != nil {
				progress(page[len(page)-1].Seq+1, v.Checkpoint.Size)
			}
		})
		v.Rows, err = indexes.done()
		return cmp.Or(logErr, err) // damage to an entry outranks what it does to the indexes
	})
	return v, err
}

// verifyLog checks that the entries are exactly those that v's checkpoint pins, and adds its counts
// to v. It gives each page of them that has passed to passed, unless that is nil.
func (r Reader) verifyLog(ctx context.Context, v *Verified, passed func([]evidence.Entry)) error {
	verifier := evidence.Verifier{Want: v.Checkpoint}
	var signatures evidence.PasskeyVerifier
	var erasures evidence.ErasureVerifier
	for from := int64(math.MinInt64); ; {
		page, hashes, err := r.logPage(ctx, from)
		for i, e := range page {
			if err := cmp.Or(verifier.Next(e, hashes[i]), erasures.Next(e), signatures.Next(e)); err != nil {
				return err
			}
			if from = e.Seq + 1; e.Erased() {
				v.Erased++
			}
		}
		if v.Passkeys = signatures.Verified(); err != nil || len(page) == 0 {
			return cmp.Or(err, verifier.Done(), erasures.Done())
		}
		if passed != nil {
			passed(page)
		}
	}
}

// logPage reads the entries from a Seq on, and their stored hashes. With an error, it returns those
// that came before it.
func (r Reader) logPage(ctx context.Context, from int64) (page []evidence.Entry, hashes [][]byte, err error) {
	var raw sql.RawBytes
	scan := entryScanner(&raw)
	page, hashes = make([]evidence.Entry, 0, pageSize), make([][]byte, 0, pageSize)
	err = each(ctx, r.q, `SELECT `+entryColumns+`, hashes FROM entries WHERE seq >= $1 ORDER BY seq LIMIT $2`, []any{from, pageSize}, func(rows *sql.Rows) error {
		e, err := scan(rows)
		if err != nil {
			return cmp.Or[error](ctx.Err(), &evidence.BadEntry{Seq: e.Seq, Problem: "cannot be read: " + err.Error()})
		}
		page, hashes = append(page, e), append(hashes, bytes.Clone(raw))
		return nil
	})
	return page, hashes, err
}
