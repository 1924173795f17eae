package policy

import (
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// testCriticality denies a write in a workflow that lacks its statement of criticality. A call counts
// as a write unless rules match it, and all of them have the tier read.
func testCriticality(lacking string, hits []hit) []hit {
	reads := slices.ContainsFunc(hits, func(h hit) bool { return h.Tier == verdict.Read && !h.Unsure })
	mayWrite := slices.ContainsFunc(hits, func(h hit) bool { return h.Tier != "" && h.Tier != verdict.Read })
	if lacking == "" || (reads && !mayWrite) {
		return nil
	}
	const name = "require:criticality"
	why := fmt.Sprintf("The workflow %q can only read, until a statement of its criticality is signed.", lacking)
	match := verdict.Match{Name: name, Then: verdict.Deny, Why: why, Because: "no rule shows that the call only reads"}
	return []hit{{rule: &rule{name: name, then: verdict.Deny}, Match: match}}
}

// dependsOnCriticality reports whether r allows writes in a workflow that requires a statement of its
// criticality. Such calls must come to the gate, which alone knows whether there is one.
func (p *Policy) dependsOnCriticality(r *rule) bool {
	return r.then == verdict.Allow && r.tier != verdict.Read && slices.ContainsFunc(p.workflows, func(w workflow) bool {
		return slices.Contains(w.require, NeedsCriticality) && (r.workflows == nil || slices.Contains(r.workflows, w.name))
	})
}
