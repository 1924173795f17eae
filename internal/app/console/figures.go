package console

import (
	"net/http"

	"github.com/holdpoint/holdpoint/internal/view/report"
)

type figuresPage struct {
	reportPage
	Shown []report.Section
}

// figures shows sections of a report in full.
func (c *console) figures(v *visit, title string, sections func(*report.Report) []report.Section) error {
	return c.withReport(v, title, func(common reportPage) error {
		return c.render(v, http.StatusOK, "figures", figuresPage{common, sections(common.Report)})
	})
}

// figureTable is a table of a report, as far as a page shows it.
type figureTable struct {
	report.Table
	Zeros []string // the classes that have no calls, which are only named
	More  int      // rows left to the files
}

// maxRows is enough for every part of a timeline.
const maxRows = 50

// Table cuts a table down for the page, and leaves out the bars of nothing.
func (figuresPage) Table(t report.Table) figureTable {
	shown := figureTable{Table: t}
	shown.Rows = nil
	for _, row := range t.Rows {
		switch {
		case t.Bars && !row.Sum && row.Figures[0].IsZero():
			if row.Class != "" {
				shown.Zeros = append(shown.Zeros, row.Label)
			}
		case len(shown.Rows) == maxRows:
			shown.More++
		default:
			shown.Rows = append(shown.Rows, row)
		}
	}
	return shown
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
