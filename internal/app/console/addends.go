package console

import (
	"net/http"
	"net/url"

	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

type addendsPage struct {
	*report.Sum
	Figure string
	Rows   []addendRow
	Pager  pager
}

type addendRow struct {
	report.SessionShare
	Title string // as it is now
}

// addends lists the sessions behind a figure of coverage or usage.
func (c *console) addends(v *visit) error {
	over, err := v.selection()
	if err != nil {
		return err
	}
	var page addendsPage
	if page.Sum, err = report.ParseSum(over, v.typed("figure")); err != nil {
		return notAList(err)
	}
	err = c.Store.View(v.Context(), func(r store.Reader) error {
		all, figure, err := page.SessionShares(v.Context(), r)
		if err != nil {
			return positioned(err)
		}
		page.Figure, page.Pager = figure, v.pager(len(all))
		for _, a := range within(all, v.page()) {
			s, err := r.Session(v.Context(), a.ID)
			if err != nil {
				return err
			}
			page.Rows = append(page.Rows, addendRow{a, s.Title})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "addends", page)
}

// CallsOf is the address of a session's calls in the figure's period, as they stood.
func (p addendsPage) CallsOf(session string) string {
	return callsPath(&report.Selection{Query: p.Query}) + "&session=" + url.QueryEscape(session)
}
