package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/view/audit"
)

func january() url.Values {
	return url.Values{"from": {"2027-01-01"}, "to": {"2027-01-31"}, "zone": {"Europe/Dublin"}}
}

func documentRoutes(s *site) []route {
	entry, err := freeze.Review(s.t.Context(), s.Gate, "reviewer", service.Scope{}, audit.DefaultSample)
	s.Must(err)
	review := fmt.Sprint("/audits/", entry)
	qa := s.as("reviewer")
	planned := planForm(s.Ask("close", `{}`).Now())
	plan := s.as("owner").freeze("/pilots", planned)
	qa.signs(plan, evidence.Approve)
	return []route{
		{"GET /pilots", read, "", nil},
		{"GET /pilots/new", read, "", nil},
		{"POST /pilots", work, "", planned},
		{"GET /pilots/{entry}", read, plan, nil},
		{"GET /pilots/{entry}/json", read, plan + "/json", nil},
		{"POST /pilots/{entry}/results", work, plan + "/results", nil},
		{"GET /audits", read, "", nil},
		{"POST /audits", work, "", january()},
		{"GET /audits/{entry}", read, review, nil},
		{"GET /audits/{entry}/json", read, review + "/json", nil},
		{"POST /audits/{entry}/addenda", work, review + "/addenda", nil},
	}
}

// freeze posts a form, and returns the address of the document that it made.
func (c *client) freeze(address string, form url.Values) string {
	c.t.Helper()
	return c.post(address, form).is(http.StatusSeeOther).header.Get("Location")
}

func (c *client) signs(document, decision string) {
	c.t.Helper()
	c.post("/sign", c.get(document).signing(decision)).leadsTo(document)
}

// busyMonth has something of most kinds, and returns a call that every sample holds.
func busyMonth(t *testing.T) (s *site, sampled gatetest.Call) {
	s = newDesk(t)
	session := s.Session()
	sampled = s.Attempt(session, "search", `{"query": "chiller excursions <b>2026</b>"}`, gatetest.Allowed).Result(false)
	s.Attempt(session, "search", `{"query": "hold tank"}`, gatetest.Asks).Deliver().Result(false)
	s.Attempt(session, "update", deviation, gatetest.Asks).Sign("reviewer", wire.Deny, "Not yet.").Deliver().Result(true)
	s.Attempt(session, "update", deviation, gatetest.Asks).Sign("owner", wire.Allow, "Matches.").
		Sign("reviewer", wire.Allow, "Assessed.").Deliver().Result(false)
	for range 12 {
		s.Attempt(s.Session(), `<i>purge\u202e`, `{}`, gatetest.Denied).Result(true)
	}
	s.Pass(21 * 24 * time.Hour)
	return s, sampled
}

func TestAMonthIsClosedByTwoPeopleWhoBothDecidedSomething(t *testing.T) {
	t.Parallel()
	s, sampled := busyMonth(t)
	s.Person("auditor", "Site auditor", "auditor")
	qa, owner, auditor := s.as("reviewer"), s.as("owner"), s.as("auditor")
	review := qa.freeze("/audits", january())
	qa.get(review).shows("January 2027", "Server denial 12", "Go through all 12", "Retries after a denial 1", "Very fast approvals 2",
		"Lockouts none", "QA reviewer (reviewer) signed 1 approval, 1 denial.", "Your own act", "2 of 2", "<i>purge", "<b>2026</b>")
	qa.get(review + "?all").omits("Go through all")
	qa.get(review + "?only=server_denial").shows("1 to 12 of 12")
	qa.get(review + "?only=nothing").is(http.StatusNotFound)
	auditor.get(path(sampled)).shows("Not reviewed This call is in the sample of January 2027")

	qa.signs(review, evidence.NoIssues)
	qa.get(review).shows("Needs another reviewer", "Someone else must still review those of QA reviewer.", "What is left is your own acts")
	owner.signs(review, evidence.NoIssues)
	manifestation := []string{"QA reviewer (reviewer) signed as",
		"Review of this audit trail, apart from my own acts, which found no issues", "2027-02-02 09:30:"}
	auditor.get(review).shows(manifestation...).shows("Process owner (owner) signed as process-owner").
		omits("Not reviewed", "Needs another")
	auditor.get(path(sampled)).shows(manifestation...).shows("Reviewed: no issues")
	signed := auditor.get(review + "/json").html
	auditor.get(review).shows("For the document with the digest " + wire.Digest([]byte(signed)))

	qa.get(qa.freeze(review+"/addenda", nil)).shows("The check found nothing to add.")
	s.Read(sampled.Session, wire.ParseEvent([]byte(`{"id": "sevt_late", "processed_at": "2027-01-30T10:00:00Z",
		"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "search", "input": {}, `+gatetest.Allowed+`}`)))
	auditor.get("/audits").shows("No issues", "1 late call")
	auditor.get(review).shows("does not cover all of its period")
	addendum := qa.freeze(review+"/addenda", nil)
	auditor.get(review).shows("does not cover all of its period").omits("addendum found issues")
	qa.get(addendum).shows("January 2027, addendum 1", "1 of 1", "sevt_late").omits("Server denial")
	qa.signs(addendum, evidence.Issues)
	auditor.get("/audits").shows("Addendum Issues found").omits("late call")
	auditor.get(review).shows("An addendum found issues.").omits("does not cover")
	auditor.get(review + "?only=server_denial").shows(manifestation...)
	if auditor.get(review+"/json").html != signed {
		t.Error("the addendum changed the review")
	}
}

func TestANoteWithIssuesBarsACleanReview(t *testing.T) {
	t.Parallel()
	s, sampled := busyMonth(t)
	qa := s.as("reviewer")
	review := qa.freeze("/audits", january())
	clean := qa.get(review).signing(evidence.NoIssues)
	qa.signs(path(sampled)+"/notes", evidence.Issues)
	qa.post("/sign", clean).is(http.StatusConflict).
		shows("cannot say that there are none", "Reviewed: issues found", "Checked against the batch record.")
	qa.signs(review, evidence.Issues)
}

func TestTheFormOffersTheLatestMonthThatCanHaveCalls(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Ask("search", `{}`)
	s.Pass(21 * gatetest.Day)
	for _, c := range []struct {
		pass time.Duration
		last string
	}{{0, "2027-01-31"}, {-20 * gatetest.Day, "2027-01-31"}, {50 * gatetest.Day, "2027-02-28"}} {
		if s.Pass(c.pass); !strings.Contains(s.as("reviewer").get("/audits").html, `value="`+c.last+`"`) {
			t.Errorf("on %s, the period does not end on %s", s.Store.Now(), c.last)
		}
	}
}

func TestARefusedFreezeKeepsTheForm(t *testing.T) {
	t.Parallel()
	s, _ := busyMonth(t)
	qa := s.as("reviewer")
	for field, c := range map[string][2]string{
		"zone": {"Dublin", "is not a time zone"}, "sample": {"1", "5 to 200"}, "workflow": {"devations", "no such workflow"},
		"record": {"DEV-104", "No call has touched"},
	} {
		form := january()
		form.Set(field, c[0])
		shown := qa.post("/audits", form).shows("Nothing was done.", c[1], "No reviews yet")
		if !strings.Contains(shown.html, `value="2027-01-31"`) {
			t.Errorf("the form with a bad %s has lost its period", field)
		}
	}
	qa.get(qa.freeze("/audits", url.Values{"record": {"dev-1042"}})).
		shows("Up to 2 February 2027 (cut off at 09:30), qms DEV-1042", "Total 2 0").omits("Server denial")
	for _, address := range []string{"/audits/0", "/audits/x", "/audits/1/json"} {
		qa.get(address).is(http.StatusNotFound)
	}
}

func TestAReviewIsSignedAtTheProviderAndWithAPasskey(t *testing.T) {
	b, f := browsertest.Start(t), newFederation(t)
	plugIn(b)
	f.Person("reviewer", "QA reviewer", "reviewer")
	f.Ask("close", `{}`).Sign("reviewer", wire.Deny, "Not yet.")
	signer, _ := f.enter(nil)
	review := signer.freeze("/audits", january())

	b.Open(f.url + "/account")
	typeCredentials(b, "main", "reviewer")
	b.Follow(`[action="/signin"] button`)
	b.Click("#add-passkey summary")
	typeCredentials(b, "#add-passkey", "reviewer")
	b.Follow("#add-passkey button")
	addPasskey(b)
	b.Open(f.url + review)
	b.Click("[value=no_issues]")
	b.Type("[name=reason]", "Read it through.")
	b.Click("[data-passkey]")
	b.Await("by passkey")

	signer.get(f.logIn(signer.post("/sign", signer.get(review).signing(evidence.NoIssues)), nil))
	signer.get(review).shows("by a new login at the identity provider").omits("Needs another reviewer")
	if v, err := f.Store.Verify(t.Context()); err != nil || v.Passkeys != 1 {
		t.Errorf("verify counts %d passkey signatures: %v", v.Passkeys, err)
	}
}
