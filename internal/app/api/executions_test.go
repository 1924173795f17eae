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
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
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

// startedBy records a session that an application has started through the proxy.
func (s server) startedBy(application string) string {
	id := s.Session()
	s.Must(s.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: call.KindProxied, Session: id, Data: call.Proxied{Caller: call.Caller{Application: application}}})
		return nil
	}))
	return id
}

func TestAnApplicationClaimsAndReportsOnlyInItsOwnSessions(t *testing.T) {
	s := serve(t, storetest.SQLite(t))
	application, executor := s.token(service.Application), s.token(service.Executor)
	s.Person("reviewer", "QA reviewer", "reviewer")
	approvedIn := func(session string) protocol.Claim {
		e := s.Event(`"type": "agent.custom_tool_use", "name": "print_label", "input": {}, ` + gatetest.Allowed)
		s.Read(session, e)
		claim := protocol.Claim{Session: session, Call: e.ID}
		s.want(http.StatusAccepted, executor, claiming, claim)
		c, err := s.Store.Call(t.Context(), session, e.ID)
		s.Must(err)
		s.Must(gatetest.Sign(s.Gate, "reviewer", gatetest.Deciding(c, wire.Allow, "Checked.")))
		return claim
	}
	outcomeOf := func(c protocol.Claim) protocol.Outcome {
		return protocol.Outcome{Session: c.Session, Call: c.Call, Result: "Printed."}
	}

	const notItsOwn = "only in the sessions that it has started"
	for _, others := range []protocol.Claim{approvedIn(s.startedBy("labels")), approvedIn(s.Session())} {
		s.want(http.StatusForbidden, application, claiming, others, notItsOwn)
		s.want(http.StatusCreated, executor, claiming, others)
		s.want(http.StatusConflict, application, reporting, outcomeOf(others), "not granted to you")
	}
	for _, unknown := range []string{"sesn_invented", "../x\x00"} {
		s.want(http.StatusForbidden, application, claiming, protocol.Claim{Session: unknown, Call: "sevt_1"}, notItsOwn)
	}

	own := approvedIn(s.startedBy("application-token"))
	s.want(http.StatusCreated, application, claiming, own, `"granted"`, "QA reviewer")
	s.want(http.StatusConflict, application, claiming, own, `"taken"`)
	s.want(http.StatusNoContent, application, reporting, outcomeOf(own))
	page := "GET /calls/" + own.Session + "/" + own.Call
	s.want(http.StatusForbidden, application, page, nil)
	d := decode[dossier.Dossier](s, s.token(service.Auditor), page, nil)
	if d.Outcome != dossier.Executed || d.Grant.Worker != "application-token" || d.Session.Application != "application-token" {
		t.Errorf("the dossier is %+v", d)
	}
}
