package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Source is where Load takes a log from.
type Source struct {
	Fill func(Copier) error
	// Accept sees the log once it has verified, and returns the data of its restore entry. Only the
	// reader's entries can be read.
	Accept func(Reader, Verified, *evidence.Custody) (evidence.Restore, error)

	Move bool // the log was closed for this copy, and goes on under its key

	Loading, Indexing func(entries, of int64)
}

// Load fills a store that has no log from a copy of another, verifies it, builds its indexes and
// appends a restore entry. Unless it is a move, it then hands the log over to a new key with a new
// origin, since the old key may have signed entries that are lost. All of that is one transaction,
// so until it has succeeded there is no log.
func Load(ctx context.Context, config Config, source Source) (err error) {
	unlock, err := lockFolder(config.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	f, err := readFolder(config.Dir)
	if err != nil {
		return err
	}
	s, err := connect(ctx, config, false)
	if err != nil {
		return err
	}
	defer s.GiveUpAfter(ctx)()
	l := &loader{ctx: ctx, source: source, folder: f}
	w := <-s.writer
	err = w.transact(w.lockNew, l.run)
	s.writer <- w
	if err == nil {
		_ = s.updateAlone(s.deletePreparedKeys) // or else the next write puts the key in its place
	}
	err = errors.Join(err, s.Close())
	leftEmptyFile := config.Database == "" && !f.hasDatabase && !l.ready
	if leftEmptyFile {
		err = errors.Join(err, os.Remove(filepath.Join(config.Dir, databaseFile)))
	}
	return err
}

// loader is the Copier that writes to a new store.
type loader struct {
	*Tx
	ctx    context.Context
	source Source
	folder folder // before the load
	key    *signingKey
	size   int64 // that the head pins

	next  int64
	ready bool // to commit
}

func (l *loader) run(tx *Tx) error {
	l.Tx = tx
	w, ctx := l.w, l.ctx
	l.takeLong()
	if w.store.dialect == postgres {
		l.exec(`SET LOCAL idle_in_transaction_session_timeout = 0`) // the source may be slow, and nobody waits
	}
	if err := l.source.Fill(l); err != nil {
		return err
	}
	l.fail(w.insertBatch())
	if w.store.dialect == postgres {
		l.exec(`ANALYZE entries`)
	}
	if l.err != nil {
		return l.err
	}
	r := Reader{q: w}
	v, custody, err := r.openHead(ctx)
	if err == nil {
		err = r.verifyLog(ctx, &v, nil)
	}
	if err == nil && v.PublicKey != l.key.public {
		err = fmt.Errorf("it goes on under the key %s, and came with another", v.PublicKey)
	}
	if err != nil {
		return fmt.Errorf("its log does not verify: %w", err)
	}
	restore, err := l.source.Accept(r, v, custody)
	if err != nil {
		return err
	}
	l.rebuild(ctx, func(entries int64) { l.source.Indexing(entries, l.size) })
	l.source.Indexing(l.size, l.size)
	w.key, w.service = l.key, nil
	l.Append(Record{Kind: service.KindRestore, Data: restore})
	if l.err != nil {
		return l.err
	}
	if err := l.saveKeys(); err != nil {
		return err
	}
	l.ready = true
	return nil
}

// saveKeys puts the key that the log goes on under where it waits for the commit.
func (l *loader) saveKeys() error {
	s := l.w.store
	if l.source.Move {
		return l.key.save(s.nextPath(l.key.public))
	}
	if l.folder.hasKey { // backups without a key need it
		if err := l.key.save(s.retiredPath(l.key)); err != nil {
			return err
		}
	}
	next, err := newKey(evidence.GenerateOffshoot(l.key.public))
	if err == nil {
		_, err = l.handOver(next, "The log was restored from a backup.")
	}
	return err
}

// checkFolder refuses the folder of a store that may still be there, and need its key.
func (l *loader) checkFolder() error {
	f := l.folder
	strayDatabase := f.hasDatabase && l.w.store.dialect == postgres
	usedUnlabelled := f.hasKey && (exists(filepath.Join(f.dir, unlabelledLockFile)) || strayDatabase)
	switch {
	case f.label == nil && (!usedUnlabelled || l.source.Move):
		return nil
	case f.label == nil:
		return fmt.Errorf("%s belongs to a store, which may still need its key; name a new data folder", f.dir)
	case f.label.Place == l.w.store.place: // where there is no log now
		return nil
	case l.source.Move && f.label.Origin == l.key.signer.Name() && f.label.Entries <= l.size: // it is the closed store's
		return nil
	}
	return fmt.Errorf("%s belongs to a store in %s; name a new data folder", f.dir, f.label.Place)
}

func (l *loader) Head(h Head) error {
	if h.Format != Format {
		return fmt.Errorf("its log has format %d and this build reads format %d; use the release that wrote it, or a later one",
			h.Format, Format)
	}
	s := l.w.store
	key, err := s.readKey()
	missing := errors.Is(err, os.ErrNotExist)
	switch {
	case missing && len(h.KeyFile) == 0:
		return fmt.Errorf("it was taken without the signing key, so put the file that has %s at %s", h.PublicKey, s.keyPath())
	case missing:
		key, err = parseKey("the key in it", h.KeyFile)
	case err == nil && key.public != h.PublicKey:
		err = fmt.Errorf("%s is another key than its own, and is not replaced; name a new data folder", s.keyPath())
	}
	if err != nil {
		return err
	}
	checkpoint, err := evidence.OpenCheckpoint(h.Checkpoint, key.public)
	if err != nil {
		return err
	}
	l.w.tree, err = resumeTree(checkpoint, h.Edge)
	if err != nil {
		return err
	}
	l.key, l.size = key, checkpoint.Size
	if err := l.checkFolder(); err != nil {
		return err
	}
	l.exec(`UPDATE head SET edge = $1, checkpoint = $2`, h.Edge, h.Checkpoint)
	return l.err
}

func (l *loader) Entry(e evidence.Entry, hashes []byte) error {
	if e.Seq != l.next {
		return &evidence.BadEntry{Seq: l.next, Problem: "is missing, or out of its place"}
	}
	l.next++
	e.Salt, e.Data, e.Body = bytes.Clone(e.Salt), bytes.Clone(e.Data), bytes.Clone(e.Body)
	l.source.Loading(l.next, l.size)
	return cmp.Or(l.w.addEntry(e, bytes.Clone(hashes)), l.ctx.Err())
}

func (l *loader) Note(kind, id string, value []byte) error {
	l.exec(`INSERT INTO notes VALUES ($1, $2, $3)`, kind, id, value)
	return l.err
}
