package store

import (
	"context"
	"database/sql"
	"errors"

	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
)

// Copier takes all that a store holds but its indexes: the head, the entries in order, and then the
// notes. The bytes that it is given are valid only until it returns.
type Copier interface {
	Head(Head) error
	Entry(e evidence.Entry, hashes []byte) error
	Note(kind, id string, value []byte) error
}

// Head is the end of a log, with the key that signs it.
type Head struct {
	Format           int
	Edge, Checkpoint []byte
	PublicKey        string
	KeyFile          []byte // the content of signing.key; it may be left out on the way to Load
}

// Copied describes what Copy handed out.
type Copied struct {
	Verified
	Moved  bool
	Signer note.Signer // of the head
}

// Copy hands the store, as it is at one moment, to a Copier. Writers do not wait for it. It fails
// for a log that does not verify, which Load would refuse.
func (s *Store) Copy(ctx context.Context, to Copier, progress func(entries, of int64)) (c Copied, err error) {
	ctx = asLongJob(ctx)
	copyView := func(r Reader) (err error) {
		c.Verified, _, err = r.openHead(ctx)
		if err != nil {
			return err
		}
		key, _, err := s.keyInForce(ctx, r)
		if err != nil {
			return err
		}
		head := Head{PublicKey: key.public, KeyFile: key.text()}
		if err := one(ctx, r.q, `SELECT format, edge, checkpoint FROM head`, nil, &head.Format, &head.Edge, &head.Checkpoint); err != nil {
			return err
		}
		if err := to.Head(head); err != nil {
			return err
		}
		if err := r.copyRows(ctx, to, func(seq int64) { progress(seq+1, c.Checkpoint.Size) }); err != nil {
			return err
		}
		if err := r.verifyLog(ctx, &c.Verified, nil); err != nil {
			return err
		}
		c.Signer = key.signer
		c.Moved, err = r.Moved(ctx)
		return err
	}
	err = s.View(ctx, copyView)
	if errors.Is(err, errOtherKey) { // it may have been rotated since the view began
		err = s.View(ctx, copyView)
	}
	return c, err
}

func (r Reader) copyRows(ctx context.Context, to Copier, copied func(seq int64)) error {
	var hashes sql.RawBytes
	scan := entryScanner(&hashes)
	err := each(ctx, r.q, `SELECT `+entryColumns+`, hashes FROM entries ORDER BY seq`, nil, func(rows *sql.Rows) error {
		e, err := scan(rows)
		if err != nil {
			return err
		}
		copied(e.Seq)
		return to.Entry(e, hashes)
	})
	if err != nil {
		return err
	}
	return each(ctx, r.q, `SELECT kind, id, value FROM notes ORDER BY kind, id`, nil, func(rows *sql.Rows) error {
		var kind, id string
		var value sql.RawBytes
		if err := rows.Scan(&kind, &id, &value); err != nil {
			return err
		}
		return to.Note(kind, id, value)
	})
}
