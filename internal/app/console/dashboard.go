package console

import (
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

func (c *console) dashboardRoutes(mux *http.ServeMux) {
	mux.Handle("GET /dashboard", c.private(c.dashboard))
	mux.Handle("GET /figures", c.private(func(v *visit) error { return c.figures(v, "Figures", (*report.Report).Sections) }))
	mux.Handle("GET /costs", c.private(func(v *visit) error { return c.figures(v, "Costs", (*report.Report).CostSheet) }))
	mux.Handle("GET /dashboard/sessions", c.private(c.sessionShares))
	mux.Handle("GET /costs/sessions", c.private(c.sessionShares))
}

// reportPage is what the dashboard, the figures and the costs have in common.
type reportPage struct {
	*report.Report // nil if the form has a mistake

	Title, Path string
	Typed       url.Values
	Cause       string // the mistake
	Workflows   []string
	Shortcuts   []shortcut
	Chart       template.HTML
	Waited      string // by now, the oldest pending call; empty if there is none, or the report is of the past
}

type dashboardPage struct {
	reportPage
	Glance report.Glance
	Proxy  store.ProxyShare // as of now, since no report has it
	Stated []statedWorkflow // likewise
}

func (c *console) dashboard(v *visit) error {
	return c.withReport(v, "Dashboard", func(common reportPage) (err error) {
		page := dashboardPage{reportPage: common, Glance: common.Glance()}
		page.Proxy, err = c.Store.ProxyShare(v.Context(), page.Period, page.Workflow)
		if err != nil {
			return err
		}
		page.Stated, err = c.statedWorkflows(v)
		if err != nil {
			return err
		}
		return c.render(v, http.StatusOK, "dashboard", page)
	})
}

// withReport calls show with the report that the form asks for. It shows the form again if that has
// a mistake, and hands over a file if a format is named.
func (c *console) withReport(v *visit, title string, show func(reportPage) error) error {
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	now := c.Store.Now()
	page := reportPage{Title: title, Path: v.URL.Path, Typed: v.Form, Shortcuts: v.shortcuts(now)}
	page.Workflows = v.reach().Among(state.Terms.Workflows)
	if typed := v.typed("workflow"); typed != "" && !slices.Contains(page.Workflows, typed) {
		page.Workflows = append(slices.Clone(page.Workflows), typed)
	}
	page.Report, err = c.typedReport(v)
	if mistake, refused := asRefusal(err); refused {
		page.Cause = mistake.Text
		return c.render(v, mistake.Status, "figures", figuresPage{reportPage: page})
	}
	if err != nil {
		return err
	}
	if format := v.typed("format"); format != "" {
		return download.Report(v.w, page.Report, format)
	}
	if v.typed("at") == "" && page.Pending.Count > 0 {
		page.Waited = prose.Span(now.Sub(page.Pending.Oldest))
	}
	page.Chart, err = page.Report.Chart(callsPath)
	if err != nil {
		return err
	}
	return show(page)
}

func (c *console) typedReport(v *visit) (*report.Report, error) {
	q, err := v.query()
	if err != nil {
		return nil, err
	}
	if format := v.typed("format"); format != "" && download.ReportTypes[format] == "" {
		return nil, problem{http.StatusBadRequest, "Format not understood", "A report comes as html, csv or json."}
	}
	r, err := report.For(v.Context(), c.Store, q)
	return r, explainPosition(err)
}

func callsPath(s *report.Selection) string { return "/calls?" + s.Values().Encode() }

// Pinned is the address of the same figures on another page, or in a file.
func (p reportPage) Pinned(path, format string) string {
	values := report.Selection{Query: p.Query()}.Values()
	if format != "" {
		values.Set("format", format)
	}
	return path + "?" + values.Encode()
}

// shortcut is a link to the figures of another period.
type shortcut struct {
	Label, Path string
	Chosen      bool
}

// shortcuts are the periods that people ask for most, in the page's zone.
func (v *visit) shortcuts(now time.Time) []shortcut {
	zone := v.pageZone()
	year, month, _ := now.In(zone).Date()
	shown, err := v.period()
	link := func(label string, fields url.Values) shortcut {
		offered, _ := period.Parse(fields.Get("from"), fields.Get("to"), zone.String()) // we wrote them
		if workflow := v.typed("workflow"); workflow != "" {
			fields.Set("workflow", workflow)
		}
		chosen := err == nil && offered.From.Equal(shown.From) && offered.Until.Equal(shown.Until)
		return shortcut{label, v.URL.Path + "?" + fields.Encode(), chosen}
	}
	return []shortcut{
		link("This month", monthFields(year, month, zone)),
		link("Last month", monthFields(year, month-1, zone)),
		link("All time", url.Values{"zone": {zone.String()}}),
	}
}
