package report

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Dimension is something that calls are told apart by.
type Dimension string

// The dimensions by which a report divides its census.
const (
	Tool          Dimension = "tool"
	Connector     Dimension = "connector"
	Tier          Dimension = "tier"
	Workflow      Dimension = "workflow"
	Agent         Dimension = "agent"
	Configuration Dimension = "configuration"
)

// Dimensions lists them.
var Dimensions = []Dimension{Tool, Connector, Tier, Workflow, Agent, Configuration}

// The other dimensions that a figure's calls are selected by.
const (
	group    Dimension = "group"
	class    Dimension = "class"
	reason   Dimension = "reason"
	answered Dimension = "answered"
	wait     Dimension = "wait"
	joined   Dimension = "evidence"
	queued   Dimension = "queued"
	lacks    Dimension = "lacks" // these three can have several values for one call
	signer   Dimension = "signer"
	signedAs Dimension = "signed"
)

var selectable = append([]Dimension{group, class, reason, answered, wait, joined, queued, lacks, signer, signedAs}, Dimensions...)

// Who answered a call.
const (
	platform = "platform"
	rules    = "rules"
	people   = "people"
	others   = "others"
)

func answerer(c call.Class) string {
	switch c { //nolint:exhaustive // the rest are others
	case call.AutoAllowed, call.ServerDenied, call.MissingTool:
		return platform
	case call.RuleAllowed, call.RuleDenied:
		return rules
	case call.HumanAllowed, call.HumanDenied:
		return people
	}
	return others
}

func (d Dimension) of(t call.ReportDimensions) string {
	switch d { //nolint:exhaustive // the rest have no single value
	case Tool:
		return t.Tool
	case Connector:
		return t.Connector
	case Tier:
		return string(t.Tier)
	case Workflow:
		return t.Workflow
	case Agent:
		return t.Agent
	case Configuration:
		return t.Config
	case group:
		return groupOf(t)
	case class:
		return string(t.Class)
	case reason:
		return cmp.Or(t.ReasonCode, call.NoReason)
	case answered:
		return answerer(t.Class)
	case wait:
		return t.Wait
	case joined:
		if len(t.Lacks) == 0 {
			return "joined"
		}
		return "incomplete"
	case queued:
		if t.Queued {
			return "yes"
		}
		return "no"
	}
	return ""
}

func groupOf(t call.ReportDimensions) string {
	switch {
	case t.Custom:
		return "custom"
	case t.Class == call.NoPermission:
		return "no_permission"
	}
	return "calls"
}

// Term requires a call to have a value of a dimension. The empty value is that of calls which have none.
type Term struct {
	Dimension
	Value string
}

func (t Term) String() string { return string(t.Dimension) + ":" + t.Value }

func (t Term) matches(c call.ReportDimensions) bool {
	if t.Dimension == lacks {
		return slices.Contains(c.Lacks, call.Lack(t.Value))
	}
	return t.of(c) == t.Value
}

// AboutEvidence reports whether the term selects calls by what their evidence lacks.
func (t Term) AboutEvidence() bool { return t.Dimension == joined || t.Dimension == lacks }

// ParseTerms reads terms as String writes them.
func ParseTerms(texts []string) (terms []Term, err error) {
	for _, text := range texts {
		d, value, found := strings.Cut(text, ":")
		if !found || !slices.Contains(selectable, Dimension(d)) {
			return nil, fmt.Errorf("%.60q is not something that calls can be selected by", text)
		}
		terms = append(terms, Term{Dimension(d), value})
	}
	return terms, nil
}

// Selection is the calls behind a figure.
type Selection struct {
	Query
	Terms []Term
}

// Filter selects the same calls in a store.
func (s Selection) Filter() store.CallFilter {
	f := store.CallFilter{From: s.Period.From, Until: s.Period.Until, At: s.At}
	var terms []Term
	for _, term := range s.Terms {
		switch term.Dimension { //nolint:exhaustive // the rest are among call.ReportDimensions
		case signer:
			f.Signer = term.Value
		case signedAs:
			f.Decision = term.Value
		default:
			terms = append(terms, term)
		}
	}
	if len(terms) > 0 || s.Workflow != "" {
		f.Dimensions = func(t call.ReportDimensions) bool {
			fails := func(term Term) bool { return !term.matches(t) }
			return verdict.InWorkflow(t.Workflow, s.Workflow) && !slices.ContainsFunc(terms, fails)
		}
	}
	return f
}

// Values spells the selection as the fields of the console's list of calls.
func (s Selection) Values() url.Values {
	v := url.Values{"zone": {cmp.Or(s.Period.Zone, "UTC")}}
	// A bound is given as a day where it is one, since that is what a date field shows.
	bound := func(name string, t time.Time, back time.Duration) {
		if t.IsZero() {
			return
		}
		t = t.In(zoneOf(s.Period))
		beginsDay := t.Format("15:04:05.999999") == "00:00:00" && t.Add(-time.Microsecond).Day() != t.Day()
		if beginsDay {
			v.Set(name, t.Add(-back).Format(time.DateOnly))
		} else {
			v.Set(name, t.Format(time.RFC3339Nano))
		}
	}
	bound("from", s.Period.From, 0)
	bound("to", s.Period.Until, time.Microsecond)
	if s.Workflow != "" {
		v.Set("workflow", s.Workflow)
	}
	if s.At != 0 {
		v.Set("at", strconv.FormatInt(s.At, 10))
	}
	for _, t := range s.Terms {
		v.Add("only", t.String())
	}
	return v
}

// Query returns the query that gives this report again.
func (r *Report) Query() Query { return Query{r.Period, r.Workflow, r.Entries} }

func (r *Report) calls(terms ...Term) *Selection { return &Selection{r.Query(), terms} }
