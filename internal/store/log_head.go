package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// lock is lockLog for a write that keeps the indexes up, which must be those of this build.
func (w *writer) lock() error {
	if err := w.lockLog(); err != nil {
		return err
	}
	if w.revisionChecked { // whoever rebuilds the indexes moves the head
		return nil
	}
	var found int
	if err := one(context.Background(), w, `SELECT indexes FROM revision`, nil, &found); err != nil {
		return err
	}
	if found != revision {
		return otherRevision(found)
	}
	w.revisionChecked = true
	return nil
}

// lockLog reads the head. A head that we did not write must carry our key's signature, or we would
// be signing whatever was put there.
func (w *writer) lockLog() error {
	ctx, r := context.Background(), Reader{q: w}
	var edge, signed []byte
	if err := one(ctx, w, w.store.dialect.lockHead, nil, &edge, &signed); err != nil {
		return fmt.Errorf("reading the log's head: %w", err)
	}
	if w.checkpoint != nil && bytes.Equal(signed, w.checkpoint) {
		return nil
	}
	key, path, err := w.store.keyInForce(ctx, r)
	if err != nil {
		return err
	}
	checkpoint, err := evidence.OpenCheckpoint(signed, key.public)
	if err != nil {
		return fmt.Errorf("%s is not this store's key, or the log's head was changed: %w", path, err)
	}
	if err := w.checkMarks(key); err != nil {
		return err
	}
	if w.key != nil && w.key.public != key.public { // a restore changes the key, and may have lost entries that the caches have
		w.dropCaches()
	}
	w.key = key
	if path != w.store.keyPath() {
		_ = Rename(path, w.store.keyPath()) // in a folder that takes no changes, it serves where it is
	}
	moved, err := r.Moved(ctx)
	if err != nil {
		return err
	}
	if moved {
		return ErrMoved
	}
	if err := w.catchUp(); err != nil {
		return err
	}
	w.tree, err = resumeTree(checkpoint, edge)
	if err != nil {
		return err
	}
	if leaf, err := r.SubtreeRoot(ctx, evidence.Subtree{First: checkpoint.Size - 1}); err == nil {
		w.committed = mark{key.signer.Name(), checkpoint.Size, leaf}
	}
	w.checkpoint, w.revisionChecked = signed, false
	return nil
}

// maxCatchUp is the number of entries past which it is quicker to start afresh than to catch up.
const maxCatchUp = 10_000

// catchUp takes in what other processes have appended after w.tree. It drops the ledgers of the
// sessions that they wrote to, and reads what they changed of the service's state.
func (w *writer) catchUp() error {
	if w.tree == nil || w.service == nil {
		w.dropCaches()
		return nil
	}
	ctx, known := context.Background(), w.tree.Size()
	written, err := column[string](ctx, w, `SELECT session FROM entries WHERE seq >= $1 ORDER BY seq LIMIT $2`, known, maxCatchUp)
	if err != nil {
		return err
	}
	if slices.Contains(written, "") {
		w.service, err = readService(ctx, w, w.service)
		if err != nil {
			return err
		}
	}
	if len(written) == maxCatchUp || w.service.Reindexed >= known {
		w.dropCaches()
	}
	for _, session := range written {
		delete(w.ledgers, session)
	}
	return nil
}

// dropCaches makes the writer read the service's state and each ledger from the indexes again.
func (w *writer) dropCaches() { w.service, w.ledgers = nil, map[string]*call.Ledger{} }

// checkMarks fails if the log lacks something that this process, or another in its folder, has seen committed.
func (w *writer) checkMarks(key *signingKey) error {
	ctx, r := context.Background(), Reader{q: w}
	l, err := readLabel(w.store.config.Dir)
	if err != nil {
		return err
	}
	if err := l.checkMark(ctx, r, key); err != nil {
		return err
	}
	return w.committed.check(ctx, r, key)
}

func resumeTree(checkpoint evidence.Checkpoint, edge []byte) (*evidence.Tree, error) {
	tree, err := evidence.ResumeTree(checkpoint.Size, edge)
	if err != nil || tree.Checkpoint() != checkpoint {
		return nil, errors.New("the log's head was changed: it does not match its signed checkpoint")
	}
	return tree, nil
}

// ErrNotEmpty means that there is a log where a new one was to begin.
var ErrNotEmpty = errors.New("the store already has a log")

// lockNew is lock for a database that has no log. It makes the schema.
func (w *writer) lockNew() error {
	if err := w.exec(w.store.dialect.lockNew); err != nil {
		return err
	}
	hasLog, err := w.store.hasTable(context.Background(), w, "head")
	if err != nil {
		return err
	}
	if hasLog {
		return ErrNotEmpty
	}
	if err := w.script(w.store.dialect.schema); err != nil {
		return err
	}
	w.tree, w.service, w.ledgers = &evidence.Tree{}, &service.State{}, map[string]*call.Ledger{}
	return w.exec(`INSERT INTO head VALUES ($1, $2, $2)`, Format, []byte{})
}
