package feed

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/store"
)

// A Source writes up to limit of the lines that follow a cursor.
type Source func(ctx context.Context, after Cursor, limit int64, w io.Writer) error

// Of returns the feed of a store.
func Of(v store.Viewer) Source {
	return func(ctx context.Context, after Cursor, limit int64, w io.Writer) error {
		span, err := After(ctx, v, after, limit)
		if err != nil {
			return err
		}
		return span.Write(ctx, v, w)
	}
}

// Pager reads a feed page by page.
type Pager struct {
	Source Source
	After  Cursor

	page bytes.Buffer
}

const linesInPage = 10_000

var errNoFeed = errors.New("the answer is not Holdpoint's feed")

// Page is some whole lines.
type Page struct {
	Lines []byte // good until the pager is used again
	AtEnd bool   // the log has no more for now
}

// Next returns the next page. After an error, the pager is where it was.
func (p *Pager) Next(ctx context.Context) (Page, error) {
	page, err := p.read(ctx, p.After, linesInPage)
	stillAtAPosition := p.After.hash == "" && p.After != Start
	if err == nil && stillAtAPosition { // take that line's cursor, or a restore before the next entry would go unnoticed
		_, err = p.read(ctx, Position(p.After.entry-1), 1)
	}
	return page, err
}

// read moves the pager to the last line that it gets.
func (p *Pager) read(ctx context.Context, after Cursor, limit int64) (Page, error) {
	p.page.Reset()
	if err := p.Source(ctx, after, limit, &p.page); err != nil {
		return Page{}, err
	}
	lines := p.page.Bytes()
	if len(lines) == 0 {
		return Page{AtEnd: true}, nil
	}
	count := int64(bytes.Count(lines, []byte("\n")))
	var last Line
	err := json.Unmarshal(lines[bytes.LastIndexByte(lines[:len(lines)-1], '\n')+1:], &last)
	if err != nil || last.Cursor.hash == "" || last.Cursor.entry != after.entry+count {
		return Page{}, errNoFeed
	}
	p.After = last.Cursor
	return Page{Lines: lines, AtEnd: count < limit}, nil
}
