package dossier

import (
	"context"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Raw is bytes exactly as received. They travel as a string, since a reader of nested JSON would
// round large integers and drop duplicate keys. At most one field is set.
type Raw struct {
	Text   string `json:"text,omitzero"`
	Base64 []byte `json:"base64,omitzero"` // for bytes that are not UTF-8
}

func raw(b []byte) Raw {
	if utf8.Valid(b) {
		return Raw{Text: string(b)}
	}
	return Raw{Base64: b}
}

// Bytes returns what was received.
func (r Raw) Bytes() []byte { return append([]byte(r.Text), r.Base64...) }

// Entry is an entry of the log.
type Entry struct {
	call.Stamp
	Kind string         `json:"kind"`
	Key  string         `json:"key,omitzero"`
	Data jsontext.Value `json:"data"`
	Body Raw            `json:"body,omitzero"`
}

func entryOf(e evidence.Entry) Entry {
	return Entry{call.Stamp{Seq: e.Seq, Time: e.Time}, e.Kind, e.Key, e.Data, raw(e.Body)}
}

// Entries returns the entries at the given places. It skips 0, which in an index means none, and what is erased.
func Entries(ctx context.Context, r store.Reader, seqs []int64) ([]Entry, error) {
	var all []Entry
	for _, seq := range seqs {
		if seq == 0 {
			continue
		}
		e, err := r.Entry(ctx, seq)
		if err != nil {
			return nil, err
		}
		if !e.Erased() {
			all = append(all, entryOf(e))
		}
	}
	return all, nil
}
