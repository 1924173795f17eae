package report

import (
	_ "embed" // for the page
	"encoding/csv"
	"fmt"
	"html/template"
	"io"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/internal/visible"
)

// Write prints the report as text, json, csv or html.
func (r *Report) Write(w io.Writer, format string) error {
	switch format {
	case "json":
		text, err := visible.JSON(r)
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	case "csv":
		return r.writeCSV(w)
	case "html":
		return page.Execute(w, map[string]any{"Facts": r.facts(), "Tables": r.tables()})
	}
	return r.writeText(w)
}

// facts are the sentences that say what the counts rest on.
func (r *Report) facts() []string {
	facts := []string{fmt.Sprintf("Sessions: %d (%d imported). Open exceptions: %d. Log entries: %d.", r.Sessions, r.Imported, r.Exceptions, r.Entries)}
	if r.Provisional {
		facts = append(facts, fmt.Sprintf("Provisional: history has yet to be read in full for %d of the sessions.", r.Behind))
	}
	if r.NoPermission > 0 {
		facts = append(facts, fmt.Sprintf("Agent and MCP calls that show no permission, and so are in no class: %d.", r.NoPermission))
	}
	return facts
}

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) + "%" }

func (r *Report) writeText(w io.Writer) error {
	var b strings.Builder
	b.WriteString(strings.Join(r.facts(), "\n") + "\n")
	for _, t := range r.tables() {
		fmt.Fprintf(&b, "\n%s: %d\n", t.Title, t.Total)
		for _, row := range t.Rows {
			if t.Total > 0 {
				fmt.Fprintf(&b, "  %-18s %7d  %6s of %d\n", visible.Line(row.Name), row.Count, percent(row.Share), t.Total)
			}
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (r *Report) writeCSV(w io.Writer) error {
	records := [][]string{{"group", "name", "count", "denominator", "share", "provisional"}}
	provisional := strconv.FormatBool(r.Provisional)
	for _, t := range r.tables() {
		for _, row := range t.Rows {
			share := ""
			if t.Total > 0 {
				share = strconv.FormatFloat(row.Share, 'f', 4, 64)
			}
			records = append(records, []string{t.Key, visible.Cell(row.Name), strconv.Itoa(row.Count), strconv.Itoa(t.Total), share, provisional})
		}
	}
	return csv.NewWriter(w).WriteAll(append(records, []string{"no_permission", "no_permission", strconv.Itoa(r.NoPermission), "", "", provisional}))
}

//go:embed report.html
var pageSource string

var page = template.Must(template.New("report").Funcs(template.FuncMap{"percent": percent, "line": visible.Line}).Parse(pageSource))
