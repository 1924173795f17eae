package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// shownItems is how many of a group's items a review's page starts with.
const shownItems = 10

type auditPage struct {
	freezing
	filed
	Review  *audit.Review
	Family  auditRow // the review that it is, or that it is an addendum to
	Waiting string   // whose acts still need a reviewer

	Exceptions, Signs []*itemGroup
	Decisions         *itemGroup
	Only              *itemGroup // the page shows nothing else
	Pager             pager
	Shortened         bool
	Drawn             []drawnRow

	Checked, MayFreeze bool
	Signing            signingForm
}

// itemGroup is the items of one kind, or the exceptions of one cause.
type itemGroup struct {
	Key, Label, Rule string
	Total, Open      int
	Rows             []itemRow
	all              []audit.Item
}

type itemRow struct {
	audit.Item
	Path   string // empty if no page shows more
	Status badge  // empty until somebody has signed, unless the item is the visitor's own
	Closed bool   // the exception was open, and has been closed since
}

type drawnRow struct {
	service.Drawn
	Preview excerpt
	Status  badge
	Notes   []evidence.Signature
	CanNote bool
}

func (c *console) audit(v *visit) error {
	ctx := v.Context()
	page := auditPage{Review: &audit.Review{}, Checked: v.Form.Has("checked"), MayFreeze: authority.Barred(v.account, c.Store.Now()) == ""}
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, all, err := stateAndDocuments(ctx, r, evidence.KindAudit)
		if err != nil {
			return err
		}
		d, err := all.At(v.entry())
		if err != nil {
			return err
		}
		first, err := all.At(cmp.Or(d.Follows, d.Entry))
		if err := cmp.Or(err, r.ReadDocument(ctx, d, page.Review)); err != nil {
			return err
		}
		page.filed, page.Waiting = filedAudit(state, d), unreviewed(state, d)
		gaps, err := audit.FindGaps(ctx, r, all)
		if err != nil {
			return err
		}
		if page.Family, err = auditRowOf(ctx, r, state, all.Family(first), gaps); err != nil {
			return err
		}
		if err := page.list(ctx, r, v, state); err != nil || page.Only != nil {
			return err
		}
		if page.Drawn, err = c.drawnRows(ctx, r, v, d); err != nil {
			return err
		}
		page.Signing, err = c.signingOn(v, r, d)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "audit", page)
}

// unreviewed names the people whose acts no signature on a review covers.
func unreviewed(state *service.State, d *store.Document) string {
	var names []string
	for _, user := range slices.Concat(authority.Unreviewed(state, d)...) {
		names = append(names, nameOf(state, user))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// group sorts the review's items into the page's groups, and returns those.
func (p *auditPage) group() []*itemGroup {
	p.Decisions = &itemGroup{Key: string(audit.Decisions), Label: "Decisions by people"}
	byKey := map[string]*itemGroup{p.Decisions.Key: p.Decisions}
	for _, sign := range p.Review.Signs() {
		byKey[string(sign.Kind)] = &itemGroup{Key: string(sign.Kind), Label: sign.Label, Rule: sign.Rule}
		p.Signs = append(p.Signs, byKey[string(sign.Kind)])
	}
	for _, item := range p.Review.Items {
		key := cmp.Or(string(item.Cause), string(item.Kind))
		g := byKey[key]
		if g == nil {
			g = &itemGroup{Key: key, Label: cmp.Or(item.Cause.Label(), key)}
			byKey[key], p.Exceptions = g, append(p.Exceptions, g)
		}
		if g.Total, g.all = g.Total+1, append(g.all, item); item.Open {
			g.Open++
		}
	}
	return slices.Concat(p.Exceptions, p.Signs, []*itemGroup{p.Decisions})
}

// list gives each group its rows: the first few, all of them, or a page of the one that was asked for.
func (p *auditPage) list(ctx context.Context, r store.Reader, v *visit, state *service.State) error {
	only := v.typed("only")
	waiting := authority.Unreviewed(state, p.Document)
	reviewed := func(item audit.Item) bool {
		return len(p.Signatures) > 0 && !slices.ContainsFunc(waiting, func(users []string) bool { return slices.Equal(users, item.Parties) })
	}
	for _, g := range p.group() {
		// What is left for a second reviewer comes first.
		items := slices.Concat(slices.DeleteFunc(slices.Clone(g.all), reviewed), slices.DeleteFunc(g.all, func(item audit.Item) bool { return !reviewed(item) }))
		switch {
		case only == g.Key:
			items, p.Only, p.Pager = within(items, v.page()), g, v.pager(g.Total)
		case only != "":
			continue
		case !v.Form.Has("all") && g != p.Decisions && g.Total > shownItems:
			items, p.Shortened = items[:shownItems], true
		}
		for _, item := range items {
			row := itemRow{Item: item, Path: itemPath(item)}
			switch {
			case reviewed(item):
				row.Status = badge{Label: "Reviewed", Tone: good}
			case state.IsOneOf(v.account, item.Parties):
				row.Status = badge{Label: "Your own act", Tone: info}
			case len(p.Signatures) > 0:
				row.Status = badge{Label: "Not reviewed", Tone: wait}
			}
			if item.Open {
				x, err := r.Exception(ctx, item.Exception)
				if err != nil {
					return err
				}
				row.Closed = !x.Open()
			}
			g.Rows = append(g.Rows, row)
		}
	}
	if only != "" && p.Only == nil {
		return store.ErrNotFound
	}
	return nil
}

func itemPath(item audit.Item) string {
	switch {
	case item.Exception != "":
		return "/exceptions/" + item.Exception
	case item.Call != "":
		return callPath(item.Session, item.Call)
	case item.Account != "":
		return "/people/" + url.PathEscape(item.Account)
	case item.About == 0:
		return ""
	case item.Kind == audit.Stop:
		return fmt.Sprint("/stops/", item.About)
	case item.Kind == audit.Pilot:
		return fmt.Sprint("/pilots/", item.About)
	case item.Kind == audit.Refrozen:
		return fmt.Sprint("/audits/", item.About)
	}
	return fmt.Sprint("/policy/", item.About)
}

func (c *console) drawnRows(ctx context.Context, r store.Reader, v *visit, d *store.Document) (drawn []drawnRow, err error) {
	calls := make([]*call.Call, len(d.Sample))
	for i, s := range d.Sample {
		if calls[i], err = r.Call(ctx, s.Session, s.Call); err != nil {
			return nil, err
		}
	}
	all, err := rows(ctx, r, calls)
	for i, row := range all {
		canNote := authority.Signer{Account: v.account, Now: c.Store.Now()}.ForNote(row.Call).NoSigning == ""
		drawn = append(drawn, drawnRow{d.Sample[i], row.Preview, reviewStatus(d, row.Call), row.Call.Notes, canNote})
	}
	return drawn, err
}
