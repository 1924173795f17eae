package history

import (
	"bufio"
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// unusedFields are those of a stream's frame that say nothing of its event.
var unusedFields = []string{"id", "retry"}

// maxLine leaves room for the name of a field.
const maxLine = MaxEvent + 64

// frame is the data of a stream's frame so far.
type frame struct {
	data  []byte
	start int64
}

// readStream reads server-sent events. The SDK's decoder would do, but it names no lines and
// drops a last frame that lacks its blank line, as one saved from a terminal does.
func (r *reader) readStream() error {
	lines := bufio.NewScanner(r.text.Reader())
	lines.Buffer(make([]byte, 64<<10), maxLine)
	lines.Split(after(r.lineEnd()))
	var f frame
	var offset int64
	for lines.Scan() {
		if err := r.takeLine(&f, lines.Bytes(), offset); err != nil {
			return err
		}
		offset += int64(len(lines.Bytes()))
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge(offset)
	}
	if lines.Err() != nil {
		return lines.Err()
	}
	return r.takeFrame(&f)
}

// after splits a text after each byte that is end.
func after(end byte) bufio.SplitFunc {
	return func(text []byte, atEOF bool) (int, []byte, error) {
		size := bytes.IndexByte(text, end) + 1
		if size == 0 && atEOF {
			size = len(text)
		}
		if size == 0 {
			return 0, nil, nil
		}
		return size, text[:size], nil
	}
}

func (r *reader) takeLine(f *frame, line []byte, offset int64) error {
	name, value, hasColon := bytes.Cut(bytes.TrimSpace(line), []byte(":"))
	switch field := string(name); {
	case field == "data":
		if len(f.data) == 0 {
			f.start = offset
		}
		f.data = append(append(f.data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
		if len(f.data) > maxLine {
			return tooLarge(f.start)
		}
	case field == "event", field == "" && !hasColon:
		return r.takeFrame(f)
	case field != "" && !slices.Contains(unusedFields, field):
		return &fault{offset, "this is neither JSON nor a line of a saved stream"}
	}
	return nil
}

// takeFrame empties f.
func (r *reader) takeFrame(f *frame) error {
	data := jsontext.Value(bytes.TrimSpace(f.data))
	f.data = f.data[:0]
	switch {
	case len(data) == 0:
		return nil
	case len(data) > MaxEvent:
		return tooLarge(f.start)
	case !data.IsValid(rawjson.Lenient):
		return &fault{f.start, "the frame's data is not JSON, or is cut short"}
	}
	return r.takeNext(newScanner(span{text: bytes.NewReader(data), base: f.start, start: f.start, end: f.start + int64(len(data))}))
}
