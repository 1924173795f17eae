package console

import (
	"context"
	"strconv"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/dossier"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/wire"
)

const pageSize = 50

// page returns the part of a list that the visitor asks for.
func (v *visit) page() store.Page {
	offset, _ := strconv.ParseInt(v.Form.Get("offset"), 10, 32) // anything else is the first page
	return store.Page{Offset: max(int(offset), 0), Limit: pageSize}
}

// pager says which part of a list is shown. Its links keep the filters.
type pager struct {
	First, Last, Total int
	Previous, Next     string // empty at that end of the list
}

func (v *visit) pager(total int) pager {
	link := func(offset int) string {
		query := v.URL.Query()
		query.Set("offset", strconv.Itoa(max(offset, 0)))
		return "?" + query.Encode()
	}
	offset := min(v.page().Offset, total)
	p := pager{First: offset + 1, Last: min(offset+pageSize, total), Total: total}
	if offset > 0 {
		p.Previous = link(offset - pageSize)
	}
	if p.Last < total {
		p.Next = link(p.Last)
	}
	return p
}

// row is a call in a list.
type row struct {
	dossier.Summary
	Call      *call.Call
	Session   *call.Session
	Preview   string
	Shortened bool
}

func rows(ctx context.Context, r store.Reader, calls []*call.Call) ([]row, error) {
	var all []row
	for _, c := range calls {
		session, err := r.Session(ctx, c.Session)
		if err != nil {
			return nil, err
		}
		entry, err := r.Entry(ctx, c.Seq)
		if err != nil {
			return nil, err
		}
		next := row{Summary: dossier.Summarize(c), Call: c, Session: session}
		if attempted := wire.ParseEvent(entry.Body).Call; attempted != nil {
			next.Preview, next.Shortened = preview(readInput(attempted.Input))
		}
		all = append(all, next)
	}
	return all, nil
}
