package console

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

var levelBadges = map[service.Level]badge{
	"":                  {Label: "Not stated", Tone: wait},
	service.Critical:    {"Critical", warn, true},
	service.NotCritical: {"Not critical", good, true},
}

// statedWorkflow is a workflow, with what has been stated of its criticality.
type statedWorkflow struct {
	service.Criticality
	Workflow  string
	OnlyReads bool // for want of a statement
}

// Name is the workflow's, or stands for it under a policy that has none.
func (w statedWorkflow) Name() string { return cmp.Or(w.Workflow, "All sessions") }

// Badge shows the level in force.
func (w statedWorkflow) Badge() badge { return levelBadges[w.InForce.Level] }

// statedWorkflows lists the workflows that the visitor may read.
func (c *console) statedWorkflows(v *visit) (all []statedWorkflow, err error) {
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return nil, err
	}
	p, err := policies.InForce(v.Context(), c.Store.Reader, state)
	if err != nil {
		return nil, err
	}
	for _, name := range v.reach().Among(state.Workflows()) {
		onlyReads := !state.HasCriticality(name) && p.Requiring(name, policy.NeedsCriticality) != ""
		all = append(all, statedWorkflow{state.Criticality[name], name, onlyReads})
	}
	return all, nil
}

func criticalityView(state *service.State, d *store.Document) documentView {
	stated, b := state.Criticality[d.Workflow], badge{Label: "Replaced", Tone: info, Signed: len(d.Signatures) > 0}
	switch {
	case stated.Proposed.Entry == d.Entry:
		b = badge{Label: "Not signed", Tone: wait}
	case stated.InForce.Entry == d.Entry:
		b = badge{"In force", good, true}
	case b.Signed && d.Signatures[0].Decision == evidence.Reject:
		b = badge{"Rejected", bad, true}
	}
	shown := *d
	if approved := len(d.Signatures) > 0 && d.Signatures[0].Decision == evidence.Approve; !approved {
		shown.Title = "Proposed: " + d.Title
	}
	return documentView{&shown, nameOf(state, d.By), b}
}

type criticalityPage struct {
	documentList
	Workflows []statedWorkflow
	MaxText   int
}

func (c *console) criticality(v *visit) error {
	state, all, err := stateAndDocuments(v.Context(), c.Store.Reader, evidence.KindCriticality)
	if err != nil {
		return err
	}
	workflows, err := c.statedWorkflows(v)
	if err != nil {
		return err
	}
	page := criticalityPage{c.listDocuments(v, state, all, criticalityView), workflows, gate.MaxReason}
	return c.render(v, http.StatusOK, "criticality", page)
}

func (c *console) proposeCriticality(v *visit) error {
	s := service.CriticalityStatement{IntendedUse: v.typed("intended_use"), Rationale: v.typed("rationale")}
	s.By, s.Workflow, s.Level = v.account.User, v.typed("workflow"), service.Level(v.typed("level"))
	entry, err := c.Gate.ProposeCriticality(s)
	if err != nil {
		return err
	}
	return v.done(fmt.Sprint("/criticality/", entry), "The statement is proposed.", "Nothing changes until someone else signs it.")
}

type criticalityStatementPage struct {
	signedDocument
	Statement service.CriticalityStatement
}

func (c *console) criticalityStatement(v *visit) (err error) {
	var page criticalityStatementPage
	page.signedDocument, err = c.readDocument(v, evidence.KindCriticality, criticalityView, &page.Statement)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "criticality-statement", page)
}
