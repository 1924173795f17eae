package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// findDrift compares the lead, with its roster, to the baselines of its workflows.
func (t *team) findDrift() {
	lead := t.members[0]
	if len(t.possible) == 0 && len(t.policy.WorkflowsFor("")) > 0 {
		lead.addNote("It is in none of the policy's workflows, so Holdpoint records its calls and never answers them.")
	}
	hasBaseline := func(workflow string) bool { return len(t.policy.Baselines(workflow)) > 0 }
	if slices.ContainsFunc(t.possible, hasBaseline) && lead.Profile(nil).HasSkillsByPath() {
		lead.addNote("Skills that are given by path have no ids yet, so they are not compared with the ids in a baseline.")
	}
	for _, workflow := range t.known {
		lead.addDrift(workflow, t.driftFrom(workflow))
	}
	if len(t.known) > 0 || len(t.possible) == 0 {
		return
	}

	// Only a session would show its workflow. It has drifted for certain if it would in each.
	distance := func(workflow string) int { return len(t.driftFrom(workflow)) }
	drifting := slices.DeleteFunc(slices.Clone(t.possible), func(workflow string) bool { return distance(workflow) == 0 })
	if len(drifting) == len(t.possible) {
		nearest := slices.MinFunc(drifting, func(a, b string) int { return distance(a) - distance(b) })
		lead.addDrift(nearest, t.driftFrom(nearest))
	} else if len(drifting) > 0 {
		lead.addNote("Its workflow is not known. It differs from the baseline of %s; --workflow shows how.",
			strings.Join(drifting, " and of "))
	}
}

// driftFrom returns how the lead differs from the nearest profile that a workflow approves.
func (t *team) driftFrom(workflow string) (nearest []agentconfig.Difference) {
	lead := t.members[0]
	profile := Profile(t.policy, t.lists, lead.Agent)
	for _, baseline := range t.policy.Baselines(workflow) {
		for i, approved := range baseline.Profiles {
			if lead.Session == nil {
				profile.Vaults = slices.Clone(approved.Vaults) // only a session has vaults
			}
			if differences := agentconfig.Diff(approved, profile.AsUploaded(approved)); i == 0 || len(differences) < len(nearest) {
				nearest = differences
			}
		}
	}
	return nearest
}

func (m *member) addDrift(workflow string, differences []agentconfig.Difference) {
	for _, d := range differences {
		m.findings = append(m.findings, Finding{
			Kind: Drift, Text: secret.MaskServers(fmt.Sprintf("In the workflow %s: %s", workflow, d)),
			Fix: "Undo the change, or approve it in the baseline. " + d.Retest,
		})
	}
}
