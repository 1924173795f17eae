package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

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

// Verify checks every entry against the signed checkpoint and every passkey signature against its
// key, and derives every index row again and compares. The error is an *evidence.BadEntry or a
// *BadIndex where the damage has a place.
func (s *Store) Verify(ctx context.Context) (Verified, error) { return s.VerifyWith(ctx, nil) }

// VerifyWith is Verify, and tells progress how far it has come unless that is nil.
func (s *Store) VerifyWith(ctx context.Context, progress func(entries, of int64)) (Verified, error) {
	return s.verify(ctx, progress, nil)
}

// verify notes what is wrong with the indexes in found or, if that is nil, fails for it.
func (s *Store) verify(ctx context.Context, progress func(entries, of int64), found *damage) (v Verified, err error) {
	ctx, cancel := context.WithCancel(asLongJob(ctx))
	var textIndex errgroup.Group
	textIndex.Go(func() error { return s.checkTextIndex(ctx) })
	defer func() { _ = textIndex.Wait() }()
	defer cancel()
	err = s.View(ctx, func(r Reader) (err error) {
		v, err = s.verifyHead(ctx, r)
		if err != nil {
			return err
		}
		r.q = &sharedConn{queryer: r.q}
		indexes, err := r.checkIndexes(ctx, s.dialect)
		if err != nil {
			return err
		}
		indexes.found = found
		logErr := r.verifyLog(ctx, &v, func(e evidence.Entry) {
			indexes.take(e)
			if progress != nil && (e.Seq%pageSize == 0 || e.Seq+1 == v.Checkpoint.Size) {
				progress(e.Seq+1, v.Checkpoint.Size)
			}
		})
		v.Rows, err = indexes.done()
		return cmp.Or(logErr, err) // damage to an entry outranks what it does to the indexes
	})
	if err != nil {
		return v, err
	}
	return v, found.inNoSession(textIndex.Wait())
}

// verifyLog checks that the entries are exactly those that v's checkpoint pins, and adds its counts
// to v. It gives each entry that has passed to passed, unless that is nil.
func (r Reader) verifyLog(ctx context.Context, v *Verified, passed func(evidence.Entry)) error {
	verifier := evidence.Verifier{Want: v.Checkpoint}
	var signatures evidence.PasskeyVerifier
	var erasures evidence.ErasureVerifier
	err := r.eachPage(ctx, func(page []storedEntry) error {
		for _, e := range page {
			if err := cmp.Or(verifier.Next(e.Entry, e.hashes), erasures.Next(e.Entry), signatures.Next(e.Entry)); err != nil {
				return err
			}
			if e.Erased() {
				v.Erased++
			}
			if passed != nil {
				passed(e.Entry)
			}
		}
		return nil
	}, "")
	v.Passkeys = signatures.Verified()
	return cmp.Or(err, verifier.Done(), erasures.Done())
}

// verifyHead opens the signed checkpoint. It must be the first thing that a view reads, so that
// the folder's key is no newer than the view.
func (s *Store) verifyHead(ctx context.Context, r Reader) (v Verified, err error) {
	own, err := s.readKey()
	withheld := s.readOnly && errors.Is(err, os.ErrPermission) // whoever checks a copy need not be able to sign
	if err != nil && !errors.Is(err, os.ErrNotExist) && !withheld {
		return v, err
	}
	v, custody, err := r.openHead(ctx)
	if err != nil || own == nil {
		return v, err
	}
	v.KeyFile = s.keyPath()
	if !custody.Has(own.public) {
		return v, fmt.Errorf("the log is not signed by %s, or by a key that follows from it", v.KeyFile)
	}
	return v, nil
}

// openHead opens the signed checkpoint with the key that the log itself names.
func (r Reader) openHead(ctx context.Context) (v Verified, custody *evidence.Custody, err error) {
	var edge, signed []byte
	if err := one(ctx, r.q, `SELECT edge, checkpoint FROM head`, nil, &edge, &signed); err != nil {
		return v, nil, err
	}
	custody, err = r.Custody(ctx)
	if err != nil {
		return v, nil, err
	}
	v.Checkpoint, err = custody.Open(signed)
	if err != nil {
		return Verified{}, nil, fmt.Errorf("the log's head was changed: %w", err)
	}
	if _, err := resumeTree(v.Checkpoint, edge); err != nil {
		return v, nil, err
	}
	v.PublicKey = custody.Key()
	return v, custody, custody.CheckRoots(func(size int64) (evidence.Hash, error) { return r.Root(ctx, size) })
}
