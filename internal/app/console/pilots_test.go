package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// planForm plans January, under the policy and the configuration of a trial call.
func planForm(trial *call.Call) url.Values {
	form := january()
	for name, value := range map[string]string{
		"title": "Deviation clerk <1>", "use": "The agent drafts updates to deviations.\nPeople approve each one.",
		"workflow":    "deviations",
		"regulations": "EU GMP Annex 11, revision of 2011\r\n\r\n21 CFR Part 11, as of 2027-01-01", "policy": trial.Verdict.Policy,
		"mode": "live", "agent": trial.Config.Hash,
		"limit:attempted": "3", "limit:open_exceptions": "0", "limit:joined_share": "99.5", "judged": "Reviewers find the drafts usable.",
		"seat:Workflow owner": "process-owner", "seat:QA": "qa", "seat:Security": "security",
	} {
		form.Set(name, value)
	}
	return form
}

// ranPilot signs a plan beforehand, and lets its window pass.
func ranPilot(s *site) (plan string, denied gatetest.Call) {
	s.Person("security", "Security officer", "security")
	form := planForm(s.Ask("search", `{}`).Deliver().Now())
	from := s.Store.Now().AddDate(0, 0, 1)
	form.Set("from", from.Format(time.DateOnly))
	form.Set("to", from.AddDate(0, 0, 6).Format(time.DateOnly))
	plan = s.as("owner").freeze("/pilots", form)
	s.as("reviewer").signs(plan, evidence.Approve)
	s.Pass(24 * time.Hour)
	s.Attempt(s.Session(), "search", `{}`, gatetest.Allowed).Result(false)
	s.Ask("close", `{}`).Sign("reviewer", wire.Allow, "Complete.").Deliver().Result(false)
	denied = s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Result(true)
	s.Pass(7 * 24 * time.Hour)
	return plan, denied
}

func TestThreePeopleDecideAPilotOnTheSameFigures(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	s.Person("auditor", "Site auditor", "auditor")
	plan, denied := ranPilot(s)
	qa, auditor := s.as("reviewer"), s.as("auditor")
	auditor.get("/pilots").shows("Deviation clerk <1>", "Signed beforehand", "To be decided")
	auditor.get(plan).shows("Approval of this pilot plan, before its window opens", "Calls attempted: at least 3",
		"21 CFR Part 11, as of 2027-01-01")
	if so := qa.get(plan+"?figures").shows("Figures so far", "Observed: 3"); so.offers(evidence.Go) {
		t.Error("figures that are not frozen can be signed")
	}

	result := qa.freeze(plan+"/results", nil)
	shown := auditor.get(result).
		shows("Not met: Open exceptions: at most 0. Observed: 1.", "100% (3 of 3)", "For the signers to judge", "As planned",
			"Denied, with no successful result: "+denied.ID, "Classed as a missing tool: no evidence", "0 of 3 have signed").
		omits("Not in the plan")
	if !strings.Contains(shown.html, `href="`+path(denied)+`"`) {
		t.Error("the example has no link")
	}
	for _, user := range []string{"owner", "reviewer", "security"} {
		s.as(user).signs(result, evidence.Go)
	}
	auditor.get(result).shows("Security officer (security) signed as security", "despite its departures from the plan").omits("Not signed")
	auditor.get("/pilots").shows("Signed beforehand Go")
	auditor.get(plan).shows("The latest figures: Go")
	auditor.get(result).omits("The latest figures")
	qa.post(plan+"/results", nil).is(http.StatusConflict).shows("has been decided")
}

func TestAPlanIsCorrectedOnlyByAnother(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	qa, form := s.as("reviewer"), planForm(s.Ask("close", `{}`).Now())
	if own := qa.get(qa.freeze("/pilots", form)).shows("You wrote this plan"); own.offers(evidence.Approve) {
		t.Error("a plan's author can approve it")
	}
	plan := s.as("owner").freeze("/pilots", form)
	qa.get(plan).shows("will never count as signed beforehand", "which nobody holds for this workflow yet")
	qa.signs(plan, evidence.Approve)
	qa.get("/pilots").shows("Signed after its window opened").omits("Signed beforehand")

	form.Set("limit:attempted", "many")
	form.Set("page", "/pilots/new")
	for name, again := range map[string]page{
		"a copy": qa.get("/pilots/new?like=" + strings.TrimPrefix(plan, "/pilots/")),
		"a refused form": qa.post("/pilots", form).is(http.StatusConflict).
			shows("Nothing was done. Calls attempted: the limit must be a number"),
	} {
		for _, kept := range []string{
			`value="2027-01-31"`, `value="99.5"`, form.Get("agent") + `" checked`, "People approve each one.", "Reviewers find",
		} {
			if !strings.Contains(again.html, kept) {
				t.Errorf("%s lacks %s", name, kept)
			}
		}
	}
}
