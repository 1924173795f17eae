package report

import (
	_ "embed" // for the page
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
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
		chart, err := r.Chart(nil)
		if err != nil {
			return err
		}
		return page.Execute(w, map[string]any{
			"Entries": r.Entries, "Scope": r.Scope(), "Caveat": r.Caveat(), "All": r.allSections(), "Chart": chart,
		})
	}
	return r.writeText(w)
}

func (r *Report) writeText(w io.Writer) error {
	var b strings.Builder
	b.WriteString(strings.TrimSpace(visible.Line(r.Scope())+"\n"+r.Caveat()) + "\n")
	for _, s := range r.allSections() {
		fmt.Fprintf(&b, "\n%s\n%s", strings.ToUpper(s.Title), wrapped(s.Note))
		for _, t := range s.Tables {
			b.WriteString("\n" + wrapped(t.Title) + wrapped(t.Note))
			t.writeText(&b)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (r *Report) allSections() []Section { return slices.Concat(r.Sections(), r.CostSheet()) }

// Caveat says why the figures may still grow, or have changed. It is empty if no reason is known.
func (r *Report) Caveat() string {
	var reasons []string
	if r.ErasedSince > 0 {
		reasons = append(reasons, "Not as first reported: "+number(r.ErasedSince)+
			" of the sessions went on after this position, and have since been erased. They count as they ended.")
	}
	if r.Provisional {
		reasons = append(reasons, fmt.Sprintf("Provisional: history has yet to be read in full for %s of the sessions.", number(r.Behind)))
	}
	if !r.DownSince.IsZero() {
		reasons = append(reasons, fmt.Sprintf("An outage that began on %s had not ended by this position.", r.localTime(r.DownSince)))
	}
	return strings.Join(reasons, " ")
}

// wrapped breaks our own prose into lines for a terminal.
func wrapped(text string) (lines string) {
	const width = 100
	words, line := strings.Fields(text), ""
	for i, word := range words {
		line = strings.TrimSpace(line + " " + word)
		if i == len(words)-1 || len(line)+len(words[i+1]) >= width {
			lines += line + "\n"
			line = ""
		}
	}
	return lines
}

// maxPadding keeps one long name from widening every line.
const maxPadding = 60

func (t Table) writeText(b *strings.Builder) {
	if len(t.Rows) == 0 {
		return
	}
	lines := [][]string{t.Head}
	for _, row := range t.Rows {
		line := []string{visible.Line(row.Name)}
		for _, f := range row.Figures {
			if f.Share != "" {
				f.Text += " (" + f.Share + ")"
			}
			line = append(line, f.Text)
		}
		lines = append(lines, line)
	}
	widths := make([]int, len(lines[1]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = min(max(widths[i], utf8.RuneCountInString(cell)), maxPadding)
		}
	}
	for n, line := range lines {
		if len(line) == 0 {
			continue
		}
		text := fmt.Sprintf("  %-*s", widths[0], line[0])
		for i, cell := range line[1:] {
			text += fmt.Sprintf("  %*s", widths[i+1], cell)
		}
		b.WriteString(strings.TrimRight(text, " ") + "\n")
		if n > 0 && t.Rows[n-1].Hint != "" {
			b.WriteString("    " + visible.Line(t.Rows[n-1].Hint) + "\n")
		}
	}
}

//go:embed report.html
var pageSource string

var page = template.Must(template.New("report").Funcs(template.FuncMap{"line": visible.Line}).Parse(pageSource))
