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
	Causes   []call.Cause
	Rows     []exceptionRow
	Pager    pager
}

type exceptionRow struct {
	*call.Exception
	Standing  badge
	OwnerName string
}

func exceptionRowOf(state *service.State, x *call.Exception, now time.Time) exceptionRow {
	standing := badge{Label: "Open", Tone: wait}
	switch {
	case !x.Open():
		standing = badge{"Closed by signature", good, true}
	case !x.Due.IsZero() && now.After(x.Due):
		standing = badge{Label: "Overdue", Tone: warn}
	case len(x.Dispositions) > 0:
		standing.Label = "Open again"
	}
	return exceptionRow{x, standing, nameOf(state, x.Owner)}
}

func (c *console) exceptions(v *visit) error {
	page := exceptionsPage{Show: v.typed("show"), Causes: slices.Sorted(slices.Values(call.Causes)), Filter: store.ExceptionFilter{Cause: call.Cause(v.typed("cause")), Session: v.typed("session")}}
	page.Filtered = page.Filter != store.ExceptionFilter{}
	switch page.Show {
	case "all":
	case "mine":
		page.Filter.Open, page.Filter.Owner = true, v.account.User
	default:
		page.Filter.Open, page.Show = true, ""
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
		state, err := r.Service(ctx)
		if err != nil {
			return err
		}
		page.Signing, err = c.signing(v, r, evidence.ActDispose, evidence.Subject{Exception: x.ID})
		if err != nil {
			return err
		}
		page.exceptionRow = exceptionRowOf(state, x, now)
		page.Ownership = v.ownership(state, x.Owner, now, func(a *service.Account) bool { return x.Open() && authority.CanOperate(a, now) })
		calls := make([]*call.Call, len(x.Calls))
		for i, id := range x.Calls {
			if calls[i], err = r.Call(ctx, x.Session, id); err != nil {
				return err
			}
		}
		if page.Rows, err = rows(ctx, r, calls); err != nil {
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
