package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/view/audit"
)

func TestALineBreakInAReasonIsNotMarkedAsHidden(t *testing.T) {
	t.Parallel()
	const reason, joined = "It matches the record.\nI read it twice.", "It matches the record. I read it twice."
	s := newDesk(t)
	s.Ask("close", `{}`).Sign("reviewer", wire.Deny, reason)
	s.denials(1)[0].Dispose("reviewer", reason)
	s.Stop(service.Stop{By: "reviewer", Reason: reason})
	reviewer := s.as("reviewer")
	s.Must(s.Gate.Hold(service.Hold{By: "reviewer", Reason: reason}))
	_, err := freeze.Review(t.Context(), s.Gate, "owner", service.Scope{}, audit.DefaultSample)
	s.Must(err)
	for address, shown := range reviewer.crawl("/") {
		if downloadLink.MatchString(shown.html) {
			shown.html += fmt.Sprint(reviewer.download(address))
		}
		if strings.Contains(shown.html, "U+000A") {
			t.Errorf("%s or its download marks a line break", address)
		}
	}
	for _, list := range []string{"/stops", "/people/reviewer/signatures"} {
		if got := reviewer.download(list)[0]["reason"]; got != joined {
			t.Errorf("%s gives the reason %q", list, got)
		}
	}
}

func TestAListOfSignaturesSaysWhichWereByThePasswordAlone(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	reviewer, first, second := s.as("reviewer"), s.Ask("close", `{}`), s.Ask("close", `{}`)
	reviewer.post("/sign", reviewer.get(path(first)).signing(wire.Allow))
	form := reviewer.get(path(second)).signing(wire.Allow)
	form.Del("user")
	reviewer.post("/sign", form)
	want := fmt.Sprint("password alone, after the full signature in entry ", first.Now().Signatures[0].Seq)
	reviewer.get("/people/reviewer/signatures").shows("by " + want).omits("may not be all")
	if rows := reviewer.download("/people/reviewer/signatures"); rows[0]["signed_with"] != want || rows[1]["signed_with"] != "password" {
		t.Errorf("the download has %v", rows)
	}
}

func TestALimitedReaderIsToldWhichSignaturesAreLeftOut(t *testing.T) {
	t.Parallel()
	newSplitSite(t, storetest.SQLite(t)).as("limited").get("/people/security/signatures").
		shows("none on stops, documents, policies or accounts", "No signature that you can see").omits("Nothing signed yet")
}

func TestExceptionsToCloseTogetherNameTheirSessionAndAgent(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	for _, title := range []string{"Morning round", "Evening round"} {
		s.Attempt(s.Session(`"title": "`+title+`"`), "purge", `{}`, gatetest.Denied)
	}
	s.as("reviewer").get("/exceptions/together").shows("Session: Morning round · Agent: ", "Session: Evening round · Agent: ")
}

func TestAStatementOfCriticalityIsProposedUntilItIsApproved(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	owner, reviewer, form := s.as("owner"), s.as("reviewer"), criticalityForm("deviations")
	form.Set("rationale", "One.\r\nTwo.")
	statement := owner.freeze("/criticality", form)
	const proposed = "Proposed: The workflow deviations is critical"
	if !strings.Contains(owner.get(statement).shows(proposed).html, "<dd class=\"said\"><bdi dir=\"ltr\">One.\nTwo.") {
		t.Error("the rationale loses its line break")
	}
	owner.get("/criticality").shows(proposed)
	reviewer.signs(statement, evidence.Approve)
	owner.get(statement).shows("The workflow deviations is critical").omits(proposed)
}

func TestTheDownloadOfPeopleHasJobTitles(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	s.Must(s.Identity.Retitle("owner", "Head of production"))
	rows := s.as("owner").download("/people")
	if !slices.ContainsFunc(rows, func(row map[string]string) bool { return row["job_title"] == "Head of production" }) {
		t.Errorf("the download has %v", rows)
	}
}

func TestAZoneThatIsRefusedGetsAnExample(t *testing.T) {
	t.Parallel()
	owner := newDesk(t).as("owner")
	for _, zone := range []string{"europe/dublin", "Dublin"} {
		chosen, filtered := owner.post("/account/zone", fields("own_zone", zone)), owner.get("/calls?from=2027-01-01&zone="+zone)
		for _, shown := range []page{chosen, filtered} {
			shown.is(http.StatusBadRequest).shows("Europe/Dublin, with its capitals")
		}
	}
}
