package qualify

import (
	_ "embed" // for the layouts
	"fmt"
	html "html/template"
	"io"
	"slices"
	"strings"
	text "text/template"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/build"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// Report is the record of one run. It holds no conclusion, which is the company's to draw.
type Report struct {
	Result      Result         `json:"result"`
	Summary     string         `json:"summary"`
	Scope       string         `json:"scope"`
	IntendedUse string         `json:"intended_use"`
	Method      []string       `json:"method"`
	Build       build.Identity `json:"build"`
	Started     time.Time      `json:"started_at"`
	Finished    time.Time      `json:"finished_at"`
	Issues      []string       `json:"issues"` // one for each case that failed or was missed
	Cases       []Case         `json:"cases"`
	Controls    []Control      `json:"controls"`      // none in a live run
	Live        *Live          `json:"live,omitzero"` // nil unless it is a live run
}

const (
	scope = "This run qualifies this build of Holdpoint against a simulator. " +
		"It does not qualify the live platform, nor your policy, agents or installation. " +
		"Holdpoint supports controls; a company validates its own use."
	intendedUse = "Holdpoint records the tool calls of Claude Managed Agents, " +
		"answers the paused ones by rule or by a named person's signature, and keeps evidence that can be verified."
)

var method = []string{
	"Each case ran this executable's server on loopback, with a new SQLite store, " +
		"a simulator of the platform and an example quality system. " +
		"The simulator follows the platform's documentation, and has never been compared with the live service.",
	"The steps are scripted. People are test accounts, which sign through the HTTP API with passwords. " +
		"Accounts, inspections, packs, reviews, backups, rotations, " +
		"holds and lists for erasure come from the code behind those commands and pages, which is called directly. " +
		"The server polls 20 times as often as usual, with no limit on its reads, and where time passes its clock is moved on.",
	"“Simulator” is what really became of a call, and which answers the platform received. “Log” " +
		"is the call's class in Holdpoint's store. A step passes if what it observed is, to the letter, what it expected.",
}

func (r *Report) conclude() {
	r.Scope, r.Method = scope, method
	r.finish()
	r.Result = combinedResult(r.Cases)
	r.Summary = fmt.Sprintf("Of %d cases, %d passed and %d failed.", len(r.Cases), r.Count(Passed), r.Count(Failed))
	if r.Count(NotRun) > 0 {
		r.Summary += fmt.Sprintf(" This is a partial run, which left out %d and does not qualify the build.", r.Count(NotRun))
	}
	r.Controls = Controls()
	for i, control := range r.Controls {
		if len(control.Cases) > 0 {
			uncited := func(c Case) bool { return !slices.Contains(control.Cases, c.ID) }
			r.Controls[i].Result = combinedResult(slices.DeleteFunc(slices.Clone(r.Cases), uncited))
		}
	}
}

// finish notes the time and the issues.
func (r *Report) finish() {
	r.IntendedUse, r.Finished = intendedUse, time.Now()
	for _, c := range r.Cases {
		if i := slices.IndexFunc(c.Steps, func(s Step) bool { return s.Result == Failed }); i >= 0 {
			s := c.Steps[i]
			issue := fmt.Sprintf("%s failed at step %d. Expected: %s Observed: %s", c.ID, i+1, s.Expected, s.Observed)
			r.Issues = append(r.Issues, issue)
		}
	}
}

// Count counts the cases that have a result.
func (r *Report) Count(result Result) (n int) {
	for _, c := range r.Cases {
		if c.Result == result {
			n++
		}
	}
	return n
}

func combinedResult(cases []Case) Result {
	some := func(result Result) bool {
		return slices.ContainsFunc(cases, func(c Case) bool { return c.Result == result })
	}
	switch {
	case some(Failed):
		return Failed
	case !some(Passed):
		return NotRun
	case some(NotRun):
		return Incomplete
	}
	return Passed
}

// Coverage counts the controls by support, so that a run that passed is not read as covering them all.
func (r *Report) Coverage() string {
	count := map[Support]int{}
	for _, c := range r.Controls {
		count[c.Support]++
	}
	return fmt.Sprintf("Of %d controls, %d are covered by cases, %d are partly supported, "+
		"%d are supported with no case, and %d are unsupported.",
		len(r.Controls), count[Covered], count[Partly], count[Untested], count[Unsupported])
}

// Against is what a title adds for a live run, so that one against a stand-in cannot pass for another.
func (r *Report) Against() string {
	if r.Live == nil {
		return ""
	}
	return " against " + visible.Line(r.Live.URL)
}

// Facts lists what was tested, and when.
func (r *Report) Facts() [][2]string {
	return append(r.Live.facts(), [][2]string{
		{"Version", r.Build.Version}, {"Revision", r.Build.Source()}, {"SHA-256", r.Build.SHA256},
		{"Built with", r.Build.Go + " for " + r.Build.Platform}, {"Platform SDK", r.Build.SDK},
		{"Started", when(r.Started)}, {"Finished", when(r.Finished)},
	}...)
}

func when(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }

var (
	//go:embed report.txt
	textLayout string
	//go:embed report.html
	htmlLayout string

	helpers = map[string]any{
		"when": when, "wrap": wrap, "join": strings.Join, "line": visible.Line,
		"upper":  func(v any) string { return strings.ToUpper(fmt.Sprint(v)) },
		"number": func(i int) int { return i + 1 },
		"legend": func() []string { return legend },
	}
)

// Write writes the report as text, json or html.
func (r *Report) Write(w io.Writer, format string) error {
	switch format {
	case "json":
		encoded, err := visible.JSON(r)
		if err == nil {
			_, err = w.Write(encoded)
		}
		return err
	case "html":
		return html.Must(html.New("report").Funcs(helpers).Parse(htmlLayout)).Execute(w, r)
	}
	return text.Must(text.New("report").Funcs(helpers).Parse(textLayout)).Execute(w, r)
}

// wrap breaks a paragraph into lines that begin at the given column. The caller indents the first.
func wrap(column int, paragraph string) string {
	const width = 100
	var lines []string
	for _, word := range strings.Fields(visible.Line(paragraph)) {
		if last := len(lines) - 1; last >= 0 && column+len([]rune(lines[last]+word)) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", column))
}
