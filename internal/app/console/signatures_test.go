package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
)

func (p page) lists(rows int) page {
	p.t.Helper()
	if got := strings.Count(p.is(http.StatusOK).html, `<td class="lead">`); got != rows {
		p.t.Errorf("the page lists %d rows, want %d: %.2000s", got, rows, p.text())
	}
	return p
}

func (s *site) signWith(d gatetest.Device, c gatetest.Call, reason string) {
	statement, err := s.Gate.Prepare("reviewer", gatetest.Deciding(c.Now(), wire.Allow, reason))
	s.Must(err)
	s.Must(s.Gate.Sign(statement, evidence.Proof{Method: evidence.Passkey, Assertion: d.Assert(evidence.StatementDigest(statement))}))
}

func TestAPersonsSignaturesGoByTheTimeOfSigning(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := bareSite(t, config)
		s.Start(gatetest.Policy, false).Person("reviewer", "QA reviewer", "reviewer", "qa")
		s.Person("owner", "Process owner", "reviewer", "process-owner")
		s.Person("auditor", "Site auditor", "auditor")
		lost, kept := s.Passkey("reviewer"), s.Passkey("reviewer")
		first, second, third := s.Ask("close", `{}`), s.Ask("close", `{}`), s.Ask("close", `{}`)
		s.signWith(lost, first, "Before the loss.")
		s.Ask("update", deviation).Sign("owner", wire.Allow, "Not the reviewer's.").Sign("reviewer", wire.Allow, "At first.")

		s.Pass(7 * gatetest.Day)
		s.signWith(lost, second, "After the loss.")
		s.signWith(kept, third, "With the other key.")
		s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Result(true).Dispose("reviewer", "A harmless attempt.")
		s.Retain(3650, "owner", "reviewer")
		s.Must(s.Identity.RevokePasskey("reviewer", lost.ID))

		auditor, all := s.as("auditor"), "/people/reviewer/signatures"
		auditor.get("/people/reviewer").shows("What they signed")
		whole := auditor.get(all).lists(6).shows("mcp:qms/update on DEV-1042", "A harmless attempt.", "Read it through.", ", revoked")
		for _, link := range regexp.MustCompile(`class="lead"><a href="([^"]+)"`).FindAllStringSubmatch(whole.html, -1) {
			auditor.get(link[1]).is(http.StatusOK)
		}
		auditor.get(all+"?from=2027-01-19").lists(4).omits("Before the loss.", "Not the reviewer's.")
		auditor.get(fmt.Sprintf("%s?from=2027-01-13&passkey=%x", all, lost.ID)).lists(1).shows("After the loss.", "the passkey Work phone")
		auditor.get(all + "?passkey=00").is(http.StatusBadRequest)
		auditor.get("/people/nobody/signatures").is(http.StatusNotFound)

		auditor.get("/calls?signer=reviewer&signed_from=2027-01-19").lists(2).shows("All that reviewer signed in these days")
		auditor.get("/calls?signer=reviewer&from=2027-01-19").lists(0)
		auditor.get("/calls?signer=reviewer&record=dev-1042&search=chiller").lists(1)
		auditor.get("/calls?signer=owner").lists(1).shows("Filters: signed by owner", "Signed by Process owner").omits("Signed by QA")
		auditor.get("/calls?signed_from=2027-01-19").lists(2).shows("Signed by QA reviewer")
		auditor.get("/calls?tool=close").lists(3).omits("Signed by")
		auditor.get("/calls?tool=close&signed_from=2027-01-19").lists(2)
		auditor.get("/calls?tool=lose").lists(0)
		if !strings.Contains(auditor.get("/calls").html, `<option value="mcp:qms/close">`) {
			t.Error("a known tool is not offered")
		}
		offer := auditor.get("/calls?record=1042&tool=update").lists(0).shows("text for 1042")
		if !strings.Contains(offer.html, `href="/calls?search=1042&amp;tool=update"`) {
			t.Error("the text search is not offered with the other filters")
		}
		auditor.get("/calls?search=1042&tool=update").lists(1)
		auditor.get("/calls?signer=reviwer").is(http.StatusBadRequest)
	})
}

var (
	countLinks  = regexp.MustCompile(`href="(/people/[^/"]+/signatures\?review=\d+)">.*? signed ([^<]+)<`)
	signerLinks = regexp.MustCompile(`href="(/calls\?[^"]*only=signer[^"]*)"[^>]*>(\d+)`)
)

// followsCounts checks that each link leads to as many rows as its words add up to.
func (c *client) followsCounts(address string, links *regexp.Regexp) {
	c.t.Helper()
	found := links.FindAllStringSubmatch(c.get(address).html, -1)
	if len(found) == 0 {
		c.t.Errorf("%s has no count of signatures", address)
	}
	for _, link := range found {
		sum := 0
		for _, digits := range regexp.MustCompile(`\d+`).FindAllString(link[2], -1) {
			n, _ := strconv.Atoi(digits)
			sum += n
		}
		c.get(html.UnescapeString(link[1])).lists(sum)
	}
}

func TestACountOfSignaturesLeadsToExactlyThose(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	before := s.Ask("close", `{}`)
	s.Ask("close", `{}`).Sign("reviewer", wire.Allow, "Before the period.")
	s.Pass(time.Minute)
	since := period.Period{From: s.Store.Now(), Zone: "UTC"}
	before.Sign("reviewer", wire.Allow, "On an earlier call.")
	onRecord := s.Ask("update", deviation).Sign("reviewer", wire.Allow, "At first.").Sign("reviewer", wire.Deny, "On second thoughts.")
	onRecord.Confirm(wire.Allow).Result(false).Dispose("owner", "It was put right.")
	s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Result(true).Dispose("reviewer", "Harmless.")
	s.Retain(3650, "owner", "reviewer")
	after := s.Ask("close", `{}`)

	var reviews []string
	for _, scope := range []service.Scope{
		{}, {Period: since}, {Period: since, Workflow: "deviations"}, {Record: call.RecordKey("qms", "DEV-1042")},
	} {
		entry, err := freeze.Review(t.Context(), s.Gate, "owner", scope, audit.DefaultSample)
		s.Must(err)
		reviews = append(reviews, fmt.Sprint("/audits/", entry))
	}
	after.Sign("reviewer", wire.Allow, "After the freeze.")
	owner := s.as("owner")
	for _, review := range reviews {
		owner.followsCounts(review, countLinks)
	}
	owner.followsCounts("/figures?from="+url.QueryEscape(since.From.Format(time.RFC3339)), signerLinks)
}

func TestAnErasureLeavesWhoSignedWhenAndNoReason(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := bareSite(t, config)
		s.Start(gatetest.Policy, false).Person("reviewer", "QA reviewer", "reviewer", "qa")
		s.Person("owner", "Process owner", "reviewer")
		s.Ask("close", `{"part": "gasket"}`).Sign("reviewer", wire.Allow, "The thermostat failed.").Deliver().Result(false).Terminate()
		s.as("owner").get("/calls?search=gasket+thermostat").lists(1)
		s.Retain(30, "reviewer", "owner")
		s.Pass(61 * gatetest.Day)
		s.Erase("reviewer", "owner")

		owner := s.as("owner")
		owner.get("/people/reviewer/signatures").lists(1).shows("mcp:qms/close", "The reason was erased").omits("thermostat")
		owner.get("/calls?search=gasket").lists(0)
		owner.get("/calls?search=thermostat").lists(0)
		owner.get("/calls?search=close&signer=reviewer&signed_to=2027-01-12").lists(1).shows("Signed by reviewer")
	})
}
