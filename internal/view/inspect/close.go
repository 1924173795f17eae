package inspect

import (
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// Closure is what it takes so that none of an agent's tools runs unasked, unless the policy allows all its calls.
type Closure struct {
	Closed    *agentconfig.Agent // the agent with its tools corrected, and no roster; nil if they need no change
	Changes   []string           // such as "bash asks"
	Obstacles []string           // what no change to the agent's own tools can close, each with its fix
}

// IsClosed reports whether the agent needs nothing.
func (c Closure) IsClosed() bool { return len(c.Changes)+len(c.Obstacles) == 0 }

// Close works out the Closure of an agent, with its roster, in the workflows that Of would take it to be in.
func Close(p *policy.Policy, workflows []string, lead *agentconfig.Agent) (c Closure, err error) {
	t := newTeam(p, nil, workflows, lead)
	for i, m := range t.members {
		changes := m.closeTools()
		if i == 0 {
			c.Changes = changes
		} else if len(changes) > 0 {
			c.Obstacles = append(c.Obstacles, fmt.Sprintf(
				"No session override reaches the roster agent %s (%s). "+
					"Change that agent so that %s, and put its new version on the roster.",
				nameOf(m.Agent), m.ID, strings.Join(changes, ", ")))
		}
		misroutes, _ := ownMisroutes(p, m.Agent)
		for _, f := range misroutes {
			c.Obstacles = append(c.Obstacles, f.Text+" "+f.Fix)
		}
		for _, name := range m.UnknownTools() {
			c.Obstacles = append(c.Obstacles,
				fmt.Sprintf("The agent %s has %.100q, which this release of Holdpoint does not know. Remove it.", nameOf(m.Agent), name))
		}
		for _, other := range m.Roster {
			if other.Agent == nil {
				c.Obstacles = append(c.Obstacles, fmt.Sprintf("The roster names %s, which cannot be read: %v.", other, other.Err))
			}
		}
	}
	if len(c.Changes) > 0 {
		c.Closed, err = lead.WithCorrections(t.members[0].corrections)
	}
	return c, err
}

// closeTools gives each of m's tools the correction that it needs, and returns them in words.
func (m *member) closeTools() (changes []string) {
	for _, r := range m.rows {
		rule, _ := r.strictest()
		switch {
		case r.Enabled && reserves(rule):
			m.corrections[r.Tool] = agentconfig.Disable
			changes = append(changes, r.Tool.String()+" is disabled")
		case r.Unasked() && !r.allowed():
			m.corrections[r.Tool] = agentconfig.Ask
			changes = append(changes, r.Tool.String()+" asks")
		}
	}
	return changes
}
