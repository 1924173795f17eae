package mcpwire_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
)

const bom = "\uFEFF"

// relay returns the fields of each event in a stream, and the stream as it would be passed on.
func relay(stream io.Reader) (fields []string, relayed string, err error) {
	var out strings.Builder
	for e, err := range mcpwire.Events(stream) {
		if err != nil {
			return fields, out.String(), err
		}
		fields = append(fields, fmt.Sprintf("%s|%s|%s", e.ID, e.Retry, e.Data))
		out.Write(e.Bytes())
	}
	return fields, out.String(), nil
}

var streams = map[string]struct {
	stream  string
	fields  []string
	relayed string
}{
	"one event":          {"event: e\nid: 7\nretry: 10\ndata: {}\n\n", []string{"7|10|{}"}, "event: e\nid: 7\nretry: 10\ndata: {}\n\n"},
	"lines of data":      {"data: a\ndata\ndata:b\n\n", []string{"||a\n\nb"}, "data: a\ndata: \ndata: b\n\n"},
	"one space is cut":   {"data:  a: b\n\n", []string{"|| a: b"}, "data:  a: b\n\n"},
	"empty data":         {"id: 1\ndata:\n\n", []string{"1||"}, "id: 1\ndata: \n\n"},
	"a comment":          {": ping\n\n", []string{"||"}, ": ping\n\n"},
	"a field's case":     {"Data: a\n\n", []string{"||"}, "Data: a\n\n"},
	"an id ends":         {"id: 1\ndata: a\n\ndata: b\n\n", []string{"1||a", "||b"}, "id: 1\ndata: a\n\ndata: b\n\n"},
	"cut short":          {"data: a\n\ndata: b\n", []string{"||a"}, "data: a\n\n"},
	"CRLF":               {"id: 1\r\ndata: a\r\ndata: b\r\n\r\n", []string{"1||a\nb"}, "id: 1\ndata: a\ndata: b\n\n"},
	"CR":                 {"data: a\r\rdata: b\r\r", []string{"||a", "||b"}, "data: a\n\ndata: b\n\n"},
	"mixed ends":         {"data: a\n\rdata: b\r\r\n", []string{"||a", "||b"}, "data: a\n\ndata: b\n\n"},
	"CR ends a comment":  {": ping\rdata: a\n\n", []string{"||a"}, ": ping\ndata: a\n\n"},
	"a leading mark":     {bom + "data: a\n\n", []string{"||a"}, "data: a\n\n"},
	"only a mark":        {bom, nil, ""},
	"two leading marks":  {bom + bom + "data: a\n\n", []string{"||"}, "\n"},
	"a mark further on":  {"data: a\n" + bom + "data: b\n\n", []string{"||a"}, "data: a\n\n"},
	"a mark in the data": {"data: " + bom + "\n\n", []string{"||" + bom}, "data: " + bom + "\n\n"},
}

func TestAStreamIsReadAsAClientReadsIt(t *testing.T) {
	for name, c := range streams {
		for _, reader := range []io.Reader{strings.NewReader(c.stream), iotest.OneByteReader(strings.NewReader(c.stream))} {
			fields, relayed, err := relay(reader)
			if err != nil || !slices.Equal(fields, c.fields) || relayed != c.relayed {
				t.Errorf("%s: got %q, %q, %v; want %q, %q", name, fields, relayed, err, c.fields, c.relayed)
			}
		}
	}
}

// watched is the rest of a stream, which notes that it was read.
type watched struct{ read bool }

func (w *watched) Read([]byte) (int, error) {
	w.read = true
	return 0, io.EOF
}

func TestAnEventWaitsForNothingAfterIt(t *testing.T) {
	for _, end := range []string{"\n", "\r", "\r\n"} {
		var rest watched
		var got string
		for e := range mcpwire.Events(io.MultiReader(strings.NewReader("data: a"+end+end), &rest)) {
			got = string(e.Data)
			break
		}
		if got != "a" || rest.read {
			t.Errorf("with %q, the data is %q, and the stream was read further: %v", end, got, rest.read)
		}
	}
}

func TestABrokenStreamGivesItsWholeEventsAndThenTheError(t *testing.T) {
	fields, _, err := relay(io.MultiReader(strings.NewReader("data: a\n\ndata: b"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if !slices.Equal(fields, []string{"||a"}) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", fields, err)
	}
}

func TestAnEventIsBounded(t *testing.T) {
	half := strings.Repeat("a", mcpwire.MaxMessage/2+1)
	for name, between := range map[string]string{"one line": "", "two lines": "\ndata: ", "with a comment": "\n: "} {
		if _, _, err := relay(strings.NewReader("data: " + half + between + half + "\n\n")); !errors.Is(err, mcpwire.ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// A client has to find in the relayed stream just the events that the gateway found, however the bytes arrived.
func FuzzEvents(f *testing.F) {
	for _, c := range streams {
		f.Add(c.stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		fields, relayed, err := relay(strings.NewReader(stream))
		if err != nil || strings.Contains(relayed, "\r") || strings.HasPrefix(relayed, bom) {
			t.Fatalf("relayed %q, %v", relayed, err)
		}
		withCR, withCRLF := strings.ReplaceAll(relayed, "\n", "\r"), strings.ReplaceAll(relayed, "\n", "\r\n")
		for _, same := range []string{stream, relayed, withCR, bom + withCRLF} {
			again, relayedAgain, err := relay(iotest.OneByteReader(strings.NewReader(same)))
			if err != nil || !slices.Equal(again, fields) || relayedAgain != relayed {
				t.Errorf("%q gives %q, %q, %v; want %q, %q", same, again, relayedAgain, err, fields, relayed)
			}
		}
	})
}
