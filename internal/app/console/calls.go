package console

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

type callsPage struct {
	report.Selection
	Typed    url.Values
	Narrowed bool // by more than the search
	Classes  []call.Class
	Rows     []row
	Pager    pager
}

// Now is the address of the same list as the log stands now.
func (p callsPage) Now() string {
	p.At = 0
	return callsPath(&p.Selection)
}

// AboutEvidence reports whether the list is to say what each call lacks.
func (p callsPage) AboutEvidence() bool {
	return slices.ContainsFunc(p.Terms, report.Term.AboutEvidence)
}

func (c *console) calls(v *visit) (err error) {
	page := callsPage{Typed: v.Form, Classes: slices.Concat(call.Classes, []call.Class{call.Ungated, call.NoPermission})}
	page.Selection, err = v.selection()
	if err != nil {
		return err
	}
	if page.At != 0 && v.typed("search") != "" {
		return problem{http.StatusBadRequest, "Search not possible",
			"A search looks at the calls as they are now, so it takes no log position."}
	}
	selection := page.Selection
	for _, field := range []string{"class", "tool"} {
		if v.typed(field) != "" {
			selection.Terms = append(slices.Clip(selection.Terms), report.Term{Dimension: report.Dimension(field), Value: v.typed(field)})
		}
	}
	filter := store.Search{CallFilter: selection.Filter()}
	filter.Session, filter.Text = v.typed("session"), v.typed("search")
	page.Narrowed = len(selection.Terms) > len(page.Terms) || filter.Session != "" || page.Workflow != "" || page.Period.Bounded()
	err = c.Store.Search(v.Context(), filter, v.page(), func(r store.Reader, found store.Found) (err error) {
		page.Pager = v.pager(found.Total)
		page.Rows, err = rows(v.Context(), r, found.Calls)
		return err
	})
	if err != nil {
		return explainPosition(err)
	}
	return c.render(v, http.StatusOK, "calls", page)
}
