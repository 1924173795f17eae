package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// maxWorkflows keeps it cheap to compare each workflow with every other, and with every call.
const maxWorkflows = 500

type workflow struct {
	name     string
	agents   []string              // any of them; empty for every agent
	metadata map[string]string     // all of them
	baseline []agentconfig.Profile // any of them; empty if none is pinned
	fallback bool                  // it takes the sessions that fit no other workflow
	require  []Requirement
}

func (w workflow) takesAll() bool { return len(w.agents) == 0 && len(w.metadata) == 0 }

func (w workflow) takesAgent(id string) bool {
	return len(w.agents) == 0 || slices.Contains(w.agents, id)
}

// fits reports whether a session belongs in w by its agent and its metadata. None fits the fallback.
func (w workflow) fits(agentID string, metadata map[string]string) bool {
	if w.fallback || !w.takesAgent(agentID) {
		return false
	}
	for key, want := range w.metadata {
		if metadata[key] != want {
			return false
		}
	}
	return true
}

// contains reports whether every session of other is also one of w.
func (w workflow) contains(other workflow) bool {
	if other.fallback {
		return false
	}
	if len(other.agents) == 0 {
		return len(w.agents) == 0 && w.fits("", other.metadata)
	}
	return !slices.ContainsFunc(other.agents, func(id string) bool { return !w.fits(id, other.metadata) })
}

// Workflow says whether the policy governs a session, and in which workflow. A session that fits
// several is in all of them, and name is their names in order, joined by "+". The caller keeps name
// for Session.Workflow. A policy with no workflows governs every session, under the name "".
func (p *Policy) Workflow(agentID string, metadata map[string]string) (name string, governed bool) {
	names := p.workflowsOf("", agentID, metadata)
	return names.String(), len(names) > 0 || len(p.workflows) == 0
}

// Place returns the workflows of a session that has been in those named by placed, which may be none.
func (p *Policy) Place(placed, agentID string, metadata map[string]string) string {
	return verdict.Workflows(slices.Sorted(slices.Values(p.workflowsOf(placed, agentID, metadata)))).String()
}

// Fallback names the workflow that takes the sessions which fit no other. It is empty if there is none.
func (p *Policy) Fallback() string {
	if i := slices.IndexFunc(p.workflows, func(w workflow) bool { return w.fallback }); i >= 0 {
		return p.workflows[i].name
	}
	return ""
}

// GovernsAll reports whether the policy governs every session, whatever its agent and its metadata.
func (p *Policy) GovernsAll() bool {
	return len(p.workflows) == 0 || slices.ContainsFunc(p.workflows, workflow.takesAll)
}

// NarrowingWarning returns a warning if p leaves out sessions that the policy before it governs, and otherwise "".
func (p *Policy) NarrowingWarning(before *Policy) string {
	kept := func(old workflow) bool {
		return slices.ContainsFunc(p.workflows, func(w workflow) bool { return w.contains(old) })
	}
	lost := slices.DeleteFunc(slices.Clone(before.workflows), kept)
	const consequence = "are no longer governed: Holdpoint records their calls, and answers none. " +
		"A workflow with fallback: true would take them."
	switch {
	case p.GovernsAll():
		return ""
	case before.GovernsAll():
		return "Under this policy, sessions outside its workflows " + consequence
	case len(lost) > 0:
		return fmt.Sprintf("Under this policy, new sessions of the workflow %q that fit none of its workflows %s",
			lost[0].name, consequence)
	}
	return ""
}

// workflowsOf returns the workflows that a session was placed in and those it fits now, so that
// neither edited metadata nor a newer policy takes it out of a rule's reach.
func (p *Policy) workflowsOf(placed, agentID string, metadata map[string]string) verdict.Workflows {
	names := verdict.ParseWorkflows(placed)
	for _, w := range p.workflows {
		if !names.Has(w.name) && w.fits(agentID, metadata) {
			names = append(names, w.name)
		}
	}
	if len(names) == 0 && p.Fallback() != "" {
		return []string{p.Fallback()}
	}
	return names
}

func (p *Policy) workflowNames() []string { return p.WorkflowsFor("") }

// CheckWorkflow fails unless Workflow could return name.
func (p *Policy) CheckWorkflow(name string) error {
	for _, part := range verdict.ParseWorkflows(name) {
		if !p.defines(part) {
			return fmt.Errorf("unknown workflow %q%s", part, yamltree.Suggest(part, p.workflowNames()))
		}
	}
	return nil
}

func (p *Policy) defines(name string) bool {
	return slices.ContainsFunc(p.workflows, func(w workflow) bool { return w.name == name })
}

// inWorkflows tests the rule's list of workflows. An allow rule must name every workflow that the
// session is in, and a stricter rule any one.
func (r *rule) inWorkflows(c *parsedCall) finding {
	names := c.vars.Session.Workflows
	if len(names) == 0 {
		return finding{unsure, "the session's workflow is not known", ""}
	}
	result := finding{answer: no}
	for _, name := range names {
		listed := slices.Contains(r.workflows, name)
		switch {
		case r.then == verdict.Allow && !listed:
			return finding{answer: no, phrase: withQuote("the session is in the workflow", name)}
		case listed:
			result = finding{answer: yes}
		case result.answer == no && !c.policy.defines(name):
			result = finding{answer: unsure, phrase: withQuote("the policy no longer defines the session's workflow", name)}
		}
	}
	return result
}

func (l *loader) workflows(list node) {
	p, names, items := l.policy, map[string]int{}, l.List(list)
	if len(items) > maxWorkflows {
		l.Failf(items[maxWorkflows], "a policy can have at most %d workflows", maxWorkflows)
		return
	}
	for _, n := range items {
		w := l.workflow(n, names)
		if w.fallback && p.Fallback() != "" {
			l.Failf(n, "the workflow %q is the fallback already, and a policy can have only one", p.Fallback())
		}
		if w.takesAll() && !w.fallback && len(items) > 1 {
			l.warnf(n, "the workflow %q takes every session, so the signers of the others need a role in it too; "+
				"for only the sessions that fit no other, write fallback: true", w.name)
		}
		p.workflows = append(p.workflows, w)
	}
	slices.SortFunc(p.workflows, func(a, b workflow) int { return cmp.Compare(a.name, b.name) })
}

func (l *loader) workflow(n node, names map[string]int) workflow {
	f := l.Fields(n, []string{"name"}, "agents", "metadata", "fallback", "baseline", "require")
	w := workflow{name: l.name(f["name"], names), baseline: l.baseline(f["baseline"]), require: l.require(f["require"])}
	if strings.Contains(w.name, verdict.WorkflowSeparator) {
		l.Failf(f["name"], "a workflow's name cannot hold %q", verdict.WorkflowSeparator)
	}
	for _, item := range l.List(f["agents"]) {
		id := l.Text(item)
		if strings.Contains(id, "*") {
			l.Failf(item, "agents takes no wildcards; leave it out to cover every agent")
		} else if !strings.HasPrefix(id, "agent_") {
			l.warnf(item, "%q does not look like an agent's id, which starts with agent_", id)
		}
		w.agents = append(w.agents, id)
	}
	w.metadata = l.TextMap(f["metadata"])
	if f["fallback"].Present() {
		w.fallback = strings.EqualFold(l.Text(f["fallback"]), "true")
		if !w.fallback && !strings.EqualFold(l.Text(f["fallback"]), "false") {
			l.Failf(f["fallback"], "fallback must be true or false")
		}
	}
	if w.fallback && !w.takesAll() {
		l.Failf(f["fallback"], "a fallback takes the sessions that fit no other workflow, so it has no agents or metadata")
	}
	return w
}

func (l *loader) limitToWorkflows(r *rule, n node) {
	if !n.Present() {
		return
	}
	defined := l.policy.workflowNames()
	for _, item := range l.List(n) {
		r.workflows = append(r.workflows, yamltree.OneOf(&l.Reader, item, "workflow", defined))
	}
	if r.then == verdict.Allow {
		l.warnIfNeverAllows(r, n)
	}
}

// warnIfNeverAllows warns of an allow rule that names a workflow, and not a wider one that contains it.
func (l *loader) warnIfNeverAllows(r *rule, n node) {
	for _, inner := range l.policy.workflows {
		if !slices.Contains(r.workflows, inner.name) {
			continue
		}
		for _, outer := range l.policy.workflows {
			if outer.contains(inner) && !slices.Contains(r.workflows, outer.name) {
				l.warnf(n, "the rule %q never allows in %q: all of its sessions are also in %q, which the rule does not name",
					r.name, inner.name, outer.name)
				return
			}
		}
	}
}

// WorkflowsFor lists, by name, the workflows that some session of an agent could be in. The empty
// id stands for any agent.
func (p *Policy) WorkflowsFor(agentID string) (names []string) {
	for _, w := range p.workflows {
		if agentID == "" || w.takesAgent(agentID) {
			names = append(names, w.name)
		}
	}
	return names
}
