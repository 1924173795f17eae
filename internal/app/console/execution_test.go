package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

func TestClaimedCallThatDidNotAskNeverReadsAsOneThatDid(t *testing.T) {
	s := newSite(t)
	reviewer := s.as("reviewer")
	claimed := func() gatetest.Call { return s.Custom(`{}`, gatetest.Allowed).Claim(gate.NotYet) }
	signed := func(result string) gatetest.Call { return claimed().Sign("reviewer", result, "Checked.") }
	granted := func() gatetest.Call { return signed(wire.Allow).Claim(gate.Granted) }
	silent, late := granted().Result(true), granted()
	s.Pass(call.ReportWithin)
	s.Must(s.Gate.Tick(t.Context()))
	waiting := claimed()
	for c, want := range map[gatetest.Call][]string{
		s.Custom(`{}`, gatetest.Allowed): {"Waiting for the tool's worker", "no worker has claimed it"},
		waiting: {"Waiting for reviewer to sign", "A worker claimed it", "The policy asks for a review.",
			"label-worker claimed the call"},
		claimed().Result(true):          {"had no grant, and answered with an error"},
		claimed().Result(false):         {"without a decision from Holdpoint", "never granted"},
		signed(wire.Deny):               {"Denied by QA reviewer", "DecidedNot granted"},
		signed(wire.Deny).Result(true):  {"Denied by QA reviewer", "No worker was granted the call"},
		signed(wire.Deny).Result(false): {"never granted", "Contradiction"},
		signed(wire.Allow):              {"Approved by QA reviewer", "when a worker next claims it", "DecidedNot granted"},
		signed(wire.Allow).Terminate():  {"was not delivered"},
		granted():                       {"GrantedNot reported", "Idempotency keyholdpoint-", "may have run"},
		granted().Result(true):          {"GrantedNot reported", "may come from another worker"},
		granted().Result(false):         {"GrantedExecuted", "has made no report"},
		silent:                          {"GrantedOutcome unknown", "report is overdue", "never granted again"},
		late.Report(false, ""):          {"GrantedExecuted", "report is overdue", "platform shows no result"},

		granted().Report(true, "Out of paper."):                {"GrantedFailed", "Out of paper.", "does not show how much"},
		granted().Report(true, "").Result(false):               {"reported a failure, yet"},
		granted().Report(false, "<b>\u202e</b>").Result(false): {"GrantedExecuted", "<b>", "U+202E", "reported success, and"},
		granted().Report(false, "").Result(true):               {"GrantedExecuted", "the agent may try again"},
	} {
		s.Pulse(health.Pulse{})
		reviewer.get(path(c)).is(http.StatusOK).shows(want...).
			omits("Judged afterwards", "platform asked", "would have", "Sent", " sent", "Statesent", "onfirmed", "did not run", "\u202e")
	}
	if !reviewer.get(path(waiting)).offers(wire.Allow) || !strings.Contains(reviewer.get("/").html, path(waiting)) {
		t.Error("the claimed call is not put to the reviewer")
	}
	reviewer.get("/sessions/"+late.Session).
		shows("label-worker claimed the call", "Granted to the worker label-worker", "the tool succeeded")
}

func TestClaimedCallThatAskedGoesByThePlatformToItsWorker(t *testing.T) {
	s := newSite(t)
	reviewer := s.as("reviewer")
	claimed := func() gatetest.Call { return s.Custom(`{}`, gatetest.Asks).Claim(gate.NotYet) }
	signed := func(result string) gatetest.Call { return claimed().Sign("reviewer", result, "Checked.") }
	outsiders := func() gatetest.Call { return claimed().Confirm(wire.Allow) }
	for c, want := range map[gatetest.Call][]string{
		claimed():                                 {"The platform asked", "holds the call"},
		signed(wire.Allow):                        {"DecidedNot sentNot confirmedNot granted"},
		signed(wire.Allow).Deliver():              {"ConfirmedNot granted", "when a worker next claims it"},
		signed(wire.Allow).Deliver().Result(true): {"No worker was granted the call"},
		signed(wire.Deny).Deliver():               {"ConfirmedDenied"},
		outsiders():                               {"Waiting for reviewer to sign", "only if it is allowed here"},

		signed(wire.Allow).Deliver().Claim(gate.Granted).Report(false, ""):       {"DecidedSentConfirmedGrantedExecuted"},
		outsiders().Sign("reviewer", wire.Deny, "Checked."):                      {"outside Holdpoint allowed", "DecidedNot granted"},
		outsiders().Sign("reviewer", wire.Allow, "Checked.").Claim(gate.Granted): {"outside Holdpoint allowed", "DecidedGranted"},
	} {
		reviewer.get(path(c)).is(http.StatusOK).shows(want...).omits("not applied", "Not applied")
	}
}

func TestCallWhoseGrantARestoreMayHaveLostSaysSo(t *testing.T) {
	s := newSite(t)
	reviewer, c := s.as("reviewer"), s.Custom(`{}`, gatetest.Allowed).Claim(gate.NotYet)
	reviewer.get(path(c)).omits("already have run")
	s.Must(s.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: evidence.KindRestore, Data: evidence.Restore{}})
		return nil
	}))
	c.Claim(gate.NotYet)
	reviewer.get("/").shows("May already have run")
	reviewer.get(path(c)).shows("can only be denied", "idempotency key holdpoint-").omits("Approval of this call")
}
