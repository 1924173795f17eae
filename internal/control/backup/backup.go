// Package backup writes a store to one file while it is in use, and restores it from there into
// either database. docs/reference/backup.md has the format.
package backup

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/store"
)

// keptNotes are the kinds of note that a backup keeps, beside identity's. Any other belongs to the
// processes of its time, as read cursors and requests between replicas do.
var keptNotes = []string{
	"nonce",                          // keeps a statement from being signed twice
	"assignment", "erasure", "round", // work that an entry has begun, and that is not finished
	"pulse",                                            // tells the next start since when nothing is on record
	"url",                                              // begins the links that user reset prints
	"zone",                                             // in which a person has chosen to read times
	"notice-cursor", "notice-outbox", "notice-trouble", // so that no notice is dropped
}

func keepsNote(kind string, value []byte) bool {
	family, _, _ := strings.Cut(kind, "/")
	return slices.Contains(keptNotes, family) || identity.Lasts(kind, value)
}

// Options vary a backup.
type Options struct {
	WithoutKey bool
	Progress   func(entries, of int64) // may be nil
}

// Write backs up the store as it is at one moment.
func Write(ctx context.Context, s *store.Store, w io.Writer, options Options) (store.Copied, error) {
	records, err := newRecordWriter(w)
	if err != nil {
		return store.Copied{}, err
	}
	copied, err := s.Copy(ctx, writer{records, s.Now(), options.WithoutKey}, orSilent(options.Progress))
	if err != nil {
		return copied, err
	}
	signed, err := note.Sign(&note.Note{Text: signedText(records.digest)}, copied.Signer)
	if err != nil {
		return copied, err
	}
	return copied, cmp.Or(records.write(signatureRecord, signed), records.zip.Close())
}

func orSilent(progress func(entries, of int64)) func(entries, of int64) {
	if progress == nil {
		return func(int64, int64) {}
	}
	return progress
}

// writer is the store.Copier that makes records.
type writer struct {
	*recordWriter
	taken      time.Time
	withoutKey bool
}

func decimal(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

func (w writer) Head(h store.Head) error {
	if w.withoutKey {
		h.KeyFile = nil
	}
	return w.write(headRecord, decimal(int64(h.Format)), decimal(w.taken.UnixMicro()), []byte(h.PublicKey), h.Checkpoint, h.Edge, h.KeyFile)
}

func (w writer) Entry(e evidence.Entry, hashes []byte) error {
	return w.write(entryRecord, decimal(e.Seq), decimal(e.Time.UnixMicro()), []byte(e.Kind),
		e.Salt, []byte(e.Session), []byte(e.Key), e.Data, e.Body, hashes)
}

func (w writer) Note(kind, id string, value []byte) error {
	if !keepsNote(kind, value) {
		return nil
	}
	return w.write(noteRecord, []byte(kind), []byte(id), value)
}
