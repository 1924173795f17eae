package console

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

const pageSize = 50

// typed returns a field of the form or the query.
func (v *visit) typed(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.Form.Get(name), "\r\n", "\n"))
}

// day returns a moment so far into a typed date, in UTC. It is zero if no date was typed.
func (v *visit) day(name string, into time.Duration) (time.Time, error) {
	if v.typed(name) == "" {
		return time.Time{}, nil
	}
	start, err := time.Parse(time.DateOnly, v.typed(name))
	if err != nil {
		return time.Time{}, problem{http.StatusBadRequest, "Date not understood", "Write a date as in 2027-01-31."}
	}
	return start.Add(into), nil
}

// period returns the period in the fields from, to and zone.
func (v *visit) period() (period.Period, error) {
	p, err := period.Parse(v.typed("from"), v.typed("to"), v.typed("zone"))
	if err != nil {
		return p, problem{http.StatusBadRequest, "Period not understood", "The period cannot be used: " + err.Error() + "."}
	}
	return p, nil
}

// within returns one page of a list that is held whole.
func within[T any](all []T, page store.Page) []T {
	return all[min(page.Offset, len(all)):min(page.Offset+page.Limit, len(all))]
}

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
	Call    *call.Call
	Session *call.Session
	Preview excerpt
}

// sessionsOf returns the sessions of calls, by id.
func sessionsOf(ctx context.Context, r store.Reader, calls []*call.Call) (all map[string]*call.Session, err error) {
	all = map[string]*call.Session{}
	for _, c := range calls {
		if all[c.Session] == nil {
			if all[c.Session], err = r.Session(ctx, c.Session); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func rows(ctx context.Context, r store.Reader, calls []*call.Call) ([]row, error) {
	sessions, err := sessionsOf(ctx, r, calls)
	if err != nil {
		return nil, err
	}
	var all []row
	for _, c := range calls {
		entry, err := r.Entry(ctx, c.Seq)
		if err != nil {
			return nil, err
		}
		next := row{Summary: dossier.Summarize(c), Call: c, Session: sessions[c.Session]}
		if attempted := wire.ParseEvent(entry.Body).Call; attempted != nil {
			next.Preview = preview(string(attempted.Input))
		}
		all = append(all, next)
	}
	return all, nil
}
