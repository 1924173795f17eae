package feed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/store"
)

// A Source writes up to limit of the lines that follow a position.
type Source func(ctx context.Context, after, limit int64, w io.Writer) error

// Of returns the feed of a store.
func Of(v store.Viewer) Source {
	return func(ctx context.Context, after, limit int64, w io.Writer) error {
		span, err := After(ctx, v, after, limit)
		if err != nil {
			return err
		}
		return span.Write(ctx, v, w)
	}
}

// Cursor reads a feed page by page. Each page begins with the entry that the last one ended with,
// which shows a log that was put back and has since grown past that position.
type Cursor struct {
	Source Source
	After  int64

	logged time.Time // when the entry After was; zero until it has been read
	page   bytes.Buffer
}

const linesInPage = 10_000

var errNoFeed = errors.New("the answer is not Holdpoint's feed")

// Page is some whole lines.
type Page struct {
	Lines []byte // good until the cursor is used again
	AtEnd bool   // the log has no more for now
}

// Next returns the next page. After an error, the cursor is where it was.
func (c *Cursor) Next(ctx context.Context) (Page, error) {
	c.page.Reset()
	if err := c.Source(ctx, max(c.After-1, Start), linesInPage, &c.page); err != nil {
		return Page{}, err
	}
	lines := c.page.Bytes()
	if len(lines) == 0 {
		return Page{}, pastTheEnd(c.After - 1)
	}
	count := bytes.Count(lines, []byte("\n"))
	firstLine, rest, _ := bytes.Cut(lines, []byte("\n"))
	lastLine := lines[bytes.LastIndexByte(lines[:len(lines)-1], '\n')+1:]
	var first, last Line
	err := errors.Join(json.Unmarshal(firstLine, &first), json.Unmarshal(lastLine, &last))
	switch {
	case err != nil, first.Entry != max(c.After, 0), last.Entry != first.Entry+int64(count)-1:
		return Page{}, errNoFeed
	case !c.logged.IsZero() && !first.Time.Equal(c.logged):
		return Page{}, fmt.Errorf("entry %d is not the one that was read before, so %w", c.After, ErrOtherLog)
	case c.After != Start:
		lines = rest
	}
	c.After, c.logged = last.Entry, last.Time
	return Page{Lines: lines, AtEnd: count < linesInPage}, nil
}
