package policy

import "slices"

// WorkflowsFor lists, by name, the workflows that some session of an agent could be in. The empty
// id stands for any agent.
func (p *Policy) WorkflowsFor(agentID string) (names []string) {
	for _, w := range p.workflows {
		if agentID == "" || len(w.agents) == 0 || slices.Contains(w.agents, agentID) {
			names = append(names, w.name)
		}
	}
	return names
}
