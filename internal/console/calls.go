package console

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

type callsPage struct {
	Typed    url.Values
	Narrowed bool // by more than the search
	Depth    int
	Classes  []call.Class
	Rows     []row
	Pager    pager
}

func (c *console) calls(v *visit) (err error) {
	filter := store.CallFilter{Class: call.Class(v.typed("class")), Tool: v.typed("tool"), Workflow: v.typed("workflow"), Session: v.typed("session")}
	if filter.From, err = v.day("from", 0); err != nil {
		return err
	}
	if filter.Until, err = v.day("to", 24*time.Hour); err != nil {
		return err
	}
	page := callsPage{
		Typed: v.Form, Narrowed: filter.Class != "" || filter.Tool+filter.Workflow+filter.Session != "" || !filter.From.IsZero() || !filter.Until.IsZero(), Depth: store.SearchDepth,
		Classes: slices.Concat(call.Classes, []call.Class{call.Ungated, call.NoPermission}),
	}
	filter.Search = v.typed("search")
	err = c.store.View(v.Context(), func(r store.Reader) error {
		calls, total, err := r.Calls(v.Context(), filter, v.page())
		if err != nil {
			return err
		}
		page.Pager = v.pager(total)
		page.Rows, err = rows(v.Context(), r, calls)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "calls", page)
}
