package authority

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

func (p Signer) stateCriticality(_ context.Context, d *store.Document) (Authority, error) {
	if len(d.Signatures) == 0 && p.State.Criticality[d.Workflow].Proposed.Entry != d.Entry {
		return refuse("A later statement has replaced this one."), nil
	}
	what := "the statement that this use is " + prose.Spaced(d.Level)
	approve := Choice{Decision: evidence.Approve, Meaning: "Approval of " + what}
	reject := Choice{Decision: evidence.Reject, Meaning: "Rejection of " + what}
	return p.secondPerson(d, approve, reject), nil
}

// MissingStatements names each workflow whose writes a policy denies for want of a statement of its
// criticality. The state is nil if there is no store yet.
func MissingStatements(p *policy.Policy, state *service.State) (missing []string) {
	for _, workflow := range p.WorkflowsFor("") {
		isStated := state != nil && state.HasCriticality(workflow)
		if !isStated && p.Requiring(workflow, policy.NeedsCriticality) != "" {
			const words = "the workflow %q can only read, until a statement of its criticality is signed"
			missing = append(missing, fmt.Sprintf(words, workflow))
		}
	}
	return missing
}
