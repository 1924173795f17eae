package console

import (
	"bytes"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

func (c *console) dashboardRoutes(mux *http.ServeMux) {
	mux.Handle("GET /dashboard", c.private(func(v *visit) error { return c.figures(v, "Dashboard", (*report.Report).Sections) }))
	mux.Handle("GET /costs", c.private(func(v *visit) error { return c.figures(v, "Costs", (*report.Report).CostSheet) }))
	mux.Handle("GET /dashboard/sessions", c.private(c.sessionShares))
	mux.Handle("GET /costs/sessions", c.private(c.sessionShares))
}

type figuresPage struct {
	*report.Report
	Title, Path string
	Typed       url.Values
	Workflows   []string
	Shown       []report.Section
	Chart       template.HTML
	Waited      string           // by now, the oldest pending call; empty if there is none, or the report is of the past
	Proxy       store.ProxyShare // as of now, since no report has it; zero on the page of costs
	now         time.Time
}

var downloads = map[string]string{"html": "text/html; charset=utf-8", "csv": "text/csv; charset=utf-8", "json": "application/json"}

// figures shows sections of a report, or hands over all of it as a file.
func (c *console) figures(v *visit, title string, sections func(*report.Report) []report.Section) error {
	q, err := v.query()
	if err != nil {
		return err
	}
	format := v.typed("format")
	if format != "" && downloads[format] == "" {
		return problem{http.StatusBadRequest, "Format not understood", "A report comes as html, csv or json."}
	}
	r, err := report.For(v.Context(), c.Store, q)
	if err != nil {
		return explainPosition(err)
	}
	if format != "" {
		var file bytes.Buffer
		if err := r.Write(&file, format); err != nil {
			return err
		}
		v.w.Header().Set("Content-Type", downloads[format])
		v.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="holdpoint-report-%d.%s"`, r.Entries, format))
		_, _ = file.WriteTo(v.w) // it fails only if the browser has gone
		return nil
	}
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	page := figuresPage{
		Report: r, Title: title, Path: v.URL.Path, Typed: v.Form,
		Workflows: v.reach().Among(state.Terms.Workflows), Shown: sections(r), now: c.Store.Now(),
	}
	if q.Workflow != "" && !slices.Contains(page.Workflows, q.Workflow) {
		page.Workflows = append(slices.Clone(page.Workflows), q.Workflow)
	}
	if q.At == 0 && r.Pending.Count > 0 {
		page.Waited = prose.Span(page.now.Sub(r.Pending.Oldest))
	}
	if page.Path == "/dashboard" {
		page.Proxy, err = c.Store.ProxyShare(v.Context(), q.Period, q.Workflow)
		if err != nil {
			return err
		}
	}
	page.Chart, err = r.Chart(callsPath)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "figures", page)
}

func callsPath(s *report.Selection) string { return "/calls?" + s.Values().Encode() }

// Pinned is the address of the same figures on another page, or in a file.
func (p figuresPage) Pinned(path, format string) string {
	values := report.Selection{Query: p.Query()}.Values()
	if format != "" {
		values.Set("format", format)
	}
	return path + "?" + values.Encode()
}

// shortcut is a link to the figures of another period.
type shortcut struct{ Label, Path string }

// Shortcuts are the periods that people ask for most, in the page's zone.
func (p figuresPage) Shortcuts() []shortcut {
	zone, _ := time.LoadLocation(p.Period.Zone) // the period was read in it
	year, month, _ := p.now.In(zone).Date()
	link := func(label string, period url.Values) shortcut {
		values := report.Selection{Query: report.Query{Workflow: p.Workflow}}.Values()
		maps.Copy(values, period)
		return shortcut{label, p.Path + "?" + values.Encode()}
	}
	return []shortcut{
		link("This month", monthFields(year, month, zone)),
		link("Last month", monthFields(year, month-1, zone)),
		link("All time", url.Values{"zone": {zone.String()}}),
	}
}

// figureTable is a table of a report, as far as a page shows it.
type figureTable struct {
	report.Table
	More int // rows left to the files
}

// maxRows is enough for every part of a timeline.
const maxRows = 50

// Table cuts a table down for the page.
func (figuresPage) Table(t report.Table) figureTable {
	more := max(len(t.Rows)-maxRows, 0)
	t.Rows = t.Rows[:len(t.Rows)-more]
	return figureTable{t, more}
}

// figurePath is the address of a figure's calls or sessions. It is empty if it has neither.
func figurePath(f report.Figure) string {
	switch {
	case f.Calls != nil:
		return callsPath(f.Calls)
	case f.Sessions != nil && f.Sessions.OfUsage():
		return "/costs/sessions?" + f.Sessions.Values().Encode()
	case f.Sessions != nil:
		return "/dashboard/sessions?" + f.Sessions.Values().Encode()
	}
	return ""
}

// Column is the heading of the column with a row's i-th figure.
func (t figureTable) Column(i int) string { return t.Heading(i + 1) }

// Badge is that of the class that a row is about, or nil.
func (t figureTable) Badge(row report.Row) *badge {
	if row.Class == "" {
		return nil
	}
	return new(classBadge(row.Class))
}
