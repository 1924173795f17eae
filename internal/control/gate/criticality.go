package gate

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// ProposeCriticality freezes a statement of a workflow's criticality for someone else to sign, and returns its
// entry. It replaces any that waits. Of s it takes the author, the workflow, the level and the two texts.
func (g *Gate) ProposeCriticality(s service.CriticalityStatement) (int64, error) {
	s.IntendedUse, s.Rationale = typed(s.IntendedUse), typed(s.Rationale)
	unfit := func(text string) bool { return text == "" || utf8.RuneCountInString(text) > MaxReason }
	switch {
	case s.Level != service.Critical && s.Level != service.NotCritical:
		return 0, authority.Refusal("Say whether the workflow is critical.")
	case unfit(s.IntendedUse) || unfit(s.Rationale):
		return 0, authority.Refusal(fmt.Sprintf("Give the intended use and the rationale, each of up to %d characters.", MaxReason))
	}
	subject := "The agents' work"
	if s.Workflow != "" {
		subject = "The workflow " + s.Workflow
	}
	s.Heading = service.Heading{
		Title: subject + " is " + prose.Spaced(s.Level), Scope: service.Scope{Workflow: s.Workflow},
		By: s.By, Frozen: g.store.Now(), Level: s.Level,
	}
	return g.Freeze(evidence.KindCriticality, &s)
}

// checkWorkflowOf refuses a statement of criticality that is about no workflow of the policy in force.
func (o op) checkWorkflowOf(kind string, h *service.Heading) error {
	if kind == evidence.KindCriticality && !slices.Contains(o.Service().Workflows(), h.Workflow) {
		return authority.Refusal("Choose one of the policy's workflows.")
	}
	return nil
}

// lacksCriticality names a workflow of the session that requires a statement of criticality, and has none.
func (o op) lacksCriticality(l *call.Ledger) (lacking string) {
	for _, workflow := range verdict.ParseWorkflows(l.Workflow) {
		if !o.Service().HasCriticality(workflow) {
			lacking = cmp.Or(lacking, o.policy.Requiring(workflow, policy.NeedsCriticality))
		}
	}
	return lacking
}
