package backup

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/store"
)

// File describes a backup that is whole.
type File struct {
	Taken  time.Time
	Digest string // of its records

	publicKey string
}

// Read hands a backup's contents to a Copier. They mean nothing unless it succeeds, and even then
// it has only checked that the file is the one that its own key signed.
func Read(r io.Reader, to store.Copier) (f File, err error) {
	records, err := newRecordReader(r)
	if err != nil {
		return f, err
	}
	var refused error // damage outranks it, so the file is read to its end either way
	for last := byte(0); ; {
		kind, fields, err := records.next()
		switch {
		case err != nil:
			return f, err
		case !mayFollow(last, kind):
			return f, damaged(errors.New("its records are out of order"))
		case kind == signatureRecord:
			if err := f.checkSignature(records, fields[0]); err != nil {
				return f, err
			}
			return f, refused
		case refused == nil:
			refused = f.take(kind, fields, to)
			if errors.Is(refused, context.Canceled) {
				return f, refused
			}
		}
		last = kind
	}
}

// mayFollow reports whether one kind of record can come next after another, which is 0 at the start of the file.
func mayFollow(last, next byte) bool {
	switch next {
	case headRecord:
		return last == 0
	case entryRecord:
		return last == headRecord || last == entryRecord
	}
	return last != 0
}

func (f *File) take(kind byte, fields [][]byte, to store.Copier) error {
	if kind == noteRecord {
		return to.Note(string(fields[0]), string(fields[1]), fields[2])
	}
	number, numberErr := strconv.ParseInt(string(fields[0]), 10, 64)
	micros, timeErr := strconv.ParseInt(string(fields[1]), 10, 64)
	if numberErr != nil || timeErr != nil {
		return damaged(fmt.Errorf("a record of the kind %q has no number or time", kind))
	}
	at := time.UnixMicro(micros).UTC()
	if kind == headRecord {
		f.Taken, f.publicKey = at, string(fields[2])
		return to.Head(store.Head{Format: int(number), PublicKey: f.publicKey, Checkpoint: fields[3], Edge: fields[4], KeyFile: fields[5]})
	}
	payload := evidence.Payload{Salt: fields[3], Session: string(fields[4]), Key: string(fields[5]), Data: fields[6], Body: fields[7]}
	return to.Entry(evidence.Entry{Seq: number, Time: at, Kind: string(fields[2]), Payload: payload}, fields[8])
}

func (f *File) checkSignature(records *recordReader, signed []byte) error {
	var n *note.Note
	key, err := note.NewVerifier(f.publicKey)
	if err == nil {
		n, err = note.Open(signed, note.VerifierList(key))
	}
	if err != nil || n.Text != signedText(records.digest) {
		return damaged(errors.New("it was changed after it was signed"))
	}
	f.Digest = hex.EncodeToString(records.digest.Sum(nil))
	return records.end()
}

// Is reports whether path is a plain file that begins as a backup does.
func Is(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	line := make([]byte, len(header))
	_, err = io.ReadFull(f, line)
	return err == nil && string(line) == header
}
