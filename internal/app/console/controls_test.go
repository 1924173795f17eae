package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func criticalityForm(workflow string) url.Values {
	return url.Values{
		"workflow": {workflow}, "level": {"critical"}, "intended_use": {"Closes <b>deviations</b>."}, "rationale": {"It bears on release."},
	}
}

func (s *site) freezeAccess(user string) int64 {
	entry, err := freeze.Access(s.t.Context(), s.Gate, s.Identity, user)
	s.Must(err)
	return entry
}

func controlRoutes(s *site) []route {
	review := fmt.Sprint("/access/", s.freezeAccess("owner"))
	statement := fmt.Sprint("/criticality/", s.StateCriticality("owner", "deviations", service.Critical))
	return []route{
		{"GET /access", read, "", nil},
		{"POST /access", work, "", nil},
		{"GET /access/{entry}", read, review, nil},
		{"GET /access/{entry}/json", read, review + "/json", nil},
		{"GET /criticality", read, "", nil},
		{"POST /criticality", work, "", criticalityForm("deviations")},
		{"GET /criticality/{entry}", read, statement, nil},
		{"GET /criticality/{entry}/json", read, statement + "/json", nil},
	}
}

const threeWorkflows = gatetest.Policy + `workflows:
  - {name: deviations, agents: [agent_clerk], require: [criticality]}
  - {name: labels, agents: [agent_labels], require: [criticality]}
  - {name: trends, agents: [agent_trends]}
`

// controlPages gives a new site people, tokens and statements, and returns the pages that show them.
func controlPages(s *site) map[string]string {
	s.Start(threeWorkflows, false)
	s.Person("owner", "Process owner", "process-owner")
	s.Person("leaver", "Former reviewer")
	s.Must(s.Identity.Disable("leaver"))
	s.Must(s.Identity.Because("Promoted.").Retitle("owner", "Head of production, line 2"))
	s.Must(s.Identity.Grant("owner", service.RoleGrant{Role: "qa-leed", Workflow: "labels", Training: "TRN-2207"}))
	_, err := s.Identity.AddToken("reporting", service.Auditor)
	s.Must(err)
	s.Passkey("owner")
	s.Pass(95 * gatetest.Day)
	s.Unaccept("reviewer")
	s.Must(s.SignDocument("owner", s.StateCriticality("reviewer", "deviations", service.Critical), evidence.Approve))
	statement, review := s.StateCriticality("owner", "labels", service.NotCritical), s.freezeAccess("owner")
	s.Must(s.SignDocument("owner", review, evidence.Issues))
	return map[string]string{
		"access-reviews": "/access", "access-review": fmt.Sprint("/access/", review), "people-no-admin": "/people",
		"criticality": "/criticality", "criticality-statement": fmt.Sprint("/criticality/", statement),
		"policy-criticality": "/policy", "dashboard-criticality": "/dashboard", "person-titled": "/people/owner",
	}
}

func TestAccessReviewsAndCriticalityAreReadAndSignedInTheConsole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pages := controlPages(s)
	qa := s.as("reviewer")
	qa.get(pages["access-review"]).shows("Needs a second reviewer", "2 accounts and 1 token", "95 days old · never used",
		`no role "qa-leed" (did you mean "qa-lead"?)`, "the secret has not been used for 95 days", "Former reviewer (leaver)",
		"Process owner (owner), Head of production, line 2, signed as", "you also accept, once: "+service.SignatureWords)
	qa.signs(pages["access-review"], evidence.NoIssues)
	qa.get("/access").shows("Issues found")
	qa.get("/people/reviewer").shows("Accepted on", service.SignatureWords)
	qa.get("/people").shows("It takes an administrator", "not in the policy")

	qa.get("/dashboard").shows("deviations critical labels not stated trends not stated")
	qa.get("/policy").shows("The policy denies its writes", `the workflow "labels" can only read`, "owner holds qa-leed in labels")
	qa.get(pages["criticality-statement"]).omits("you also accept")
	qa.signs(pages["criticality-statement"], evidence.Approve)
	qa.get("/criticality").shows("labels Not critical", "keeps language models out of critical").omits("The policy denies its writes")
	qa.get(qa.freeze("/criticality", criticalityForm("trends"))).shows("Closes <b>deviations</b>.", "You proposed this")
	qa.post("/criticality", criticalityForm("trend")).is(http.StatusConflict).shows("Choose one of the policy's workflows")
}

func TestOnlyAPersonsOwnBrowserIsToldOfTheirLock(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Person("second", "Second reviewer")
	own, colleagues, stranger := s.as("reviewer"), s.as("second"), s.stranger()
	own.post("/signout", nil)
	colleagues.post("/signout", nil)
	try := func(c *client, user, password string) page {
		c.get("/signin") // which takes any notice
		return c.post("/signin", url.Values{"user": {user}, "password": {password}}).is(http.StatusForbidden)
	}
	ofNobody := try(stranger, "nobody", gatetest.Password).shows("is wrong, or the account is locked").text()
	for range identity.MaxFailures {
		try(stranger, "reviewer", "a wrong guess")
	}
	for _, password := range []string{gatetest.Password, "a wrong guess"} {
		try(own, "Reviewer", password).shows("Your account is locked for another 15 minutes.").omits("is wrong")
		for _, c := range []*client{stranger, colleagues} {
			if told := try(c, "reviewer", password).text(); told != ofNobody {
				t.Errorf("another browser is told %q, and of a name that is nobody's, %q", told, ofNobody)
			}
		}
	}
}

func TestAConsoleAtAnotherAddressLetsNoPasswordInAlone(t *testing.T) {
	t.Parallel()
	f := newFederation(t)
	f.Person("reviewer", "QA reviewer")
	f.Passkey("reviewer")
	f.Must(f.Identity.RequireSecondFactor(true))
	c := f.stranger()
	shown := c.post("/signin", url.Values{"user": {"reviewer"}, "password": {gatetest.Password}}).
		shows("Your passkeys were made for "+gatetest.Origin, "ask an administrator")
	if strings.Contains(shown.html, "data-passkey") {
		t.Error("the page offers to add a passkey")
	}
	c.get("/").leadsTo("/signin")
}
