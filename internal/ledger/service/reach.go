package service

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Reach is the workflows whose evidence someone may read. The zero Reach has none.
type Reach struct {
	Everything bool     // also what lies outside every workflow, and what is about all of them
	Workflows  []string // otherwise; sorted
}

// Reach joins the workflows of the account's grants. One grant for every workflow reaches everything.
func (a *Account) Reach(now time.Time) (r Reach) {
	for _, g := range a.InForce(now) {
		if g.Workflow == "" {
			return Reach{Everything: true}
		}
		r.Workflows = append(r.Workflows, g.Workflow)
	}
	slices.Sort(r.Workflows)
	r.Workflows = slices.Compact(r.Workflows)
	return r
}

// Has reports whether r takes in a session, a call or a document, given its workflows. One of them is enough.
func (r Reach) Has(workflows string) bool {
	return r.Everything || slices.ContainsFunc(r.Workflows, verdict.ParseWorkflows(workflows).Has)
}

// Among returns those of the named workflows that r has.
func (r Reach) Among(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !r.Has(name) })
}

// StopConcerns reports whether a stop bears on any of r's workflows.
func (s *State) StopConcerns(r Reach, stop Stop) bool {
	onEverything := stop.Session == "" && stop.Workflow == ""
	isInForce := slices.ContainsFunc(s.Stops, func(other Stop) bool { return other.Entry == stop.Entry })
	lostItsWorkflow := isInForce && stop.Workflow != "" && !slices.Contains(s.Terms.Workflows, stop.Workflow) // see StopOf
	return onEverything || lostItsWorkflow || r.Has(stop.Workflow) || r.Has(stop.SessionWorkflow)
}

// Within returns the state without the stops that lie beyond r.
func (s *State) Within(r Reach) *State {
	if r.Everything {
		return s
	}
	narrowed := *s
	narrowed.Stops = slices.DeleteFunc(slices.Clone(s.Stops), func(stop Stop) bool { return !s.StopConcerns(r, stop) })
	return &narrowed
}
