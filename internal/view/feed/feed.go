// Package feed tells each entry of the log on one flat line, for a SIEM. A line holds nothing of an
// input, a result or a message, since no erasure reaches the places where lines end up.
package feed

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/cache"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Line is one entry.
type Line struct {
	Entry   int64     `json:"entry" doc:"Its position in the log. Each line's is one more than the last's."`
	Cursor  Cursor    `json:"cursor" doc:"Pass it as after, to go on from this line."`
	Time    time.Time `json:"time" doc:"When it was logged."`
	Kind    string    `json:"kind"`
	Type    string    `json:"type,omitzero" doc:"A finer kind, such as an event's type, a signature's act or who decided."`
	Who     string    `json:"who"`
	Text    string    `json:"text" doc:"What happened. The wording may change, so match on the other fields."`
	Session string    `json:"session_id,omitzero"`
	Call    string    `json:"call_id,omitzero"`
	Tool    string    `json:"tool,omitzero"`
	Outcome string    `json:"outcome,omitzero"`
}

// Span is the entries from one Seq until before another.
type Span struct{ from, before int64 }

// After returns the entries that now follow a cursor, or the first limit of them if limit is not 0.
func After(ctx context.Context, v store.Viewer, after Cursor, limit int64) (Span, error) {
	var size int64
	err := v.View(ctx, func(r store.Reader) (err error) {
		size, err = r.Size(ctx)
		if err != nil {
			return err
		}
		return after.check(ctx, r, size)
	})
	from := after.entry + 1
	switch {
	case err != nil:
		return Span{}, err
	case limit > 0 && limit < size-from:
		return Span{from, from + limit}, nil
	}
	return Span{from, size}, nil
}

const (
	batch       = 1024   // entries that are read at one moment, and then written together
	recentCalls = 10_000 // calls whose tools are kept at hand; most entries about a call closely follow its event
)

// Write writes a line of JSON for each entry. It holds nothing of the store while it waits for w.
func (s Span) Write(ctx context.Context, v store.Viewer, w io.Writer) error {
	tools := cache.New[store.CallKey, string](recentCalls)
	var lines []byte
	for from := s.from; from < s.before; from += batch {
		lines = lines[:0]
		err := v.View(ctx, func(r store.Reader) error {
			return r.EachLeafBetween(ctx, from, min(from+batch, s.before), func(e evidence.Entry, leaf evidence.Hash) error {
				line := lineOf(e, leaf)
				if err := line.nameTool(ctx, r, tools); err != nil {
					return err
				}
				encoded, err := visible.JSONLine(&line)
				lines = append(lines, encoded...)
				return err
			})
		})
		if err != nil {
			return err
		}
		if _, err := w.Write(lines); err != nil {
			return err
		}
	}
	return nil
}

func tell(e evidence.Entry) timeline.Item {
	if e.Session == "" && !e.Erased() {
		return service.Tell(e)
	}
	return call.TellGist(e)
}

func lineOf(e evidence.Entry, leaf evidence.Hash) Line {
	item := tell(e)
	gist := item.Gist
	line := Line{
		Entry:   e.Seq,
		Cursor:  cursorOf(e.Seq, leaf),
		Time:    e.Time,
		Kind:    e.Kind,
		Type:    shortened(gist.Type, maxName),
		Who:     shortened(gist.Who, maxName),
		Text:    shortened(gist.Text, maxText),
		Session: cmp.Or(e.Session, gist.Session),
		Call:    gist.Call,
		Tool:    shortened(gist.Tool, maxName),
		Outcome: shortened(gist.Outcome, maxName),
	}
	if e.Session != "" { // elsewhere, a key is no call's id
		line.Call = cmp.Or(item.Call, gist.Call)
	}
	return line
}

// nameTool gives a line about a call the call's tool, which only its event has.
func (l *Line) nameTool(ctx context.Context, r store.Reader, tools *cache.Map[store.CallKey, string]) (err error) {
	if l.Call == "" {
		return nil
	}
	key := store.CallKey{Session: l.Session, ID: l.Call}
	if l.Tool == "" {
		l.Tool, _ = tools.Get(key)
	}
	if l.Tool == "" {
		l.Tool, err = r.ToolOf(ctx, key)
		l.Tool = shortened(l.Tool, maxName)
	}
	tools.Put(key, l.Tool)
	return err
}

// The most characters in a line's text, and in each of its other fields. Collectors drop long lines.
const maxText, maxName = 1000, 256

func shortened(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return prose.Brief(text, limit-1)
}
