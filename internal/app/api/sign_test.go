package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// prepare returns the request that signs a draft.
func (s server) prepare(authorization string, draft api.Draft) api.Signing {
	s.t.Helper()
	p := decode[api.Prepared](s, authorization, "POST /statements", draft)
	return api.Signing{Encoded: p.Encoded, User: p.Statement.User, Password: gatetest.Password}
}

// sign signs the first choice that the authority offers.
func (s server) sign(authorization string, act evidence.Act, query string) evidence.Signature {
	s.t.Helper()
	a := decode[api.Authority](s, authorization, "GET /authority?act="+string(act)+query, nil)
	if len(a.Choices) == 0 {
		s.t.Fatal(a.NoSigning)
	}
	draft := api.Draft{Act: act, Subject: a.Subject, Decision: a.Choices[0].Decision, Reason: "Checked.", Reference: "CC-7"}
	return decode[evidence.Signature](s, authorization, "POST /signatures", s.prepare(authorization, draft))
}

func TestAStatementIsSignedOnceAndOnlyByItsUser(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	qa, owner, c := s.person("qa"), s.person("process-owner"), s.Ask("update", `{}`)
	draft := approval(c)
	draft.Reason = "Hidden \u202e, and <kept>."
	signing := s.prepare(qa, draft)
	with := func(old, replacement string) api.Signing {
		return api.Signing{Encoded: strings.Replace(signing.Encoded, old, replacement, 1), User: "qa", Password: gatetest.Password}
	}
	s.want(http.StatusForbidden, owner, "POST /signatures", signing, "another person's")
	s.want(http.StatusForbidden, owner, "POST /signatures",
		api.Signing{Encoded: signing.Encoded, User: "process-owner", Password: gatetest.Password}, "another person's")
	s.want(http.StatusForbidden, qa, "POST /signatures",
		api.Signing{Encoded: signing.Encoded, User: "process-owner", Password: gatetest.Password}, "user name")
	s.want(http.StatusConflict, qa, "POST /signatures", with("The qa", "The director"), "changed")
	s.want(http.StatusUnprocessableEntity, qa, "POST /signatures", with(`"user":"qa"`, `"user":"qa","user":"process-owner"`))
	if n := len(c.Now().Signatures); n != 0 {
		t.Fatalf("the call has %d signatures", n)
	}

	first := s.want(http.StatusOK, qa, "POST /signatures", signing, `"name": "The qa"`, `"meaning": "Approval of this call"`,
		`Hidden \u202e`)
	if again := s.want(http.StatusOK, qa, "POST /signatures", signing); again != first || len(c.Now().Signatures) != 1 {
		t.Errorf("signing again gave %s, and the call has %d signatures", again, len(c.Now().Signatures))
	}
	s.want(http.StatusConflict, qa, "POST /signatures", with(`"allow"`, `"deny"`), "already been used")

	late := s.prepare(owner, approval(c))
	s.Pass(gate.StatementLife + time.Second)
	s.want(http.StatusConflict, owner, "POST /signatures", late, "too long")
	s.sign(owner, evidence.ActDecide, "&session_id="+c.Session+"&call_id="+c.ID)
	if d := c.Now().Decision; d == nil || d.By != call.ByHuman || d.Result != evidence.Allow {
		t.Errorf("the decision is %+v", d)
	}
}

func TestOneMechanismSignsEveryAct(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	qa, admin, auditor := s.person("qa"), s.person(service.Admin), s.token(service.Auditor)
	signed := map[evidence.Act]bool{}
	sign := func(authorization string, act evidence.Act, query string) {
		t.Helper()
		signed[s.sign(authorization, act, query).Act] = true
	}

	c := s.Ask("update", `{}`)
	s.want(http.StatusNoContent, qa, "PUT "+pathOf(c)+"/owner", `{"user": "qa"}`)
	s.want(http.StatusOK, auditor, "GET /queue?owner=qa", nil, c.ID)
	sign(qa, evidence.ActDecide, "&session_id="+c.Session+"&call_id="+c.ID)

	s.Person("owner", "Process owner", "process-owner")
	done := s.Ask("update", `{"deviation_id": "DEV-1"}`).Sign("qa", evidence.Allow, "Checked.").Sign("owner", evidence.Allow, "Checked.").
		Deliver().Result(false)
	sign(qa, evidence.ActNote, "&session_id="+done.Session+"&call_id="+done.ID)
	s.want(http.StatusOK, auditor, "GET /records?system=qms&record_id=DEV-1", nil, done.Now().RecordKey(), `"total": 1`)
	s.want(http.StatusOK, auditor, "GET /records/"+done.Now().RecordKey()+"/calls", nil, "human_allowed", "found no issues")

	exception := s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Now().Raised[0]
	s.want(http.StatusNoContent, admin, "PUT /exceptions/"+exception+"/owner", `{"user": "qa", "due": "2127-02-01T00:00:00Z"}`)
	s.want(http.StatusOK, auditor, "GET /exceptions?open=true&owner=qa", nil, exception, "2127-02-01")
	sign(qa, evidence.ActDispose, "&exception_id="+exception)
	s.want(http.StatusOK, auditor, "GET /exceptions?open=true", nil, `"total": 0`)

	s.want(http.StatusNoContent, admin, "POST /stops", api.NewStop{Everything: true, Reason: "A drill."})
	stop := decode[api.Status](s, auditor, "GET /status", nil).Stops[0]
	sign(qa, evidence.ActRelease, fmt.Sprint("&entry=", stop.Entry))
	stops := decode[api.List[dossier.Stop]](s, auditor, "GET /stops", nil)
	if got := stops.Items[0]; got.By != service.Admin || got.Release == nil || got.Release.Name != "The qa" {
		t.Errorf("the stop is %+v", got)
	}

	s.Ask("other", `{}`)
	source := strings.Replace(controlled, `["mcp:qms/search"]`, `["mcp:qms/search", "mcp:qms/other"]`, 1)
	s.want(http.StatusUnprocessableEntity, admin, "PUT /policy/proposal", `{"file": "new.yaml", "source": "rules: 3"}`, "new.yaml:1")
	s.want(http.StatusNoContent, admin, "PUT /policy/proposal", map[string]string{"file": "new.yaml", "source": source})
	s.want(http.StatusOK, auditor, "GET /policy/proposal", nil, `\n+  - {name: search`, `"newly_allowed": 1`, `"tool": "mcp:qms/other"`)
	sign(admin, evidence.ActPolicy, "")
	sign(qa, evidence.ActPolicy, "")
	s.want(http.StatusNotFound, auditor, "GET /policy/proposal", nil)
	s.want(http.StatusOK, auditor, "GET /policy", nil, "mcp:qms/other", `"name": "The admin"`, `"name": "The qa"`, `"controlled": true`)
	s.want(http.StatusOK, auditor, "GET /policy/history", nil, `"standing": "signed"`, `"standing": "unsigned"`)

	s.Person("newcomer", "New reviewer", "reviewer")
	link, err := s.Identity.As(service.Admin).Because("Asked for.").Reinvite("newcomer")
	s.Must(err)
	s.Must(s.Identity.Accept(t.Context(), link, gatetest.Password))
	sign(qa, evidence.ActConfirm, "&account=newcomer")

	var plan int64
	for _, kind := range []string{evidence.KindAudit, evidence.KindPlan, evidence.KindResult} {
		entry, err := s.Gate.Freeze(kind,
			&service.Heading{By: "owner", Follows: plan, Seats: []service.Seat{{Name: service.SeatQA, Role: "qa"}}})
		if s.Must(err); kind == evidence.KindPlan {
			plan = entry
		}
		act := evidence.DocumentActs[kind]
		decisions := map[string]string{
			evidence.KindAudit: evidence.Issues, evidence.KindPlan: evidence.Approve, evidence.KindResult: evidence.Go,
		}
		stale := api.Draft{Act: act, Subject: evidence.Subject{Entry: entry, Document: "another"}, Reason: "Checked.",
			Decision: decisions[kind]}
		s.want(http.StatusConflict, qa, "POST /statements", stale, "has changed")
		sign(qa, act, fmt.Sprint("&entry=", entry))
	}
	s.want(http.StatusNotFound, qa, fmt.Sprint("GET /authority?act=decide_pilot&entry=", plan), nil)

	for _, kind := range []string{evidence.KindRetention, evidence.KindErasure, evidence.KindAccessReview, evidence.KindCriticality} {
		entry, err := s.Gate.Freeze(kind, &service.Heading{By: "owner"})
		s.Must(err)
		sign(qa, evidence.DocumentActs[kind], fmt.Sprint("&entry=", entry))
	}
	s.Must(s.Gate.Hold(service.Hold{By: "owner", Reason: "Inspection."}))
	holds, err := dossier.Holds(t.Context(), s.Store.Reader)
	s.Must(err)
	sign(qa, evidence.ActReleaseHold, fmt.Sprint("&entry=", holds[0].Entry))

	for _, act := range evidence.Acts {
		if !signed[act] {
			t.Errorf("nobody signed %s", act)
		}
	}
}

func TestBadBodies(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	qa, session := s.person("qa"), s.Session()
	for _, body := range []string{
		`{"password": "hunter2hunter2"}`, `{"password": "hunter2hunter2"`, `{"encoded": "", "user": "qa", "password": ["hunter2hunter2"]}`,
	} {
		if status, answer := s.try(qa, "POST /signatures", body); status/100 != 4 || strings.Contains(answer, "hunter2") {
			t.Errorf("%s gave %d: %s", body, status, answer)
		}
	}
	messages := "POST /sessions/" + session + "/messages"
	s.want(http.StatusRequestEntityTooLarge, qa, messages, api.Message{Text: strings.Repeat("x", 1<<20)})
	s.want(http.StatusConflict, qa, messages, api.Message{Text: strings.Repeat("x", gate.MaxInstruction+1)}, "Keep the message within")
	s.want(http.StatusUnprocessableEntity, qa, messages, api.Message{}, "empty")
	// None may become a stop on everything.
	s.want(http.StatusUnprocessableEntity, qa, "POST /stops", `{"session": "`+session+`", "reason": "A drill."}`)
	s.want(http.StatusUnprocessableEntity, qa, "POST /stops", `{"session_id": "", "reason": "A drill."}`)
	s.want(http.StatusUnprocessableEntity, qa, "POST /stops", `{"session_id": null, "reason": "A drill."}`)
	s.want(http.StatusOK, qa, "GET /stops", nil, `"total": 0`)
	s.want(http.StatusOK, qa, "GET /sessions/"+session+"/timeline", nil, `"items": []`)
}
