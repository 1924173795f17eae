package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestAClosedReviewShowsWhatWasSignedSince(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	sampled, waiting := s.Attempt(s.Session(), "search", `{}`, gatetest.Allowed).Result(false), s.Ask("close", `{}`)
	s.Pass(21 * gatetest.Day)
	qa := s.as("reviewer")
	s.Person("second", "Second reviewer", "reviewer")
	review := qa.freeze("/audits", january())
	s.as("second").signs(review, evidence.NoIssues)
	qa.get("/audits").shows("No issues").omits("1 decision")

	waiting.Sign("reviewer", wire.Allow, "Read.")
	qa.signs(path(sampled)+"/notes", evidence.Issues)
	qa.get("/audits").shows("Issues found later", "1 late decision", "signed 1 decision that no review has yet")
	qa.get(review).shows("Issues found later", "A note found issues in a sampled call.", "does not cover all",
		"1 late decision is in no review")

	february := qa.freeze("/audits", url.Values{"from": {"2027-02-01"}, "to": {"2027-02-28"}, "zone": {"Europe/Dublin"}})
	qa.get(february).shows("signed 1 approval, 1 note.", "approved mcp:qms/close, which was attempted on 12 January 2027.")
	qa.get(review).omits("does not cover")
}

func TestARecordsPageLeadsToTheCallsThatItDoesNotCount(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := bareSite(t, config)
		s.Start(gatetest.Policy, false)
		s.Person("reviewer", "QA reviewer", "reviewer")
		upper, lower := s.Ask("update", `{"deviation_id": "DEV-0142"}`).Now(), s.Ask("update", `{"deviation_id": "dev-0142"}`).Now()
		s.Ask("update", `{"deviation_id": "DEV-01420"}`)
		s.Ask("search", `{"query": "DEV-0142"}`)
		c := s.as("reviewer")
		page := c.get("/records/"+upper.RecordKey()).shows("1 call that a rule's record linked", "dev-0142 (1 call)").
			omits("nothing was changed", "01420")
		for _, link := range []string{"/records/" + lower.RecordKey(), "/calls?search=DEV-0142"} {
			if !strings.Contains(page.html, `href="`+link+`"`) {
				t.Errorf("the page has no link to %s", link)
			}
		}
		c.get("/calls?search=DEV-0142").shows("1 to 4 of 4")

		hold := func(id string) url.Values {
			return url.Values{"scope": {"record"}, "id": {id}, "reason": {"An inspection."}}
		}
		c.post("/retention/holds", hold("Dev-0142")).is(http.StatusConflict).shows(`"qms dev-0142", "qms DEV-0142"`)
		c.post("/retention/holds", hold("dev-0142")).leadsTo("/retention")
		state, err := s.Store.Service(t.Context())
		s.Must(err)
		if h := state.Retention.HoldOn(upper.Session, []*call.Call{upper}); h == nil || h.RecordKey() != lower.RecordKey() {
			t.Errorf("the other spelling is under the hold %+v", h)
		}
	})
}

func TestAHoldOnAnErasedRecordIsRefused(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := bareSite(t, config)
		s.Start(gatetest.Policy, false)
		s.Person("reviewer", "QA reviewer", "qa")
		s.Person("owner", "Process owner", "process-owner")
		const input = `{"deviation_id": "DEV-7"}`
		erased := s.Ask("update", input).Sign("reviewer", wire.Deny, "No.").Deliver().Result(true).Terminate()
		s.Retain(1, "reviewer", "owner")
		s.Pass(8 * gatetest.Day)
		s.Erase("reviewer", "owner")

		c, hold := s.as("reviewer"), url.Values{"scope": {"record"}, "id": {"DEV-7"}, "reason": {"An inspection."}}
		c.post("/retention/holds", hold).is(http.StatusConflict).shows("Nothing was done.", "has already been erased").omits("Hold on")
		c.get(c.freeze("/audits", january())).shows("QA reviewer (reviewer) signed 1 denial.")

		s.Ask("update", input)
		c.get("/records/"+erased.Now().RecordKey()).shows("2 calls", "The content of 1 of them is erased.")
		c.post("/retention/holds", hold).leadsTo("/retention")
	})
}
