package store

import (
	"context"
	"fmt"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Publish appends a signed checkpoint of the log so far, and returns its entry. It must not leave
// before the transaction has committed.
func (tx *Tx) Publish(p service.Publication) evidence.Entry {
	checkpoint := tx.w.tree.Checkpoint()
	checkpoint.Published = tx.Now()
	signed, err := checkpoint.Sign(tx.w.key.signer)
	tx.fail(err)
	return tx.Entry(tx.Append(Record{Kind: service.KindCheckpoint, Key: p.By, Data: p, Body: signed}))
}

// Key returns the key that signs this transaction's checkpoints, for a text that has to go with one.
func (tx *Tx) Key() (public string, signer note.Signer) { return tx.w.key.public, tx.w.key.signer }

// LastScheduled returns the latest checkpoint that a timer published, or ErrNotFound.
func (r Reader) LastScheduled(ctx context.Context) (evidence.Entry, error) {
	const where = `WHERE session = '' AND kind = $1 AND key = $2 ORDER BY seq DESC LIMIT 1`
	entries, err := r.entries(ctx, where, service.KindCheckpoint, service.Schedule)
	switch {
	case err != nil:
		return evidence.Entry{}, err
	case len(entries) == 0:
		return evidence.Entry{}, ErrNotFound
	}
	return entries[0], nil
}

// SubtreeRoot returns the stored root of a subtree. Only Verify says whether it can be trusted.
func (r Reader) SubtreeRoot(ctx context.Context, s evidence.Subtree) (evidence.Hash, error) {
	var hashes []byte
	if err := one(ctx, r.q, `SELECT hashes FROM entries WHERE seq = $1`, []any{s.End() - 1}, &hashes); err != nil {
		return evidence.Hash{}, fmt.Errorf("entry %d: %w", s.End()-1, err)
	}
	return storedRoot(s.End()-1, hashes, s.Level)
}

// storedRoot picks, from the hashes that were written beside an entry, the root of the subtree of a level that ends with it.
func storedRoot(seq int64, hashes []byte, level int) (evidence.Hash, error) {
	if len(hashes) < (level+1)*tlog.HashSize {
		return evidence.Hash{}, &evidence.BadEntry{Seq: seq, Problem: "has lost some of its hashes"}
	}
	return evidence.Hash(hashes[level*tlog.HashSize:]), nil
}

// Root returns the root that the tree had at a size, from the stored hashes.
func (r Reader) Root(ctx context.Context, size int64) (evidence.Hash, error) {
	var tree evidence.Tree
	for s := range evidence.Subtrees(0, size) {
		root, err := r.SubtreeRoot(ctx, s)
		if err == nil {
			err = tree.Graft(s, root)
		}
		if err != nil {
			return root, err
		}
	}
	return tree.Checkpoint().Root, nil
}

// LastScheduled is Reader.LastScheduled as the transaction sees it. It reports whether there is one.
func (tx *Tx) LastScheduled() (evidence.Entry, bool) {
	e, err := Reader{q: tx.w}.LastScheduled(context.Background())
	return e, tx.found(err)
}

// Checkpoint returns the latest signed checkpoint.
func (r Reader) Checkpoint(ctx context.Context) (signed []byte, err error) {
	err = one(ctx, r.q, `SELECT checkpoint FROM head`, nil, &signed)
	return signed, err
}
