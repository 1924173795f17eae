package mcpwire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// MaxMessage bounds one message from a server, in bytes.
const MaxMessage = 32 << 20

// ErrTooLarge is returned for a message over MaxMessage.
var ErrTooLarge = errors.New("the system's answer is over 32 MiB")

// Event is one server-sent event. It keeps what SDKs drop, such as comments and ids, so that it can be relayed.
type Event struct {
	Data  []byte // nil if it has none
	ID    string
	Retry string // in milliseconds

	otherLines []byte // all but its data, each with its line end
}

// Events reads a stream to its end. An event that the end cuts short is dropped, as a client would drop it.
func Events(stream io.Reader) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		lines := bufio.NewScanner(&lineFeeds{stream: stream})
		lines.Buffer(nil, MaxMessage)
		lines.Split(wholeLines)
		var e Event
		for first := true; lines.Scan(); first = false {
			line := lines.Bytes()
			if first {
				line = bytes.TrimPrefix(line, byteOrderMark)
			}
			if len(line) == 0 {
				if !yield(e, nil) {
					return
				}
				e = Event{}
				continue
			}
			e.addLine(line)
			if len(e.Data)+len(e.otherLines) > MaxMessage {
				yield(Event{}, ErrTooLarge)
				return
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			yield(Event{}, ErrTooLarge)
		} else if lines.Err() != nil {
			yield(Event{}, lines.Err())
		}
	}
}

// wholeLines splits as bufio.ScanLines does, but drops a last line that has no end.
func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	return bufio.ScanLines(data, false)
}

// lineFeeds turns each CR and CRLF of a stream into LF. It does not wait to see what follows a CR,
// which may end the last event for a long time.
type lineFeeds struct {
	stream  io.Reader
	afterCR bool
}

func (l *lineFeeds) Read(p []byte) (int, error) {
	n, err := l.stream.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			kept = append(kept, '\n')
		case b != '\n' || !l.afterCR:
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	return len(kept), err
}

var byteOrderMark = []byte("\uFEFF")

func (e *Event) addLine(line []byte) {
	if bytes.HasPrefix(line, byteOrderMark) {
		return // it names no field, yet would at the start of the relayed stream
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "data":
		if e.Data == nil {
			e.Data = append([]byte{}, value...)
		} else {
			e.Data = append(append(e.Data, '\n'), value...)
		}
		return
	case "id":
		e.ID = string(value)
	case "retry":
		e.Retry = string(value)
	}
	e.otherLines = append(append(e.otherLines, line...), '\n')
}

// Bytes returns the event as a stream has it.
func (e Event) Bytes() []byte {
	out := append(make([]byte, 0, len(e.otherLines)+len(e.Data)+len("data: \n\n")), e.otherLines...)
	if e.Data != nil {
		for line := range bytes.SplitSeq(e.Data, []byte("\n")) {
			out = append(append(append(out, "data: "...), line...), '\n')
		}
	}
	return append(out, '\n')
}
