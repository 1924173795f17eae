package dossier

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Raw is bytes exactly as received, unless it says that they are masked. They travel as a string, since a
// reader of nested JSON would round large integers and drop duplicate keys. At most one of Text and Base64 is set.
type Raw struct {
	Text   string `json:"text,omitzero"`
	Base64 []byte `json:"base64,omitzero"` // for bytes that are not UTF-8
	Masked bool   `json:"masked,omitzero" doc:"Credentials in it are masked, so no digest matches. The log has it whole."`
}

func raw(b []byte) Raw {
	if utf8.Valid(b) {
		return Raw{Text: string(b)}
	}
	return Raw{Base64: b}
}

// Bytes returns the content.
func (r Raw) Bytes() []byte { return append([]byte(r.Text), r.Base64...) }

// Mask returns r without its credentials.
func (r Raw) Mask() Raw {
	text := r.Text + string(r.Base64)
	return r.shownAs(text, secret.Mask(text))
}

// shownAs returns r, unless masking has changed its text.
func (r Raw) shownAs(text, masked string) Raw {
	if masked != text {
		r = raw([]byte(masked))
		r.Masked = true
	}
	return r
}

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

// maskBodies masks the credentials in each entry's body. Package visible masks the data on its way out.
func maskBodies(entries []Entry) {
	for i, e := range entries {
		entries[i].Body = e.Body.Mask()
		if e.Kind == call.KindEvent && isFailure(wire.ParseEvent(e.Body.Bytes())) {
			text := strings.ReplaceAll(string(entries[i].Body.Bytes()), `\/`, "/") // JSON may escape a URL's slashes
			entries[i].Body = entries[i].Body.shownAs(text, secret.MaskFailure(text))
		}
	}
}

// isFailure reports whether an event can quote an MCP server's URL.
func isFailure(e wire.Event) bool {
	return e.Type == wire.SessionError || (e.Result != nil && e.Result.Failed)
}

// Entries returns the entries at the given places, with their credentials masked. It skips 0, which
// in an index means none, and what is erased.
func Entries(ctx context.Context, r store.Reader, seqs []int64) ([]Entry, error) {
	all, err := wholeEntries(ctx, r, seqs)
	maskBodies(all)
	return all, err
}

func wholeEntries(ctx context.Context, r store.Reader, seqs []int64) ([]Entry, error) {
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
