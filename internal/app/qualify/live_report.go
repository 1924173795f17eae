package qualify

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/loopback"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// Live is what a report says of a live run besides its cases.
type Live struct {
	URL        string  `json:"url"`
	Workspace  string  `json:"workspace"`
	Model      string  `json:"model"`
	MaxCents   int64   `json:"max_cost_cents"`
	SpentCents int64   `json:"cost_cents"` // by the run's own count
	Made       []*Made `json:"made"`
}

// Made is something that a live run made on the platform.
type Made struct {
	Kind     string `json:"kind"`
	ID       string `json:"id"` // empty if the platform's answer was lost, so that it may not exist
	Archived bool   `json:"archived"`
	Problem  string `json:"problem,omitzero"` // why it is not archived
}

func (m Made) String() string {
	name := m.Kind + " " + cmp.Or(m.ID, "of unknown id")
	if m.Archived {
		return name + ": archived"
	}
	return name + ": NOT ARCHIVED. " + m.Problem
}

// leftovers names what has not been archived. It is nil if there is nothing.
func (l *Live) leftovers() error {
	var lines []string
	for _, m := range l.Made {
		if !m.Archived {
			lines = append(lines, "\n  "+visible.Line(m.String()))
		}
	}
	if lines == nil {
		return nil
	}
	return errors.New("archive these yourself:" + strings.Join(lines, ""))
}

func dollars(cents int64) string { return fmt.Sprintf("$%d.%02d", cents/100, cents%100) }

func (l *Live) place() [][2]string {
	return [][2]string{{"URL", l.URL}, {"Workspace", l.Workspace}, {"Model", l.Model}}
}

func (l *Live) facts() [][2]string {
	if l == nil {
		return nil
	}
	return append(l.place(), [2]string{"Cost", dollars(l.SpentCents) + " by the run's own count, of " + dollars(l.MaxCents) + " allowed"})
}

// plan says what a run will do, for its user to agree to.
func (r *Report) plan(o Options) string {
	var cases int
	for _, c := range r.Cases {
		if o.selects(c) && c.Layer != OutOfSight {
			cases++
		}
	}
	rows := append(r.Live.place(), [][2]string{
		{"Makes", "1 environment, 1 agent and up to " + prose.Count(cases, "session") + ", and archives them afterwards"},
		{"Spends", "at most " + dollars(r.Live.MaxCents) + " at list price, and the model request that crosses that"},
		{"Takes", "up to " + prose.Duration(o.Patience) + " a case, for " + prose.Count(cases, "case")},
	}...)
	var text strings.Builder
	text.WriteString("This run makes things on the platform, and spends money there.\n\n")
	for _, row := range rows {
		fmt.Fprintf(&text, "  %-11s%s\n", row[0], visible.Line(row[1]))
	}
	text.WriteString("\nIt reads, answers, stops and archives only its own sessions. Any other Holdpoint that watches\n" +
		"this workspace will record them, and may answer them first. So use a workspace that has none.\n")
	return text.String()
}

var liveMethod = []string{
	"This executable's server ran on loopback with a new SQLite store, and saw only the run's own sessions. " +
		"In each, a model was asked to make one harmless call. People are test accounts, which sign through the HTTP API with passwords.",
	"“Platform” is what the session's history showed, in a read of the run's own. “Log” is the call's class in Holdpoint's store. " +
		"A step has held if what it observed is, to the letter, what it expected. " +
		"It is “not observed”, which shows nothing either way, if the model did not do as it was asked, " +
		"the platform was out of reach, or the run was cut short.",
}

// Missed returns the cases that a live run was to observe, and did not. One that no run can observe
// is among them only if it was chosen, as every case of a partial run was.
func (r *Report) Missed() (missed []Case) {
	partial := r.Count(NotRun) > 0
	for _, c := range r.Cases {
		if c.Result == NotObserved && (partial || c.Layer != OutOfSight) {
			missed = append(missed, c)
		}
	}
	return missed
}

// concludeLive is conclude for a live run. stopped is why it was cut short, or nil.
func (r *Report) concludeLive(stopped error) {
	r.Method, r.Controls = liveMethod, []Control{}
	r.Scope = "This run shows what " + r.Live.URL + " did, once, with one model. "
	if address, err := url.Parse(r.Live.URL); err == nil && loopback.Is(address.Hostname()) {
		r.Scope += "That address is on the machine that made the run, so this record is no evidence about the live platform. "
	}
	r.Scope += "It does not qualify your policy, agents or installation. Holdpoint supports controls; a company validates its own use."

	r.finish()
	r.Summary = fmt.Sprintf("Of %d cases, %d held, %d failed and %d went unobserved.",
		len(r.Cases), r.Count(Held), r.Count(Failed), r.Count(NotObserved))
	if r.Count(NotRun) > 0 {
		r.Summary += fmt.Sprintf(" This is a partial run, which left out %d.", r.Count(NotRun))
	} else {
		r.Summary += fmt.Sprintf(" No run can observe %d of them.", len(unobservable))
	}
	if r.Count(NotObserved) > 0 {
		r.Summary += " What was not observed has not passed."
	}
	for _, c := range r.Missed() {
		i := slices.IndexFunc(c.Steps, func(s Step) bool { return s.Result == NotObserved })
		r.Issues = append(r.Issues, fmt.Sprintf("%s, step %d, was not observed. %s", c.ID, i+1, c.Steps[i].Observed))
	}
	if stopped != nil {
		r.Issues = append(r.Issues, fmt.Sprintf("The run was cut short: %v.", stopped))
	}
	for _, m := range r.Live.Made {
		if !m.Archived {
			r.Issues = append(r.Issues, m.String())
		}
	}

	leftOut := func(c Case) bool { return c.Result == NotRun && c.Layer != OutOfSight }
	switch {
	case r.Count(Failed) > 0:
		r.Result = Failed
	case r.Count(Held) == 0:
		r.Result = NotObserved
	case len(r.Missed()) > 0, slices.ContainsFunc(r.Cases, leftOut):
		r.Result = Incomplete
	default:
		r.Result = Held
	}
}
