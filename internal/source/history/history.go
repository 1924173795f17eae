// Package history reads a session's history as people save it: JSON Lines, a JSON array, the
// API's list pages, a list under a key, or a saved stream.
package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// MaxSize is the largest file that Read takes, in bytes.
const MaxSize = 256 << 20

// maxDepth admits an array of pages, and then some.
const maxDepth = 4

// File is what one file holds. It has events, a session object, or both.
type File struct {
	Name      string
	Session   *wire.Snapshot
	SessionID string // empty unless the file has the session object, or a session_id beside its events
	Events    []wire.Event
	Partial   bool // its last page says that more follow

	text  []byte
	depth int // of the list being read
}

// Read reads a whole file, or fails with the line and the cause.
func Read(name string, r io.Reader) (*File, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(text) > MaxSize:
		return nil, fmt.Errorf("%s: the file is larger than %d MiB; split it, and give each part the same --session", name, MaxSize>>20)
	}
	f := &File{Name: name, text: text}
	if start := bytes.TrimSpace(text); len(start) == 0 || start[0] == '{' || start[0] == '[' {
		err = f.readJSON()
	} else {
		err = f.readStream()
	}
	if err != nil {
		return nil, err
	}
	isEvent := func(e wire.Event) bool { return isEventType(e.Type) }
	onlySessionObject := f.Session != nil && len(f.Events) == 0
	if !onlySessionObject && !slices.ContainsFunc(f.Events, isEvent) {
		return nil, fmt.Errorf("%s: the file holds no session events", name)
	}
	return f, nil
}

// errorAt names the line of an offset.
func (f *File) errorAt(offset int64, cause string) error {
	return fmt.Errorf("%s:%d: %s", f.Name, 1+bytes.Count(f.text[:min(offset, int64(len(f.text)))], []byte("\n")), cause)
}

func (f *File) readJSON() error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(f.text), rawjson.Lenient)
	for {
		rest := f.text[decoder.InputOffset():]
		start := decoder.InputOffset() + int64(len(rest)-len(bytes.TrimLeft(rest, " \t\r\n")))
		_, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return f.syntaxError(start, err)
		}
		if err := f.take(f.text[start:decoder.InputOffset()], start); err != nil {
			return err
		}
	}
}

// syntaxError places a fault in the value that begins at start. In JSON Lines, a line that is
// cut short is noticed only on a later one, and it is the short line that needs mending.
func (f *File) syntaxError(start int64, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return f.errorAt(start, err.Error())
	}
	line, _, _ := bytes.Cut(f.text[start:], []byte("\n"))
	line = bytes.TrimSpace(line)
	oneLine := len(line) > 1 && line[0] == '{' && !bytes.HasSuffix(line, []byte("["))
	switch {
	case oneLine && syntax.ByteOffset >= start+int64(len(line)):
		return f.errorAt(start, "the JSON on this line is cut short")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return f.errorAt(int64(len(bytes.TrimRight(f.text, " \t\r\n"))), "the JSON is cut short")
	}
	return f.errorAt(syntax.ByteOffset, "this is not JSON: "+syntax.Err.Error())
}

// take sorts one JSON value, which begins at offset.
func (f *File) take(raw jsontext.Value, offset int64) error {
	if raw.Kind() == '[' {
		return f.takeAll(raw, offset)
	}
	var object struct {
		Type string         `json:"type"`
		Data jsontext.Value `json:"data"`
		Next jsontext.Value `json:"next_page"`
	}
	if raw.Kind() != '{' || json.Unmarshal(raw, &object, rawjson.Lenient) != nil {
		return f.errorAt(offset, "this is not an event: an event is a JSON object with a type")
	}
	switch {
	case isEventType(object.Type):
		f.takeEvent(raw)
		return nil
	case object.Type == "ping", object.Type == "error": // about the connection, not the session
		return nil
	case object.Type == "" && object.Data.Kind() == '[':
		f.Partial = object.Next.Kind() == '"'
		return f.takeAll(object.Data, offset+int64(bytes.Index(raw, object.Data)))
	}
	wrapsEvents, err := f.takeWrapped(raw, offset)
	switch {
	case err != nil:
		return err
	case object.Type == "session":
		return f.takeSession(raw, offset)
	case wrapsEvents:
		return nil
	case object.Type == "":
		return f.errorAt(offset, "this is not an event: it has no type, and no list of events under a key")
	}
	f.takeEvent(raw)
	return nil
}

func (f *File) takeEvent(raw jsontext.Value) {
	if e := wire.ParseEvent(raw); !e.Preview() {
		f.Events = append(f.Events, e)
	}
}

// takeAll takes the items of an array that is known to be well formed.
func (f *File) takeAll(array []byte, offset int64) error {
	f.depth++
	if f.depth > maxDepth {
		return f.errorAt(offset, "the lists are nested too deeply to be a history")
	}
	defer func() { f.depth-- }()
	decoder := jsontext.NewDecoder(bytes.NewBuffer(array), rawjson.Lenient)
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		var item jsontext.Value
		item, err = decoder.ReadValue()
		if err == nil {
			start := decoder.InputOffset() - int64(len(item))
			err = f.take(array[start:decoder.InputOffset()], offset+start)
		}
	}
	return err
}

func (f *File) takeSession(raw []byte, offset int64) error {
	s := wire.ParseSnapshot(raw)
	if s.ID == "" {
		return f.errorAt(offset, "the session object has no id")
	}
	f.Session = &s
	return f.takeSessionID(s.ID, offset)
}

func (f *File) takeSessionID(id string, offset int64) error {
	if f.SessionID != "" && f.SessionID != id {
		return f.errorAt(offset, "a second session begins here; a file holds one session")
	}
	f.SessionID = id
	return nil
}

// unusedFields are those of a stream's frame that say nothing of its event.
var unusedFields = []string{"id", "retry"}

// readStream reads server-sent events. The SDK's decoder would do, but it names no lines and
// drops a last frame that lacks its blank line, as one saved from a terminal does.
func (f *File) readStream() error {
	if !bytes.Contains(f.text, []byte("\n")) {
		f.text = bytes.ReplaceAll(f.text, []byte("\r"), []byte("\n")) // the format lets a line end with either
	}
	var data [][]byte
	var offset, start int64
	flush := func() error {
		raw := jsontext.Value(bytes.TrimSpace(bytes.Join(data, []byte("\n"))))
		data = nil
		switch {
		case len(raw) == 0:
			return nil
		case !raw.IsValid(rawjson.Lenient):
			return f.errorAt(start, "the frame's data is not JSON, or is cut short")
		}
		return f.take(raw, start)
	}
	for line := range bytes.Lines(f.text) {
		field, value, hasColon := bytes.Cut(bytes.TrimSpace(line), []byte(":"))
		var err error
		switch string(field) {
		case "data":
			if data == nil {
				start = offset
			}
			data = append(data, bytes.TrimPrefix(value, []byte(" ")))
		case "":
			if !hasColon {
				err = flush()
			}
		case "event":
			err = flush()
		default:
			if !slices.Contains(unusedFields, string(field)) {
				err = f.errorAt(offset, "this is neither JSON nor a line of a saved stream")
			}
		}
		if err != nil {
			return err
		}
		offset += int64(len(line))
	}
	return flush()
}
