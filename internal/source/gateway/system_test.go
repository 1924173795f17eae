package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func staySilent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestASystemThatMisbehavesLeavesTrueEvidence(t *testing.T) {
	t.Parallel()
	const asJSON, asStream = "application/json", "text/event-stream"
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	for name, tc := range map[string]struct {
		system  http.HandlerFunc
		words   string
		outcome dossier.Outcome
	}{
		"hangs up":        {hangUp, "unknown", dossier.OutcomeUnknown},
		"is silent":       {staySilent, "silent for 2 s", dossier.OutcomeUnknown},
		"fails":           {replyWith(500, "text/html", "<h1>Oops"), "500", dossier.OutcomeUnknown},
		"talks nonsense":  {replyWith(200, "text/html", "<h1>Hello"), "not JSON-RPC", dossier.OutcomeUnknown},
		"says nothing":    {replyWith(202, asJSON, ""), "unknown", dossier.OutcomeUnknown},
		"answers another": {answers(`"id":2,"result":{"content":[]}`), "no answer", dossier.OutcomeUnknown},
		"gives no result": {answers(`"id":1,"result":7`), "not a tool's result", dossier.OutcomeUnknown},
		"cuts its stream": {replyWith(200, asStream, `data: {"jsonrpc":"2.0","id":1,"resu`), "no answer", dossier.OutcomeUnknown},
		"never ends":      {replyWith(200, asJSON, strings.Repeat(" ", 33<<20)), "32 MiB", dossier.OutcomeUnknown},
		"redirects":       {http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP, "follows", dossier.OutcomeUnknown},
		"refuses us":      {replyWith(401, "text/plain", "no"), "credential", dossier.Failed},
		"forbids it":      {replyWith(403, "text/plain", "QA has locked it"), "QA has locked it", dossier.Failed},
		"is busy":         {replyWith(429, "text/plain", "later"), "429", dossier.Failed},
		"gives an error":  {answers(`"id":1,"result":{"isError":true,"content":[]}`), "", dossier.Failed},
		"wants more":      {answers(`"id":1,"result":{"resultType":"input_required"}`), "input", dossier.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, options{keys: "token_env: HOLDPOINT_SYSTEM_QMS\n    timeout: 2s"})
			s.post(s.url, ping).succeeds() // so that the call goes on a connection that has been used, which net/http would retry on
			s.answer("get_batch", tc.system)
			id := attempt(s.byHand("always_allow"), "get_batch", batch)
			s.call("get_batch", batch).fails(tc.words)
			s.reached("get_batch", 1)
			equal(t, "outcome", s.dossier(id).Outcome, tc.outcome)
			if tc.outcome == dossier.OutcomeUnknown {
				s.causes(call.CauseOutcomeUnknown)
			} else {
				s.causes()
			}
		})
	}
}

func TestASystemThatIsDownWasSentNothing(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	s.system.Close()
	id := attempt(s.byHand("always_allow"), "get_batch", batch)
	s.call("get_batch", batch).fails("did not run this call", "could not be sent")
	equal(t, "outcome", s.dossier(id).Outcome, dossier.NotSent)
	s.call("get_deviation", read).fails("could not be sent")
	s.post(s.url, list).is(http.StatusBadGateway, "qms")
	s.causes()
}

func TestALostReplyIsFollowedByALookup(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	s.answer(update, func(_ http.ResponseWriter, r *http.Request) {
		s.face.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	id := s.approved()
	s.call(update, change).fails("It may have run")
	d := s.dossier(id)
	equal(t, "outcome", d.Outcome, dossier.OutcomeUnknown)
	equal(t, "the version", fmt.Sprint(d.Record.After, " ", d.Record.AfterSource), "8 fetched")
	s.reached(update, 1)
	s.causes(call.CauseOutcomeUnknown)
}

func TestAStreamThatTheSystemClosesEarlyIsResumedWithNoSecondCall(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	s.answer("get_batch", replyWith(200, "text/event-stream", "id: e1\nretry: 10\ndata:\n\n"))
	s.answer("", func(w http.ResponseWriter, r *http.Request) {
		equal(t, "the request", r.Method+" "+r.Header.Get("Last-Event-Id"), "GET e1")
		replyWith(200, "text/event-stream", `data: {"jsonrpc":"2.0","id":1,"result":{"content":[]}}`+"\n\n")(w, r)
	})
	id := attempt(s.byHand("always_allow"), "get_batch", batch)
	s.call("get_batch", batch).succeeds()
	s.reached("get_batch", 1)
	equal(t, "outcome", s.dossier(id).Outcome, dossier.Executed)
}

func TestARecordThatIsNotWhatWasApprovedOpensAnException(t *testing.T) {
	t.Parallel()
	const receipt = `{"version": 8, "audit_id": "AUD-0001"}`
	failure := answers(`"id":1,"result":{"isError":true,"content":[]}`)
	for words, tc := range map[string]struct {
		writes map[string]string
		answer http.HandlerFunc
	}{
		"not the approved ones: status":      {map[string]string{"status": "void"}, result(receipt)},
		"with no approval: severity":         {map[string]string{"status": "closed", "severity": "none"}, result(receipt)},
		"the tool claimed version 9":         {map[string]string{"status": "closed"}, result(`{"version": 9}`)},
		"at version 7, and the tool claimed": {nil, result(receipt)},
		"although the tool failed":           {map[string]string{"status": "closed"}, failure},
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			s := start(t, options{})
			s.answer(update, func(w http.ResponseWriter, r *http.Request) {
				_, _ = s.qms.Apply("DEV-1", "key", qms.Change{ExpectedVersion: 7, Fields: tc.writes, By: "The test"})
				tc.answer(w, r)
			})
			s.approved()
			s.call(update, change).is(http.StatusOK)
			has(t, s.AwaitException(call.CauseMismatch).Summary, words)
		})
	}
}

func TestARecordThatMovesAfterTheAllowIsNotWritten(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	s.approved()
	_, err := s.qms.Apply("DEV-1", "key", qms.Change{ExpectedVersion: 7, Fields: map[string]string{"severity": "major"}, By: "A person"})
	s.feed.Must(err)
	s.call(update, change).fails("did not run this call", "version 8")
	s.reached(update, 0)
}

func TestACredentialsFileIsReadForEachRequest(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	t.Setenv("HOLDPOINT_SYSTEM_FILED_FILE", file)
	s := start(t, options{keys: "token_env: HOLDPOINT_SYSTEM_FILED"})
	s.call("get_deviation", read).fails("could not be sent", "HOLDPOINT_SYSTEM_FILED")
	s.feed.Must(os.WriteFile(file, []byte("an-old-token\n"), 0o600))
	s.call("get_deviation", read).fails("does not accept Holdpoint's credential")
	s.feed.Must(os.WriteFile(file, []byte("\ufeff"+credential+"\r\n"), 0o600))
	s.call("get_deviation", read).succeeds()
}

func TestAnOAuthTokenIsKeptUntilTheSystemRefusesIt(t *testing.T) {
	const clientSecret = "the-clients-secret"
	t.Setenv("HOLDPOINT_SYSTEM_CLIENT", clientSecret)
	var issued atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		got := fmt.Sprint(id, " ", secret, " ", r.FormValue("grant_type"), " ", r.FormValue("scope"), " ", r.FormValue("resource"))
		equal(t, "the request for a token", got, "holdpoint "+clientSecret+" client_credentials write qms")
		token := credential
		if issued.Add(1) == 1 {
			token = "one-that-was-revoked"
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token": "`+token+`", "token_type": "Bearer", "expires_in": 3600}`)
	}))
	defer issuer.Close()
	const keys = `oauth: {token_url: "%s", client_id: holdpoint, secret_env: HOLDPOINT_SYSTEM_CLIENT, scope: write, resource: qms}`
	s := start(t, options{keys: fmt.Sprintf(keys, issuer.URL)})
	s.call("get_deviation", read).fails("credential")
	s.call("get_deviation", read).succeeds()
	id := attempt(s.session("always_ask"), update, change)
	s.approve(id)
	has(t, s.ended(id).Text, "AUD-0001")
	equal(t, "tokens", issued.Load(), 2)
	lacks(t, s.wholeLog(), clientSecret, credential)
}

func TestAPassThatGetsNoAnswerIsOnRecord(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	s.answer("get_deviation", replyWith(http.StatusInternalServerError, "text/plain", "oops"))
	s.call("get_deviation", read).fails("unknown")
	has(t, s.wholeLog(), s.calls("get_deviation")[0].header.Get("Idempotency-Key")+`","outcome":"outcome_unknown"`)
}

func TestACallWhoseRequestNeverArrivesDoesNotReadAsOneThatRan(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	s.token = "not-a-token"
	id := attempt(s.session("always_ask"), update, change)
	s.approve(id)
	s.await(id, "has a result", func(c *call.Call) bool { return len(c.Results) > 0 })
	equal(t, "outcome", s.dossier(id).Outcome, dossier.NotGranted)
}
