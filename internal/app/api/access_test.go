package api_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

type description struct {
	Paths map[string]map[string]struct {
		ID string `json:"operationId"`
	} `json:"paths"`
}

// row is a valid request for an operation, and the status that each caller gets. Others get 403.
type row struct {
	query  string
	body   any
	status map[string]int
}

func each(status int, callers ...string) map[string]int {
	all := map[string]int{}
	for _, c := range callers {
		all[c] = status
	}
	return all
}

func TestEveryOperationAsEveryRole(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	callers := map[string]string{}
	for _, role := range []string{"qa", "reviewer", service.Admin, service.Auditor} {
		callers[role], callers[role+"-token"] = s.person(role), s.token(role)
	}
	callers["executor-token"] = s.token(service.Executor)
	callers["application-token"] = s.token(service.Application)
	disabled := s.token("leaver")
	s.Must(s.Identity.Disable("leaver-token"))
	nobody := []string{"", "Bearer", "Bearer wrong", disabled, strings.Replace(callers["qa"], "Bearer", "Basic", 1)}

	// Rich subjects, since each answer is also checked against its description.
	waiting, signed := s.Ask("update", `{"deviation_id": "DEV-1"}`), s.Ask("update", `{}`)
	odd := s.Ask("update", "{\"deviation_id\": \"\xff\"}").Sign("qa", wire.Deny, "Unreadable.").Deliver().Confirm(wire.Allow).Result(false)
	s.Stop(service.Stop{Session: odd.Session, By: "qa", Reason: "A drill."})
	proposed := map[string]string{"file": "new.yaml", "source": strings.Replace(controlled, "then: allow", "then: review", 1)}
	s.Ask("search", `{}`)
	s.want(http.StatusNoContent, callers["qa"], "PUT /policy/proposal", proposed)
	state, err := s.Store.Service(t.Context())
	s.Must(err)
	draft := approval(signed)

	people := []string{"qa", "reviewer", service.Admin, service.Auditor}
	reads := row{status: each(http.StatusOK, append([]string{"qa-token", "reviewer-token", "admin-token", "auditor-token"}, people...)...)}
	works := each(http.StatusNoContent, people[:3]...)
	rows := map[string]row{
		"list-calls": reads, "get-call": reads, "get-lead-up": reads, "list-queue": reads,
		"list-records": reads, "get-record": reads, "list-record-calls": reads,
		"list-sessions": reads, "get-session": reads, "get-timeline": reads,
		"list-exceptions": reads, "get-exception": reads, "list-agents": reads, "get-agent": reads, "list-stops": reads,
		"get-policy": reads, "list-policy-changes": reads, "get-policy-change": reads, "get-proposal": reads,
		"read-log": reads, "list-accounts": reads, "get-report": reads, "get-status": reads,
		"get-authority":     {query: "?act=change_policy", status: reads.status},
		"list-ids":          {query: "?of=call&prefix=sevt_", status: reads.status},
		"get-report-file":   reads,
		"make-pack":         {body: api.NewPack{Session: waiting.Session}, status: reads.status},
		"own-call":          {body: `{"user": "qa"}`, status: works},
		"own-exception":     {body: `{"user": "qa", "due": "2127-02-01T00:00:00Z"}`, status: works},
		"message-session":   {body: api.Message{Text: "Go on."}, status: works},
		"interrupt-session": {status: works},
		"stop":              {body: api.NewStop{Session: odd.Session, Reason: "A drill."}, status: works},
		"propose-policy":    {body: proposed, status: works},
		"prepare-statement": {body: draft,
			status: map[string]int{"qa": http.StatusOK, "reviewer": http.StatusConflict, "admin": http.StatusConflict}},
		"sign-statement": {body: s.prepare(callers["qa"], draft), status: each(http.StatusOK, "qa")},
		"claim-call": {body: protocol.Claim{Session: waiting.Session, Call: "sevt_none"},
			status: each(http.StatusNotFound, "executor-token")}, // the session is not the application's
		"report-outcome": {body: protocol.Outcome{Session: waiting.Session, Call: waiting.ID},
			status: each(http.StatusConflict, "executor-token", "application-token")},
		"sign-in":  {status: each(http.StatusUnauthorized, slices.Collect(maps.Keys(callers))...)}, // it takes only a password
		"sign-out": {status: each(http.StatusNoContent, people...)},
	}

	document := s.want(http.StatusOK, "", "GET /openapi.json", nil)
	fits := checker(t, document)
	routes := map[string]string{}
	for path, methods := range decode[description](s, "", "GET /openapi.json", nil).Paths {
		for method, op := range methods {
			if _, ok := rows[op.ID]; !ok || !strings.HasPrefix(path, protocol.Prefix+"/") {
				t.Fatalf("%s %s (%s) has no row, or is outside the API", method, path, op.ID)
			}
			routes[op.ID] = strings.ToUpper(method) + " " + strings.TrimPrefix(path, protocol.Prefix)
		}
	}
	if len(routes) != len(rows) {
		t.Fatalf("%d operations are described, and there are %d rows", len(routes), len(rows))
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(routes)),
		func(id string) bool { return id == "prepare-statement" || id == "sign-out" })
	for _, id := range slices.Concat([]string{"prepare-statement"}, ids, []string{"sign-out"}) {
		subject := waiting
		if strings.HasPrefix(id, "get-") {
			subject = odd
		}
		route := strings.NewReplacer("{session_id}", subject.Session, "{call_id}", subject.ID, "{exception_id}", odd.Now().Raised[0],
			"{record_key}", waiting.Now().RecordKey(), "{config_hash}", odd.Now().Config.Hash, "{entry}", fmt.Sprint(state.PolicyEntry)).
			Replace(routes[id])
		invalid := route + "?limit=many&unknown=1"
		for _, authorization := range nobody {
			s.want(http.StatusUnauthorized, authorization, invalid, "{not JSON")
		}
		cookie := "holdpoint_signin=" + strings.TrimPrefix(callers["qa"], "Bearer ")
		if status, _ := s.try("", route, rows[id].body, "Cookie", cookie); status != http.StatusUnauthorized {
			t.Errorf("%s gave %d for a cookie", route, status)
		}
		for name, authorization := range callers {
			want, admitted := rows[id].status[name]
			if !admitted {
				want = http.StatusForbidden
			}
			status, answer := s.try(authorization, route+rows[id].query, rows[id].body)
			if status != want {
				t.Errorf("%s as %s gave %d, want %d: %s", route, name, status, want, answer)
			} else if status == http.StatusOK && name == "qa" && id != "get-report-file" && id != "make-pack" {
				fits(routes[id], answer)
			}
		}
		admitted, excluded := callers["qa"], callers["executor-token"]
		if _, forWorkers := rows[id].status["executor-token"]; forWorkers {
			admitted, excluded = excluded, admitted
		}
		if id != "sign-in" {
			s.want(http.StatusForbidden, excluded, invalid, "{not JSON")
		}
		if id != "sign-in" && id != "sign-out" {
			s.want(http.StatusUnprocessableEntity, admitted, route+"?unknown=1", rows[id].body)
		}
	}
	s.want(http.StatusUnauthorized, callers["qa"], "GET /status", nil)
	s.want(http.StatusNotFound, callers["qa-token"], "GET /docs", nil)
}

// checker returns a function that validates a route's answer against the OpenAPI document.
func checker(t *testing.T, document string) func(route, answer string) {
	parse := func(text string) any {
		v, err := jsonschema.UnmarshalJSON(bytes.NewReader([]byte(text)))
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:openapi", parse(document)); err != nil {
		t.Fatal(err)
	}
	return func(route, answer string) {
		method, path, _ := strings.Cut(route, " ")
		operation := "urn:openapi#/paths/" + strings.ReplaceAll(protocol.Prefix+path, "/", "~1") + "/" + strings.ToLower(method)
		format, values := "json", []string{answer}
		if path == "/log" {
			format, values = "x-ndjson", slices.Collect(strings.Lines(answer))
		}
		schema, err := compiler.Compile(operation + "/responses/200/content/application~1" + format + "/schema")
		for i := 0; err == nil && i < len(values); i++ {
			err = schema.Validate(parse(values[i]))
		}
		if err != nil {
			t.Errorf("%s does not fit its description: %v", route, err)
		}
	}
}

func TestATokensUseIsNotedAndItsEndIsExplained(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	old := s.token(service.Auditor)
	s.want(http.StatusOK, old, "GET /status", nil)
	tokens, err := s.Identity.Tokens(t.Context())
	s.Must(err)
	if len(tokens) != 1 || tokens[0].LastUse.IsZero() {
		t.Errorf("the tokens are %+v", tokens)
	}
	fresh, _, err := s.Identity.ReplaceToken("auditor-token", 0, time.Time{})
	s.Must(err)
	s.want(http.StatusUnauthorized, old, "GET /status", nil, "was replaced on")
	s.want(http.StatusOK, "Bearer "+fresh, "GET /status", nil)
}

func TestAPasswordOpensOnlyTheSignIn(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	s.person("qa")
	s.want(http.StatusUnauthorized, basic("qa", gatetest.Password), "GET /status", nil)
	wrong := s.want(http.StatusUnauthorized, basic("qa", "not the password"), "POST /sign-in", nil, "identity provider", console)
	if unknown := s.want(http.StatusUnauthorized, basic("stranger", "not the password"), "POST /sign-in", nil); unknown != wrong {
		t.Errorf("an unknown name is told %s, and a known one %s", unknown, wrong)
	}
	status, _ := s.try(basic("qa", gatetest.Password), "POST /sign-in", nil, "Sec-Fetch-Site", "cross-site")
	if status != http.StatusForbidden {
		t.Errorf("a cross-site sign-in gave %d", status)
	}
}

func TestSignInsAndSigningsShareOneLock(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	qa, c := s.person("qa"), s.Ask("update", `{}`)
	right := s.prepare(qa, approval(c))
	wrong := api.Signing{Encoded: right.Encoded, User: "qa", Password: "not the password"}
	s.want(http.StatusForbidden, qa, "POST /signatures", wrong, api.WrongPassword)
	for range identity.MaxFailures - 1 {
		s.want(http.StatusUnauthorized, basic("qa", wrong.Password), "POST /sign-in", nil)
	}
	s.want(http.StatusForbidden, qa, "POST /signatures", right, "locked")
	s.want(http.StatusOK, qa, "GET /accounts", nil, "locked_until")
	s.want(http.StatusUnauthorized, basic("qa", gatetest.Password), "POST /sign-in", nil)
	if n := len(c.Now().Signatures); n != 0 {
		t.Errorf("the call has %d signatures", n)
	}
}

func TestFollowingDoesNotKeepASignInAlive(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	following, working, timeline := s.person("qa"), s.person("reviewer"), "GET /sessions/"+s.Session()+"/timeline"
	s.Pass(identity.SignInIdle - time.Minute)
	s.want(http.StatusOK, following, timeline, nil)
	s.want(http.StatusOK, working, "GET /queue", nil)
	s.Pass(time.Minute)
	s.want(http.StatusUnauthorized, following, timeline, nil)
	s.want(http.StatusOK, working, timeline, nil)
}

func approval(c gatetest.Call) api.Draft {
	d := gatetest.Deciding(c.Now(), evidence.Allow, "It matches the batch record.")
	return api.Draft{Act: d.Act, Subject: d.Subject, Decision: d.Decision, Reason: d.Reason}
}
