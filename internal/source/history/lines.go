package history

import (
	"bufio"
	"io"
	"iter"
	"strings"
)

// These find places in the text. A failed read ends it early, and whatever reads the JSON reports that.

func (r *reader) bytesFrom(offset int64) iter.Seq2[int64, byte] {
	return func(yield func(int64, byte) bool) {
		text := bufio.NewReader(io.NewSectionReader(&r.text, offset, r.text.Size()-offset))
		for at := offset; ; at++ {
			if b, err := text.ReadByte(); err != nil || !yield(at, b) {
				return
			}
		}
	}
}

func isSpace(b byte) bool { return strings.IndexByte(" \t\r\n", b) >= 0 }

// nextText returns the first byte from an offset on that is not a space. It is 0 if there is none.
func (r *reader) nextText(from int64) (offset int64, first byte) {
	for at, b := range r.bytesFrom(from) {
		if !isSpace(b) {
			return at, b
		}
	}
	return from, 0
}

// lastText returns the last byte that is not a space, in the rest of a line or else of the text.
func (r *reader) lastText(from int64, inLine bool) (offset int64, last byte) {
	for at, b := range r.bytesFrom(from) {
		if inLine && b == '\n' {
			break
		}
		if !isSpace(b) {
			offset, last = at, b
		}
	}
	return offset, last
}

// lineEnd is what ends the text's lines. A stream's may end with a carriage return alone.
func (r *reader) lineEnd() byte {
	for _, b := range r.bytesFrom(0) {
		if b == '\n' {
			return b
		}
	}
	return '\r'
}

func (r *reader) lineOf(offset int64) int {
	line, end := 1, r.lineEnd()
	for at, b := range r.bytesFrom(0) {
		if at >= offset {
			break
		}
		if b == end {
			line++
		}
	}
	return line
}
