package inspect

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var p printer
	for _, in := range r.Agents {
		p.inspection(in, r.Policy != "")
	}
	if len(r.Unread) > 0 {
		p.line("Not read")
		p.findings(&Inspection{Findings: r.Unread})
	}
	summary := fmt.Sprintf("%s, %s.", count(len(r.Agents), "agent"), count(r.Findings, "finding"))
	if r.Policy == "" {
		summary += " To check the tools against your rules, add --policy FILE."
	}
	p.line("%s", summary)
	_, err := io.WriteString(w, p.String())
	return err
}

func count(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

type printer struct{ strings.Builder }

// line writes one line. A line break in it is escaped, so an agent's text cannot start a line of its own.
func (p *printer) line(format string, args ...any) {
	p.WriteString(visible.Line(fmt.Sprintf(format, args...)) + "\n")
}

// table writes rows in columns, and a blank line.
func (p *printer) table(rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, "\t", visible.Line(cell))
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a Builder takes every write
	for line := range strings.Lines(aligned.String()) {
		p.line("%s", strings.TrimRight(line, " \n"))
	}
	p.line("")
}

func (p *printer) inspection(in *Inspection, hasPolicy bool) {
	p.line("%s", in.Name)
	p.table(in.facts())
	if len(in.Tools) == 0 {
		p.line("  It has no tools.")
	} else {
		p.table(in.table(hasPolicy))
		if n := len(in.Unasked()); n > 0 {
			p.line("  %s can run unasked. Holdpoint records such calls, and cannot stop them.", count(n, "tool"))
		} else {
			p.line("  Nothing runs unasked.")
		}
	}
	for _, note := range in.Notes {
		p.line("  %s", note)
	}
	p.line("")
	if hasPolicy && len(in.CustomTools) > 0 {
		const none = "not declared"
		rows := [][]string{{"CUSTOM TOOL", "DESTINATION", "RECORD TYPE", "CREDENTIAL"}}
		for _, t := range in.CustomTools {
			rows = append(rows, []string{t.Name, cmp.Or(t.Destination, none), cmp.Or(t.RecordType, none), cmp.Or(t.Credential, none)})
		}
		p.table(rows)
	}
	p.findings(in)
}

func (p *printer) findings(in *Inspection) {
	var unfixable []string
	for i, f := range in.Findings {
		p.line("  Finding %d: %s", i+1, f.Text)
		p.line("    %s", f.Fix)
		p.line("")
		if !f.Fixable {
			unfixable = append(unfixable, fmt.Sprint(i+1))
		}
	}
	if in.Corrected == nil {
		return
	}
	if len(unfixable) == 0 {
		p.line("  The corrected tools block:")
	} else {
		p.line("  The corrected tools block, which settles every finding but %s:", strings.Join(unfixable, ", "))
	}
	if in.Corrected.Masked {
		p.line("  (Parts of URLs in it are masked as ***. Put them back when you paste it.)")
	}
	p.WriteString("\n" + in.Corrected.Text + "\n")
}

func (in *Inspection) facts() (rows [][]string) {
	add := func(name string, values ...string) {
		if value := strings.Join(values, ", "); value != "" {
			rows = append(rows, []string{name, value})
		}
	}
	if in.Source != in.ID {
		add("Source", in.Source)
	}
	if in.Version > 0 {
		add("Id", in.ID, fmt.Sprint("version ", in.Version))
	} else {
		add("Id", in.ID)
	}
	add("On the roster of", in.RosterOf)
	add("Model", in.Model)
	add("Workflow", in.Workflows...)
	for _, server := range in.Servers {
		add("MCP server", server.Name+" at "+server.URL)
	}
	add("Vaults", in.Vaults...)
	add("Delegates to", in.Roster...)
	return rows
}

func (in *Inspection) table(hasPolicy bool) [][]string {
	rows := [][]string{{"TOOL", "PERMISSION", "EFFECT", "RULES"}}
	for _, r := range in.Tools {
		row := []string{r.Tool, r.Permission, r.Effect(), strings.Join(r.Rules, ", ")}
		if !r.Enabled {
			row[1] = "-"
		} else if r.Domains != "" {
			row[2] += " (" + r.Domains + ")"
		}
		if r.Unclassified {
			row[3] = strings.TrimSpace(row[3] + " " + r.mark())
		}
		rows = append(rows, row)
	}
	if !hasPolicy {
		rows[0][3] = ""
	}
	return rows
}

// mark is for a tool that no rule classifies.
func (r Row) mark() string {
	if r.ReadOnlyHint {
		return "(unclassified; its system says that it only reads)"
	}
	return "(unclassified)"
}
