package history

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func (r *reader) readJSON() error {
	s := newScanner(span{text: &r.text, end: r.text.Size()})
	for {
		var o outline
		after := s.offset()
		_, err := s.value(&o, maxDepth)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errLongToken):
			return tooLarge(s.offset())
		case err != nil:
			return r.syntaxFault(after, err)
		}
		if err := r.take(&o); err != nil {
			return err
		}
	}
}

// syntaxFault places a fault in the value that follows an offset. In JSON Lines, a line that is
// cut short is noticed only on a later one, and it is the short line that needs mending.
func (r *reader) syntaxFault(after int64, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	start, first := r.nextText(after)
	end, last := r.lastText(start, true)
	oneLine := end > start && first == '{' && last != '['
	switch {
	case oneLine && syntax.ByteOffset > end:
		return &fault{start, "the JSON on this line is cut short"}
	case errors.Is(err, io.ErrUnexpectedEOF):
		end, _ = r.lastText(start, false)
		return &fault{end, "the JSON is cut short"}
	}
	return &fault{syntax.ByteOffset, "this is not JSON: " + syntax.Err.Error()}
}

// take sorts one well-formed value.
func (r *reader) take(o *outline) error {
	switch {
	case o.kind == '[':
		return r.takeAll(o.span)
	case o.kind != '{' || o.oddType:
		return &fault{o.start, "this is not an event: an event is a JSON object with a type"}
	case isEventType(o.typeName):
		return r.takeEvent(o)
	case o.typeName == "ping", o.typeName == "error": // about the connection, not the session
		return nil
	case o.typeName == "" && o.data.kind == '[':
		r.Partial = o.nextPage.kind == '"'
		return r.takeAll(o.data)
	}
	events, err := r.takeWrapped(o)
	switch {
	case err != nil:
		return err
	case o.typeName == "session":
		return r.takeSession(o.span, events)
	case events.size() > 0:
		return nil
	case o.typeName == "":
		return &fault{o.start, "this is not an event: it has no type, and no list of events under a key"}
	}
	return r.takeEvent(o)
}

func (r *reader) takeEvent(o *outline) error {
	if e := (wire.Event{Type: o.typeName}); e.Preview() {
		return nil
	}
	raw, err := o.bytes()
	if err != nil {
		return err
	}
	r.hasEventType = r.hasEventType || isEventType(o.typeName)
	return r.keep(raw)
}

// takeAll takes the items of an array.
func (r *reader) takeAll(array span) error {
	r.depth++
	defer func() { r.depth-- }()
	if r.depth > maxDepth {
		return &fault{array.start, "the lists are nested too deeply to be a history"}
	}
	s := newScanner(array)
	err := s.bracket()
	for err == nil && s.PeekKind() != ']' {
		err = r.takeNext(s)
	}
	return err
}

func (r *reader) takeNext(s *scanner) error {
	var o outline
	if _, err := s.value(&o, maxDepth); err != nil {
		return err
	}
	return r.take(&o)
}
