package console

import (
	"net/http"
	"net/url"

	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

type sharesPage struct {
	*report.Sum
	Figure string
	Rows   []shareRow
	Pager  pager
}

type shareRow struct {
	report.SessionShare
	Title string // as it is now
}

// sessionShares lists the sessions behind a figure of coverage or usage.
func (c *console) sessionShares(v *visit) error {
	over, err := v.selection()
	if err != nil {
		return err
	}
	var page sharesPage
	page.Sum, err = report.ParseSum(over, v.typed("figure"))
	if err != nil {
		return badFilter(err)
	}
	err = c.Store.View(v.Context(), func(r store.Reader) error {
		all, figure, err := page.SessionShares(v.Context(), r)
		if err != nil {
			return explainPosition(err)
		}
		page.Figure = figure
		all, page.Pager = pageOf(v, all)
		for _, a := range all {
			s, err := r.Session(v.Context(), a.ID)
			if err != nil {
				return err
			}
			page.Rows = append(page.Rows, shareRow{a, s.Title})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "shares", page)
}

// CallsOf is the address of a session's calls in the figure's period, as they stood.
func (p sharesPage) CallsOf(session string) string {
	return callsPath(&report.Selection{Query: p.Query}) + "&session=" + url.QueryEscape(session)
}
