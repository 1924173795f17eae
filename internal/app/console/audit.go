package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// shownItems is how many of a group's items a review's page starts with.
const shownItems = 10

type auditPage struct {
	documentView
	Review  *audit.Review
	Family  auditRow // the review that it is, or that it is an addendum to
	Waiting string   // whose acts still need a reviewer

	Exceptions, Signs []*itemGroup
	Decisions         *itemGroup
	Only              *itemGroup // the page shows nothing else
	Pager             pager
	Shortened         bool
	Drawn             []drawnRow

	MayFreeze bool
	Signing   signingForm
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

func (c *console) audit(v *visit) error {
	ctx := v.Context()
	page := auditPage{Review: &audit.Review{}, MayFreeze: authority.Barred(v.account, c.Store.Now()) == ""}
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
		if err != nil {
			return err
		}
		if err := r.ReadDocument(ctx, d, page.Review); err != nil {
			return err
		}
		page.documentView, page.Waiting = auditView(state, d), unreviewed(state, d)
		gaps, err := audit.FindGaps(ctx, r)
		if err != nil {
			return err
		}
		page.Family, err = auditRowOf(ctx, r, state, all.Family(first), gaps)
		if err != nil {
			return err
		}
		if err := page.fillRows(ctx, r, v, state); err != nil {
			return err
		}
		if page.Only != nil {
			return nil
		}
		page.Drawn, err = c.drawnRows(ctx, r, v, d)
		if err != nil {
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
			byKey[key] = g
			p.Exceptions = append(p.Exceptions, g)
		}
		g.Total++
		g.all = append(g.all, item)
		if item.Open {
			g.Open++
		}
	}
	return slices.Concat(p.Exceptions, p.Signs, []*itemGroup{p.Decisions})
}

// fillRows gives each group its rows: the first few, all of them, or a page of the one that was asked for.
func (p *auditPage) fillRows(ctx context.Context, r store.Reader, v *visit, state *service.State) error {
	only := v.typed("only")
	waiting := authority.Unreviewed(state, p.Document)
	reviewed := func(item audit.Item) bool {
		waits := slices.ContainsFunc(waiting, func(users []string) bool { return slices.Equal(users, item.Parties) })
		return len(p.Signatures) > 0 && !waits
	}
	for _, g := range p.group() {
		items := moveToEnd(g.all, reviewed) // what is left for a second reviewer comes first
		switch {
		case only == g.Key:
			p.Only = g
			items, p.Pager = pageOf(v, items)
		case only != "":
			continue
		case !v.Form.Has("all") && g != p.Decisions && g.Total > shownItems:
			items, p.Shortened = items[:shownItems], true
		}
		for _, item := range items {
			row := itemRow{Item: item, Path: itemPath(p.Entry, item)}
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

// moveToEnd returns the items with the chosen ones last, and otherwise in their order.
func moveToEnd(items []audit.Item, chosen func(audit.Item) bool) []audit.Item {
	var first, last []audit.Item
	for _, item := range items {
		if chosen(item) {
			last = append(last, item)
		} else {
			first = append(first, item)
		}
	}
	return append(first, last...)
}

func itemPath(review int64, item audit.Item) string {
	switch {
	case item.Kind == audit.Decisions:
		return countedPath(item.Account, review)
	case item.Exception != "":
		return "/exceptions/" + item.Exception
	case item.Call != "":
		return callPath(item.Session, item.Call)
	case item.Account != "":
		return personPath(item.Account)
	case item.About == 0:
		return ""
	case item.Kind == audit.Stop:
		return fmt.Sprint("/stops/", item.About)
	case item.Kind == audit.Pilot:
		return fmt.Sprint("/pilots/", item.About)
	case item.Kind == audit.Setting:
		return fmt.Sprint("/criticality/", item.About)
	case item.Kind == audit.Refrozen:
		return fmt.Sprint("/audits/", item.About)
	}
	return fmt.Sprint("/policy/", item.About)
}
