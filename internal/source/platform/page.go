package platform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

const (
	// PageBytes is what a page should weigh, unless its Pager says otherwise. A page that fails is read
	// again from its start, so it should take seconds on a slow link.
	PageBytes = 8 << 20
	// batchBytes is how much of a page is decoded before it is handed over.
	batchBytes = 512 << 10
)

// Pager is a place in a list. Each read takes one page, and moves it on. The zero value is at the start.
//
// A page is handed over in batches as it arrives, so one that fails may have been handed over in part.
// An empty page need not be the last.
type Pager struct {
	Cursor string // of the page to read; empty for the first, and after the last
	Ended  bool   // the last page has been read; it is set before that page's last batch is handed over

	// Limit is the most items that the next page asks for, or 0 for as many as the platform gives. Each read
	// sets it by what the items weighed, also if it fails.
	Limit     int
	PageBytes int         // what that aims at; 0 for the default
	Room      *Room       // shared with other readers; nil for none
	Pressing  func() bool // whether the read may take the room that is kept for those that something waits on; nil for never

	Items, Bytes int // handed over so far
}

// list is one of the platform's lists.
type list[T any] struct {
	maxLimit int
	parse    func([]byte) T
	request  func(context.Context, pageQuery) error
}

// pageQuery is what the SDK needs to ask for one page.
type pageQuery struct {
	limit   param.Opt[int64]
	page    param.Opt[string]
	options []option.RequestOption
}

// read makes one request, for the page that p is at. An error from take ends it, and is returned.
func (l list[T]) read(ctx context.Context, c *Client, p *Pager, take func([]T) error) error {
	limit := min(cmp.Or(p.Limit, l.maxLimit), l.maxLimit)
	before := *p
	body, err := c.open(ctx, func(ctx context.Context, raw ...option.RequestOption) error {
		return l.request(ctx, pageQuery{optional(int64(limit)), optional(p.Cursor), raw})
	})
	if err == nil {
		defer body.Close()
		err = decodePage(ctx, body, p, l.parse, take)
	}
	if err != nil {
		p.Cursor, p.Ended = before.Cursor, false
	}
	items, weight := p.Items-before.Items, p.Bytes-before.Bytes
	mayBeTooHeavy := errors.Is(err, errStalled) || errors.Is(err, errCutShort) || Failure(err).Status == http.StatusGatewayTimeout
	if items > 0 {
		p.Limit = max(cmp.Or(p.PageBytes, PageBytes)/(weight/items), 1)
	}
	if mayBeTooHeavy {
		p.Limit = max(min(cmp.Or(p.Limit, limit), limit/4), 1)
	}
	return err
}

// decodePage hands a page's items to take, and moves p past it.
func decodePage[T any](ctx context.Context, body io.Reader, p *Pager, parse func([]byte) T, take func([]T) error) error {
	source := &roomReader{ctx: ctx, source: body, room: p.Room, pressing: p.Pressing}
	defer source.release()
	d := newPageDecoder(source)
	var batch []T
	var weight int
	handOver := func() error {
		p.Items, p.Bytes = p.Items+len(batch), p.Bytes+weight
		if len(batch) == 0 {
			return nil
		}
		return take(batch)
	}
	for {
		item, err := d.item()
		if err != nil {
			return cmp.Or(source.err, fmt.Errorf("the platform's answer is not a list: %w", err))
		}
		if item == nil {
			p.Cursor, p.Ended = d.next, d.next == ""
			return handOver()
		}
		batch, weight = append(batch, parse(item)), weight+len(item)
		if weight < batchBytes {
			continue
		}
		d.dropBuffer()
		if err := handOver(); err != nil {
			return err
		}
		batch, weight = nil, 0
		source.release()
	}
}

// pageDecoder reads {"data": [...], "next_page": "..."} one item at a time.
type pageDecoder struct {
	source  io.Reader
	decoder *jsontext.Decoder
	hasData bool
	next    string
}

func newPageDecoder(source io.Reader) *pageDecoder {
	return &pageDecoder{source: source, decoder: jsontext.NewDecoder(source, rawjson.Lenient)}
}

// item returns the next item's bytes, or nil once the page has been read to its end.
func (d *pageDecoder) item() ([]byte, error) {
	const outside, inPage, inData = 0, 1, 2 // depths
	for {
		var err error
		switch depth, kind := d.decoder.StackDepth(), d.decoder.PeekKind(); {
		case depth == inData && kind != ']':
			item, err := d.decoder.ReadValue()
			return bytes.Clone(item), err
		case depth == inData:
			err = d.expect(']')
		case depth == outside:
			err = d.expect('{')
		case depth == inPage && kind != '}':
			err = d.member()
		default:
			return nil, d.end()
		}
		if err != nil {
			return nil, err
		}
	}
}

// member reads one of the page's members or, of data, its beginning.
func (d *pageDecoder) member() error {
	name, err := d.decoder.ReadToken()
	if err != nil {
		return err
	}
	switch name.String() {
	case "data":
		d.hasData = true
		return d.expect('[')
	case "next_page":
		return json.UnmarshalDecode(d.decoder, &d.next)
	}
	return d.decoder.SkipValue()
}

// end reads the rest of the body, so that its connection can be used again.
func (d *pageDecoder) end() error {
	if err := d.expect('}'); err != nil {
		return err
	}
	if !d.hasData {
		return errors.New("it has no data")
	}
	if _, err := d.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("something follows it")
	}
	return nil
}

func (d *pageDecoder) expect(kind jsontext.Kind) error {
	token, err := d.decoder.ReadToken()
	if err == nil && token.Kind() != kind {
		err = fmt.Errorf("it has %.100q where %v belongs", token.String(), kind)
	}
	return err
}

// dropBuffer is called after an item. A decoder's buffer stays as large as the largest item, so a
// new decoder takes its place, and is brought to the same state.
func (d *pageDecoder) dropBuffer() {
	const afterAnItem, tokens = `{"data":[null`, 4
	buffered := bytes.NewReader(slices.Concat([]byte(afterAnItem), d.decoder.UnreadBuffer()))
	d.source = io.MultiReader(buffered, d.source)
	d.decoder = jsontext.NewDecoder(d.source, rawjson.Lenient)
	for range tokens {
		_, _ = d.decoder.ReadToken() // they are our own
	}
}
