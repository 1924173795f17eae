package history

import (
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// maxDepth admits an array of pages, and then some.
const maxDepth = 4

// isEventType tells agent.tool_use from session, and from the types that people give their own files.
func isEventType(name string) bool { return strings.Contains(name, ".") }

// span is where some JSON is. Its offsets are in the file's text, or a little before that for a frame's data.
type span struct {
	text       io.ReaderAt // from base on
	base       int64
	start, end int64
	kind       jsontext.Kind // of a single value
}

func (s span) size() int64 { return s.end - s.start }

func (s span) reader() io.Reader { return io.NewSectionReader(s.text, s.start-s.base, s.size()) }

func (s span) bytes() ([]byte, error) {
	if s.size() > MaxEvent {
		return nil, tooLarge(s.start)
	}
	raw := make([]byte, s.size())
	_, err := io.ReadFull(s.reader(), raw)
	return raw, err
}

// outline is as much of a value as it takes to tell what it is. The value may be as large as the file.
type outline struct {
	span
	hasEvents bool // it is a list of events, or an object that leads to one

	// The rest is of an object.
	typeName, sessionID string
	oddType             bool // it has a type that is no string
	data, nextPage      span
	events, session     span
	firstKey, secondKey string // of those that lead to events
	underFirst          span
	hasTwoLists         bool
}

// scanner outlines the values in a span, one after the other.
type scanner struct {
	*jsontext.Decoder
	in     span
	from   io.Reader
	unused int64 // bytes read since the last token
}

func newScanner(in span) *scanner {
	s := &scanner{in: in, from: in.reader()}
	s.Decoder = jsontext.NewDecoder(s, rawjson.Lenient)
	return s
}

var errLongToken = errors.New("a token is too long")

// Read feeds the decoder, which holds each token whole.
func (s *scanner) Read(p []byte) (int, error) {
	if s.unused > MaxEvent {
		return 0, errLongToken
	}
	n, err := s.from.Read(p[:min(len(p), 1<<20)])
	s.unused += int64(n)
	return n, err
}

func (s *scanner) offset() int64 { return s.in.start + s.InputOffset() }

// scalar reads a key, or a value that has no parts. The result lasts until the next read.
func (s *scanner) scalar() (jsontext.Value, error) {
	raw, err := s.ReadValue()
	s.unused = 0
	return raw, err
}

func (s *scanner) bracket() error {
	_, err := s.ReadToken()
	s.unused = 0
	return err
}

func unquote(raw jsontext.Value) string {
	text, _ := jsontext.AppendUnquote(nil, raw) // broken Unicode is mended, and another kind of value gives nothing
	return string(text)
}

// value reads the next value into o, which is empty. Events count only within so many levels.
func (s *scanner) value(o *outline, levels int) (scalar jsontext.Value, err error) {
	o.span = span{text: s.in.text, base: s.in.base, kind: s.PeekKind()}
	if o.kind != '{' && o.kind != '[' {
		scalar, err = s.scalar()
		o.start, o.end = s.offset()-int64(len(scalar)), s.offset()
		return scalar, err
	}
	err = s.bracket()
	o.start = s.offset() - 1
	for err == nil && s.PeekKind() != '}' && s.PeekKind() != ']' {
		if o.kind == '{' {
			err = s.member(o, levels)
		} else {
			err = s.item(o)
		}
	}
	if err == nil {
		err = s.bracket()
	}
	o.end = s.offset()
	return nil, err
}

func (s *scanner) item(list *outline) error {
	var item outline
	_, err := s.value(&item, 0)
	list.hasEvents = list.hasEvents || isEventType(item.typeName)
	return err
}

func (s *scanner) member(o *outline, levels int) error {
	name, err := s.scalar()
	if err != nil {
		return err
	}
	key := unquote(name)
	var member outline
	scalar, err := s.value(&member, levels-1)
	switch key {
	case "type":
		o.typeName, o.oddType = unquote(scalar), member.kind != '"' && member.kind != 'n'
	case "session_id":
		o.sessionID = unquote(scalar)
	case "data":
		o.data = member.span
	case "next_page":
		o.nextPage = member.span
	case "events":
		o.events = member.span
	case "session":
		o.session = member.span
	}
	// A request or a deployment has initial_events, which are still to be sent.
	leadsToEvents := member.hasEvents && levels > 0 && key != "initial_events"
	if leadsToEvents && !o.hasEvents {
		o.hasEvents, o.firstKey, o.underFirst = true, key, member.span
	} else if leadsToEvents && !o.hasTwoLists {
		o.hasTwoLists, o.secondKey = true, key
	}
	return err
}
