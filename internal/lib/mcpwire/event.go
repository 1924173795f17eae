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
		lines := bufio.NewScanner(stream)
		lines.Buffer(nil, MaxMessage)
		var e Event
		for lines.Scan() {
			if len(lines.Bytes()) == 0 {
				if !yield(e, nil) {
					return
				}
				e = Event{}
				continue
			}
			e.addLine(lines.Bytes())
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

func (e *Event) addLine(line []byte) {
	line = bytes.TrimRight(line, "\r")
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
	if len(line) > 0 {
		e.otherLines = append(append(e.otherLines, line...), '\n')
	}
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
