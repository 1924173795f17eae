package gateway_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestMain(m *testing.M) {
	os.Setenv("HOLDPOINT_SYSTEM_QMS", credential)
	os.Exit(m.Run())
}

// impatient is for a test in which a request is to find no call.
const impatient = 400 * time.Millisecond

func inBothProtocols(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for name, sessions := range map[string]bool{"with sessions": true, "stateless": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t, options{sessions: sessions}))
		})
	}
}

func TestAnApprovedChangeIsInTheSystemsTrailWithItsSigners(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, s *site) {
		session := s.session("always_ask")
		id := attempt(session, update, change)
		s.approve(id)
		has(t, s.ended(id).Text, "AUD-0001")

		trail := s.qms.Trail()
		equal(t, "changes", len(trail), 1)
		equal(t, "approvers", strings.Join(trail[0].Approvers, "; "), "QA reviewer (qa), as qa; Process owner (owner), as process-owner")
		equal(t, "author", trail[0].By, "The agent of session "+session.ID+", for analyst")
		equal(t, "reference", trail[0].Reference, id)

		d := s.dossier(id)
		equal(t, "outcome", d.Outcome, dossier.Executed)
		equal(t, "class", d.Class, call.HumanAllowed)
		equal(t, "key", s.calls(update)[0].header.Get("Idempotency-Key"), d.Grant.Key)
		r := d.Record
		equal(t, "record", fmt.Sprint(r.Before, r.After, " ", r.AfterSource, " ", r.AuditID), "{7 fetched}8 fetched AUD-0001")
		equal(t, "value", d.Record.Fields[0].After, dossier.Fact{Text: "closed", Source: dossier.Fetched})
		has(t, s.calls(update)[0].body, change) // byte for byte
		s.reached(update, 1)
		s.causes()
		lacks(t, s.wholeLog(), credential, s.token, s.calls(update)[0].header.Get(grant.Header))
	})
}

func TestAnOutsidersAllowReachesNothing(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, s *site) {
		session := s.session("always_ask")
		id := attempt(session, update, change)
		s.await(id, "waits", (*call.Call).Waiting)
		s.feed.Must(session.Confirm(id, true))
		has(t, s.ended(id).Text, "did not run this call", "someone outside Holdpoint allowed it")
		s.reached(update, 0)
		equal(t, "outcome", s.dossier(id).Outcome, dossier.NotGranted)
		equal(t, "bypass", s.Call(id).Bypass, nil)
		s.causes(call.CauseOutside)
	})
}

func TestAnUnaskedCallIsJudgedWhenItArrives(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, s *site) {
		session := s.session("always_allow")
		id := attempt(session, update, change)
		has(t, s.ended(id).Text, "did not run this call", "needs", "to sign", "always_ask", "permission_policy")
		equal(t, "class", s.Call(id).Class, call.SystemDenied)
		equal(t, "outcome", s.dossier(id).Outcome, dossier.NotGranted)

		id = attempt(session, "release_batch", batch)
		has(t, s.ended(id).Text, "did not run this call", "A person releases batches.")
		equal(t, "class", s.Call(id).Class, call.RuleDenied)

		id = attempt(session, "get_batch", batch)
		has(t, s.ended(id).Text, "quarantined")
		equal(t, "class", s.Call(id).Class, call.RuleAllowed)

		s.reached(update, 0)
		s.reached("release_batch", 0)
		s.causes()
	})
}

func TestASubagentsUnaskedCallIsFound(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	id := s.session("always_allow").Spawn("").Attempt(simulator.Call{Tool: "mcp:qms/get_batch", Input: batch})[0]
	has(t, s.ended(id).Text, "quarantined")
	s.causes()
}

func TestASubagentsCallThatOnlyItsThreadShowsClosedIsNotGranted(t *testing.T) {
	t.Parallel()
	s := start(t, options{patience: impatient})
	session := s.byHand("always_allow")
	thread := session.Spawn("")
	id := thread.Attempt(simulator.Call{Tool: "mcp:qms/get_batch", Input: batch})[0]
	s.await(id, "is listed", func(c *call.Call) bool { return c.Listed != 0 })
	s.feed.Must(s.Watcher.Search(t.Context(), session.ID))
	const closing = `{"type":"agent.mcp_tool_result","mcp_tool_use_id":%q,"content":[],"is_error":true}`
	thread.Emit(simulator.Event{Unstreamed: true, JSON: fmt.Sprintf(closing, id)})
	s.call("get_batch", batch).fails()
	s.reached("get_batch", 0)
}

func TestOnlyTheApprovedArgumentsPassAndOnlyOnce(t *testing.T) {
	t.Parallel()
	s := start(t, options{patience: impatient})
	id := s.approved()
	for _, altered := range []string{
		strings.Replace(change, "closed", "void", 1),
		strings.Replace(change, "7", `"7"`, 1),
		strings.Replace(change, "}}", `, "severity": "major"}}`, 1),
		"{}",
	} {
		s.call(update, altered).fails("No open call has this tool and these arguments")
	}
	s.reached(update, 0)

	respelt := `{"changes":{"status":"\u0063losed"},"expected_version":7.0,"deviation_id":"DEV-1"}`
	s.call(update, respelt).succeeds("AUD-0001")
	has(t, s.calls(update)[0].body, change)
	s.call(update, change).fails("is not run twice")
	s.reached(update, 1)
	equal(t, "outcome", s.dossier(id).Outcome, dossier.Executed)
	s.causes(call.CauseUnmatched)
}

// Two integers that are the same as doubles find the same call, and the system gets the one that was judged.
func TestTheSystemGetsTheNumberThatWasJudged(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	s.answer("get_batch", result("{}"))
	attempt(s.byHand("always_allow"), "get_batch", `{"batch_id": "B-1", "n": 9007199254740993}`)
	s.call("get_batch", `{"batch_id": "B-1", "n": 9007199254740992}`).succeeds()
	has(t, s.calls("get_batch")[0].body, "9007199254740993")
}

func TestARequestForACallThatStillWaitsLeavesItWaiting(t *testing.T) {
	t.Parallel()
	s := start(t, options{patience: impatient})
	id := attempt(s.byHand("always_ask"), update, change)
	s.await(id, "waits", (*call.Call).Waiting)
	s.call(update, change).fails("did not run this call")
	s.reached(update, 0)
	equal(t, "it waits", s.Call(id).Waiting(), true)
	s.causes(call.CauseUnmatched)
}

func TestTwentyCopiesAcrossTwoReplicasWriteOnce(t *testing.T) {
	t.Parallel()
	s := start(t, options{Options: rig.Options{Store: storetest.Postgres(t)}, patience: 3 * time.Second})
	urls := []string{s.url, s.serve(3*time.Second).GatewayURL + "/mcp/qms"}
	id := s.approved()
	var copies sync.WaitGroup
	var succeeded atomic.Int32
	for i := range 20 {
		copies.Go(func() {
			r := s.post(urls[i%2], toolCall(update, change))
			r.is(http.StatusOK)
			if !r.failed() {
				succeeded.Add(1)
			}
		})
	}
	copies.Wait()
	equal(t, "successes", succeeded.Load(), 1)
	s.reached(update, 1)
	equal(t, "outcome", s.dossier(id).Outcome, dossier.Executed)
}

func TestAStandbyServesTheGateway(t *testing.T) {
	t.Parallel()
	s := start(t, options{Options: rig.Options{Store: storetest.Postgres(t)}})
	session := s.sessionAt(s.serve(0).GatewayURL+"/mcp/qms", "always_ask")
	id := attempt(session, update, change)
	s.approve(id)
	has(t, s.ended(id).Text, "AUD-0001")
	equal(t, "the version's source", s.dossier(id).Record.AfterSource, dossier.Fetched)
	s.causes()
}

func TestOfIdenticalCallsTheOldestAllowedRuns(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	s.answer(update, result(`{"version": 7}`))
	waiting := attempt(s.byHand("always_ask"), update, change)
	older, newer := s.approved(), s.approved()
	s.call(update, change).succeeds()
	equal(t, "the calls that it could have been", s.Call(older).Grant.Twins, 1)
	equal(t, "the newer one's grant", s.Call(newer).Grant, nil)
	s.call(update, change).succeeds()
	equal(t, "the calls that it could have been", s.Call(newer).Grant.Twins, 0)
	equal(t, "the waiting one's grant", s.Call(waiting).Grant, nil)
}

func TestAToolThatIsAllowedOutrightPassesWithAnEntry(t *testing.T) {
	t.Parallel()
	s := start(t, options{patience: impatient})
	s.call("get_deviation", read).succeeds("minor")
	passes, err := s.Store.ServiceEntries(t.Context(), service.KindPass, 10)
	s.feed.Must(err)
	equal(t, "entries", len(passes), 1)
	has(t, string(passes[0].Data), "platform", "get_deviation", s.calls("get_deviation")[0].header.Get("Idempotency-Key"))

	key := "sk-ant-api03-" + strings.Repeat("aB3", 30)
	s.call("get_deviation", `{"deviation_id": "`+key+`"}`).fails("did not run this call")
	s.reached("get_deviation", 1)
	lacks(t, s.wholeLog(), key)
}

func TestAPlatformThatShowsAnUnaskedCallLateStillReads(t *testing.T) {
	t.Parallel()
	late := simulator.Options{Quirks: simulator.Quirks{LateMCPEvent: true}}
	s := start(t, options{Options: rig.Options{Simulator: late}, patience: impatient})
	session := s.session("always_allow")
	has(t, s.ended(attempt(session, "get_deviation", read)).Text, "minor")
	has(t, s.ended(attempt(session, update, change)).Text, "did not run this call")
	s.reached(update, 0)
}

func TestAStopReachesTheGateway(t *testing.T) {
	t.Parallel()
	s := start(t, options{patience: impatient})
	s.approved()
	s.feed.Stop(service.Stop{By: "qa", Reason: "A drill."})
	s.call(update, change).fails("did not run this call")
	s.call("get_deviation", `{"deviation_id": "DEV-2"}`).fails("stop")
	s.reached(update, 0)
	lacks(t, fmt.Sprint(s.calls("get_deviation")), "DEV-2")
}

func TestWhileObservingNothingIsGranted(t *testing.T) {
	t.Parallel()
	s := start(t, options{Options: rig.Options{Observe: true}})
	session := s.session("always_allow")
	has(t, s.ended(attempt(session, update, change)).Text, "only observing")
	has(t, s.ended(attempt(session, "get_deviation", read)).Text, "minor")
	s.reached(update, 0)
}

func TestATokenWithAWorkflowClaimsOnlyItsCalls(t *testing.T) {
	t.Parallel()
	const workflows = "workflows: [{name: cork, metadata: {site: cork}}, {name: basel, metadata: {site: basel}}]\n"
	s := start(t, options{more: workflows, patience: impatient})
	s.approved()
	s.call(update, change, "Authorization", "Bearer "+s.addToken("basel", service.Connector, "basel")).fails("No open call")
	s.reached(update, 0)
	s.call(update, change, "Authorization", "Bearer "+s.addToken("cork", service.Connector, "cork")).succeeds()
}

func TestGrantsStillWorkAfterTheKeyIsRotated(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := start(t, options{Options: rig.Options{Store: config}})
		checker := grant.Checker{KeysURL: s.server.URL + grant.KeysPath, System: "qms"}
		s.call("get_deviation", read).succeeds()
		id := attempt(s.session("always_ask"), update, change)
		s.approve(id)
		has(t, s.ended(id).Text, "AUD-0001")

		_, err := s.Store.Rotate("", "A drill.")
		s.feed.Must(err)
		_, err = checker.Check(t.Context(), s.calls("get_deviation")[0].header, "get_deviation", []byte(read))
		s.feed.Must(err)
		id = attempt(s.session("always_ask"), update, strings.Replace(change, "7", "8", 1))
		s.approve(id)
		has(t, s.ended(id).Text, "AUD-0002")
	})
}

func TestAnUnaskedCallMeetsItsLimitAndItsRecordAtTheGateway(t *testing.T) {
	t.Parallel()
	s := start(t, options{more: `  - {name: few, tier: read, tools: ["mcp:qms/get_batch"], when: record.status == "open",
      record: {system: qms, id: '"DEV-1"'}, limit: {per: 1h, max: 1}, then: allow, why: A few.}
`})
	session := s.session("always_allow")
	for range 2 {
		s.ended(attempt(session, "get_batch", `{"batch_id": "C-1"}`))
		s.reached("get_batch", 1)
	}
	has(t, s.wholeLog(), "over its limit of 1 call per 1h")
}
