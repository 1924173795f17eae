// Package history reads a session's history as people save it: JSON Lines, a JSON array, the
// API's list pages, a list under a key, or a saved stream. Its memory does not grow with a file.
package history

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// MaxEvent is the size of the largest event, session object or frame of a stream, in bytes.
const MaxEvent = 16 << 20

// File is what one file holds. It has events, a session object, or both.
type File struct {
	Name      string
	Session   *wire.Snapshot
	SessionID string // empty unless the file has the session object, or a session_id beside its events
	Count     int    // of its events
	Partial   bool   // its last page says that more follow

	events *io.SectionReader // each after its length
}

// Read checks a whole file, or fails with the line and the cause. It puts the events in kept, which many files can share.
func Read(name string, from io.Reader, kept *spool.Spool) (*File, error) {
	r := &reader{File: &File{Name: name}, kept: kept}
	defer r.text.Close()
	if _, err := io.Copy(&r.text, transform.NewReader(from, unicode.BOMOverride(transform.Nop))); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	start, err := kept.Size(), r.read()
	if fault, ok := errors.AsType[*fault](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", name, r.lineOf(fault.offset), fault.cause)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	onlySessionObject := r.Session != nil && r.Count == 0
	if !onlySessionObject && !r.hasEventType {
		return nil, fmt.Errorf("%s: the file holds no session events", name)
	}
	r.events = io.NewSectionReader(kept, start, kept.Size()-start)
	return r.File, nil
}

// Events yields the file's events, as often as it is asked to.
func (f *File) Events() iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		from := bufio.NewReaderSize(io.NewSectionReader(f.events, 0, f.events.Size()), 64<<10)
		for range f.Count {
			size, err := binary.ReadUvarint(from)
			raw := make([]byte, size)
			if err == nil {
				_, err = io.ReadFull(from, raw)
			}
			if !yield(wire.ParseEvent(raw), err) || err != nil {
				return
			}
		}
	}
}

// reader is a File while it is read.
type reader struct {
	*File
	text         spool.Spool // in UTF-8; which key has the events is known only at an object's end
	kept         *spool.Spool
	hasEventType bool
	depth        int // of the list being read
}

// fault is something wrong at an offset in the text.
type fault struct {
	offset int64
	cause  string
}

func (f *fault) Error() string { return f.cause }

func tooLarge(offset int64) error {
	return &fault{offset, fmt.Sprintf("this is larger than %d MiB, which is the most that one event may have", MaxEvent>>20)}
}

func (r *reader) read() error {
	if _, first := r.nextText(0); first == 0 || first == '{' || first == '[' {
		return r.readJSON()
	}
	return r.readStream()
}

func (r *reader) keep(event []byte) error {
	r.Count++
	if _, err := r.kept.Write(binary.AppendUvarint(nil, uint64(len(event)))); err != nil {
		return err
	}
	_, err := r.kept.Write(event)
	return err
}
