package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type exceptionsPage struct {
	Show     string // mine, all, or empty for the open ones
	Filter   store.ExceptionFilter
	Filtered bool
	Together string // where several of them can be closed; may be empty
	Causes   []call.Cause
	Rows     []exceptionRow
	Pager    pager
}

type exceptionRow struct {
	*call.Exception
	Badge     badge
	OwnerName string
}

func exceptionRowOf(state *service.State, x *call.Exception, now time.Time) exceptionRow {
	b := badge{Label: x.State(now), Tone: wait}
	switch {
	case !x.Open():
		b.Tone, b.Signed = good, true
	case x.Overdue(now):
		b.Tone = warn
	}
	return exceptionRow{x, b, nameOf(state, x.Owner)}
}

// exceptionFilter returns the filter in the fields show, cause and session.
func (v *visit) exceptionFilter() store.ExceptionFilter {
	filter := store.ExceptionFilter{Cause: call.Cause(v.typed("cause")), Session: v.typed("session"), Open: v.typed("show") != "all"}
	if v.typed("show") == "mine" {
		filter.Owner = v.account.User
	}
	return filter
}

func (c *console) exceptions(v *visit) error {
	filter := v.exceptionFilter()
	page := exceptionsPage{Filter: filter, Causes: slices.Sorted(slices.Values(call.Causes))}
	page.Filtered = filter.Cause != "" || filter.Session != ""
	if show := v.typed("show"); show == "all" || show == "mine" {
		page.Show = show
	}
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	all, total, err := c.Store.Exceptions(v.Context(), page.Filter, v.page())
	if err != nil {
		return err
	}
	for _, x := range all {
		page.Rows = append(page.Rows, exceptionRowOf(state, x, c.Store.Now()))
	}
	if total > 1 && filter.Open && authority.Barred(v.account, c.Store.Now()) == "" {
		page.Together = "/exceptions/together?" + v.URL.RawQuery
	}
	page.Pager = v.pager(total)
	return c.render(v, http.StatusOK, "exceptions", page)
}

type exceptionPage struct {
	exceptionRow
	Ownership ownership
	Rows      []row
	Payloads  []dossier.Entry
	Signing   signingForm
}

func (c *console) exception(v *visit) error {
	ctx, now := v.Context(), c.Store.Now()
	var page exceptionPage
	err := c.Store.View(ctx, func(r store.Reader) error {
		x, err := r.Exception(ctx, v.PathValue("id"))
		if err != nil {
			return err
		}
		state, session, err := stateAndSession(ctx, r, x.Session)
		if err != nil {
			return err
		}
		page.Signing, err = c.signing(v, r, evidence.ActDispose, evidence.Subject{Exception: x.ID})
		if err != nil {
			return err
		}
		page.exceptionRow = exceptionRowOf(state, x, now)
		couldOwn := func(a *service.Account) bool { return x.Open() && authority.CanOwn(a, session.Workflow, now) }
		page.Ownership = v.ownership(state, x.Owner, now, couldOwn)
		calls := make([]*call.Call, len(x.Calls))
		for i, id := range x.Calls {
			calls[i], err = r.Call(ctx, x.Session, id)
			if err != nil {
				return err
			}
		}
		page.Rows, err = rows(ctx, r, calls)
		if err != nil {
			return err
		}
		page.Payloads, err = dossier.Entries(ctx, r, x.Entries)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "exception", page)
}
