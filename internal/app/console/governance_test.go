package console_test

import (
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
)

const onlyCork = "workflows: [{name: cork, metadata: {site: cork}}]\n"

func TestAProposalThatTakesAgentsOutOfGovernanceSaysSoFirst(t *testing.T) {
	s := newSite(t)
	const controlled = gatetest.Policy + "change_control: {approver: reviewer}\n"
	s.Person("owner", "Process owner", "process-owner")
	s.Start(controlled, false)
	s.Ask("close", `{}`)
	reviewer := s.as("reviewer")

	s.Must(s.Gate.Propose("reviewer", rig.ParsePolicy(t, controlled+onlyCork), "policy.yaml"))
	reviewer.get("/policy/proposal").shows("This change takes agents out of governance: Deviation clerk.", "fallback: true")
	s.Must(s.Gate.Propose("reviewer", rig.ParsePolicy(t, controlled+"workflows: [{name: rest, fallback: true}]\n"), "policy.yaml"))
	reviewer.get("/policy/proposal").omits("out of governance")
}

func TestThePolicysPagesWarnOfMissingPeopleAndOfTheEndOfControl(t *testing.T) {
	s := newSite(t)
	const control = "change_control: {approver: reviewer}\n"
	s.Person("owner", "Process owner", "process-owner")
	s.Start(gatetest.Policy+control, false)
	reviewer := s.as("reviewer")
	reviewer.get("/policy").shows("too few people can sign as qa-lead: 0 of 1")
	s.Person("lead", "QA lead", "qa-lead")
	reviewer.get("/policy").omits("Warnings")

	s.Must(s.Gate.Propose("reviewer", rig.ParsePolicy(t, gatetest.Policy), "policy.yaml"))
	reviewer.get("/policy/proposal").shows("This change ends change control.").omits("too few")
	s.Must(s.Gate.Propose("reviewer", rig.ParsePolicy(t, gatetest.Policy+"change_control: {approver: qa-haed}\n"), "policy.yaml"))
	reviewer.get("/policy/proposal").shows("too few people can sign as qa-haed").omits("ends change control")
}

func TestWhatIsOutsideEveryWorkflowIsMarked(t *testing.T) {
	s := newSite(t)
	c, reviewer := s.Ask("close", `{}`), s.as("reviewer")
	reviewer.get("/agents").omits("Not governed")

	s.Start(gatetest.Policy+onlyCork, false)
	reviewer.get("/agents").shows("Not governed").omits("No findings")
	reviewer.get("/agents/" + c.Now().Config.Hash).shows("Not governed")
	reviewer.get("/").shows("1 call waiting outside every workflow", "mcp:qms/close", "Nothing waits for a signature")
	reviewer.get(path(c)).shows("Holdpoint will not answer")
}

func TestAnEscalationNamesOnlyTheRolesThatCanSignNow(t *testing.T) {
	s := newSite(t)
	s.Start(`version: 1
rules:
  - {name: soon, tier: controlled, tools: ["mcp:qms/close"], then: review, why: W., review: {escalate: {after: 1m, to: qa-lead}}}
  - {name: late, tier: controlled, tools: ["mcp:qms/close"], then: review, why: W., review: {escalate: {after: 9h, to: site-head}}}
`, false)
	s.Ask("close", `{}`)
	s.Pass(2 * time.Minute)
	s.Must(s.Gate.Tick(t.Context()))
	s.as("reviewer").get("/").shows("Escalated to qa-lead").omits("site-head")
}
