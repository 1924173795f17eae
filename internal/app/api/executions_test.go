package api_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

const (
	claiming  = "POST /executions"
	reporting = "POST /executions/outcomes"
)

func claimOf(c gatetest.Call) protocol.Claim { return protocol.Claim{Session: c.Session, Call: c.ID} }

func TestClaimGoesFromWaitingToGrantedToTaken(t *testing.T) {
	s := serve(t, storetest.SQLite(t))
	worker := s.token("executor")
	s.Person("reviewer", "QA reviewer", "reviewer")
	const input = `{"lot":  12345678901234567890123}`
	c := s.Custom(input, gatetest.Allowed)
	outcome := protocol.Outcome{Session: c.Session, Call: c.ID, Result: "Printed."}

	byInput := protocol.Claim{Session: c.Session, Name: "print_label", Input: []byte(input)}
	s.want(http.StatusAccepted, worker, claiming, byInput, `"not_yet"`, c.ID, "1 × reviewer")
	s.want(http.StatusConflict, worker, reporting, outcome, "not granted to you")
	c.Sign("reviewer", wire.Allow, "Checked.")
	s.want(http.StatusCreated, worker, claiming, claimOf(c), `"granted"`, `{\"lot\":  12345678901234567890123}`, `"holdpoint-`, `"human"`,
		"QA reviewer")
	s.want(http.StatusConflict, worker, claiming, claimOf(c), `"taken"`, `"busy"`)

	other, err := s.Identity.AddToken("other-worker", "executor")
	s.Must(err)
	s.want(http.StatusConflict, "Bearer "+other, reporting, outcome)
	s.want(http.StatusNoContent, worker, reporting, outcome)
	outcome.Failed = true
	s.want(http.StatusNoContent, worker, reporting, outcome)
	d := decode[dossier.Dossier](s, s.token("auditor"), "GET "+pathOf(c), nil)
	if d.Outcome != dossier.Executed || !d.Decision.Applied || d.Grant.Worker != "executor-token" || d.Report.Result.Text != "Printed." {
		t.Errorf("the dossier does not show the grant and its first report: %+v", d)
	}
	s.want(http.StatusConflict, worker, claiming, claimOf(c.Terminate()), `"taken"`)
}

func TestClaimsThatGrantNothing(t *testing.T) {
	s := serve(t, storetest.SQLite(t))
	worker := s.token("executor")
	s.Person("reviewer", "QA reviewer", "reviewer")
	custom := func(permission string) gatetest.Call { return s.Custom(`{}`, permission) }
	open := custom(gatetest.Allowed)
	for _, test := range []struct {
		status int
		claim  any
		cause  string
	}{
		{http.StatusAccepted, claimOf(custom(`"unused": true`)), "not yet shown"},
		{http.StatusAccepted, claimOf(custom(gatetest.Asks).Confirm(wire.Allow)), "to sign"},
		{http.StatusAccepted, claimOf(custom(gatetest.Asks).Sign("reviewer", wire.Allow, "Checked.")), "yet to confirm"},
		{http.StatusForbidden, claimOf(custom(gatetest.Asks).Sign("reviewer", wire.Deny, "Checked.")), "A reviewer denied"},
		{http.StatusForbidden, claimOf(custom(gatetest.Asks).Sign("reviewer", wire.Allow, "Checked.").Confirm(wire.Deny)),
			"denied on the platform"},
		{http.StatusForbidden, claimOf(custom(gatetest.Denied)), "denied on the platform"},
		{http.StatusForbidden, claimOf(custom(gatetest.Allowed).Result(true)), "no longer waits"},
		{http.StatusForbidden, claimOf(s.Ask("search", `{}`)), "not a custom call"},
		{http.StatusNotFound, claimOf(s.Import("search", `{}`)), `"absent"`},
		{http.StatusNotFound, protocol.Claim{Session: open.Session, Call: "sevt_invented"}, `"absent"`},
		{http.StatusNotFound, protocol.Claim{Session: "../x\x00", Call: open.ID}, `"absent"`},
		{http.StatusNotFound, protocol.Claim{Session: open.Session, Call: "\x00"}, `"absent"`},
		{http.StatusNotFound, protocol.Claim{Session: open.Session, Name: "print_label", Input: []byte(`{"other": 1}`)}, `"absent"`},
		{http.StatusUnprocessableEntity, protocol.Claim{Session: open.Session}, "Give call_id"},
		{http.StatusUnprocessableEntity, protocol.Claim{Session: open.Session, Call: open.ID, Wait: 51}, "wait_seconds"},
		{http.StatusBadRequest, `{`, ""},
	} {
		s.want(test.status, worker, claiming, test.claim, test.cause)
	}
	s.want(http.StatusUnauthorized, "", claiming, claimOf(open))
	s.want(http.StatusForbidden, s.token("auditor"), claiming, claimOf(open), "executor")
	s.want(http.StatusNotFound, worker, reporting, protocol.Outcome{Session: open.Session, Call: "sevt_invented"})
	s.Start(controlled, true)
	s.want(http.StatusForbidden, worker, claiming, claimOf(open), "only observing")
	if open.Now().Claim != nil {
		t.Error("a request that was turned away counts as a claim")
	}
}

func TestClaimThatCannotReadHistorySaysToAskAgain(t *testing.T) {
	s := serve(t, storetest.SQLite(t))
	unread := func(context.Context, string, gate.Target, time.Duration) (gate.Execution, error) {
		return gate.Execution{}, watch.ErrUnread
	}
	cutOff := httptest.NewServer(api.New(api.Config{Gate: s.Gate, Identity: s.Identity, Claim: unread, URL: console}))
	defer cutOff.Close()
	s.url = cutOff.URL + protocol.Prefix
	s.want(http.StatusServiceUnavailable, s.token("executor"), claiming, claimOf(s.Custom(`{}`, gatetest.Allowed)), "Ask again")
}
