package console

import (
	"net/http"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

type callsPage struct {
	Filter   store.CallFilter
	Filtered bool
	Classes  []call.Class
	Rows     []row
	Pager    pager
}

func (c *console) calls(v *visit) error {
	typed := func(name string) string { return strings.TrimSpace(v.Form.Get(name)) }
	page := callsPage{
		Filter:  store.CallFilter{Class: call.Class(typed("class")), Tool: typed("tool"), Workflow: typed("workflow"), Session: typed("session")},
		Classes: slices.Concat(call.Classes, []call.Class{call.Ungated, call.NoPermission}),
	}
	page.Filtered = page.Filter != store.CallFilter{}
	err := c.store.View(v.Context(), func(r store.Reader) error {
		calls, total, err := r.Calls(v.Context(), page.Filter, v.page())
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
