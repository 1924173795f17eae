package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/service"
)

// Source is where Load takes a log from.
type Source struct {
	Fill func(Copier) error
	// Accept sees the log once it has verified, and returns the data of its restore entry. Only the
	// reader's entries can be read.
	Accept func(Reader, Verified, *evidence.Custody) (evidence.Restore, error)

	Loading, Indexing func(entries, of int64)
}

// Load fills a store that has no log from a copy of another, verifies it, builds its indexes and
// appends a restore entry. All of that is one transaction, so until it has succeeded there is no log.
func Load(ctx context.Context, config Config, source Source) (err error) {
	s, unlock, err := connect(config)
	if err != nil {
		return err
	}
	defer unlock()
	w := <-s.writer
	err = w.transact(w.lockNew, func(tx *Tx) error { return (&loader{Tx: tx, ctx: ctx, source: source}).run() })
	if s.writer <- w; err == nil {
		_ = s.alone(s.tidyKeys) // or else the next write puts the key in its place
	}
	return errors.Join(err, s.Close())
}

// loader is the Copier that writes to a new store.
type loader struct {
	*Tx
	ctx    context.Context
	source Source
	key    *signingKey
	size   int64 // that the head pins

	next int64
}

func (l *loader) run() error {
	w, ctx := l.w, l.ctx
	if w.store.dialect == postgres {
		l.exec(`SET LOCAL idle_in_transaction_session_timeout = 0`) // the source may be slow, and nobody waits
	}
	if err := l.source.Fill(l); err != nil {
		return err
	}
	if l.fail(w.insert()); w.store.dialect == postgres {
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
	if l.Append(Record{Kind: service.KindRestore, Data: restore}); l.err != nil {
		return l.err
	}
	// Under this name, a new log that is begun here after a failed commit does not take it for its own.
	return l.key.save(w.store.nextPath(l.key.public))
}

func (l *loader) Head(h Head) error {
	if h.Format != Format {
		return fmt.Errorf("its log has format %d and this build reads format %d; use the release that wrote it, or a later one", h.Format, Format)
	}
	s := l.w.store
	key, err := s.readKey()
	switch missing := errors.Is(err, os.ErrNotExist); {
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
	if l.w.tree, err = resume(checkpoint, h.Edge); err != nil {
		return err
	}
	l.key, l.size = key, checkpoint.Size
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
	return cmp.Or(l.w.add(e, bytes.Clone(hashes)), l.ctx.Err())
}

func (l *loader) Note(kind, id string, value []byte) error {
	l.exec(`INSERT INTO notes VALUES ($1, $2, $3)`, kind, id, value)
	return l.err
}
