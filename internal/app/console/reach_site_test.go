package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// marker is in every text of the workflow labels, and in no other.
const marker = "zebra"

const twoWorkflows = `workflows: [{name: deviations, agents: [agent_clerk]}, {name: labels, agents: [agent_labeller]}]
change_control: {approver: qa}
`

// splitSite has the console and the API. The account "limited" holds every role, but only in deviations.
type splitSite struct {
	*site
	own, other gatetest.Call // both wait
	exception  string        // of labels
	words      []string      // that only labels has: the marker, and its ids
}

func newSplitSite(t *testing.T, config store.Config) *splitSite {
	s := &splitSite{site: bareSite(t, config), words: []string{marker}}
	mux := http.NewServeMux()
	mux.Handle("/", console.New(console.Config{Store: s.Store, Gate: s.Gate, Identity: s.Identity}))
	mux.Handle("/api/", api.New(api.Config{Gate: s.Gate, Identity: s.Identity}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL

	s.Start(gatetest.Policy+twoWorkflows, false)
	s.Person("reviewer", "QA reviewer", "reviewer", "qa")
	s.Person("owner", "Process owner", "process-owner", "qa")
	s.Person("security", "Security officer", "security")
	link, err := s.Identity.Add(service.Account{User: "limited", Name: "Deviation reviewer", Grants: []service.RoleGrant{
		{Role: "reviewer", Workflow: "deviations"}, {Role: "qa", Workflow: "deviations"},
	}})
	s.Must(err)
	s.Must(s.Identity.Accept(t.Context(), link, gatetest.Password))

	s.own = s.Ask("update", deviation)
	s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Result(true)
	s.fillLabels()
	s.Must(s.Gate.Propose("owner", rig.ParsePolicy(t, gatetest.Policy+closing+twoWorkflows), "next.yaml"))
	return s
}

func (s *splitSite) labelSession() string {
	id := s.Session(`"title": "Zebra labels", "metadata": {"started_by": "zebra-line"}`, s.createdNow(),
		`"agent": {"id": "agent_labeller", "version": 1, "name": "Zebra printer", "system": "Print zebra labels."}`)
	s.words = append(s.words, id)
	return id
}

func (s *splitSite) labelCall(tool, input, permission string) gatetest.Call {
	c := s.Attempt(s.labelSession(), tool, input, permission)
	s.words = append(s.words, c.ID)
	return c
}

// fillLabels gives that workflow something of every kind.
func (s *splitSite) fillLabels() {
	s.stopLabels()
	s.other = s.labelCall("update", `{"deviation_id": "DEV-1042", "note": "zebra, on a record that both touch"}`, gatetest.Asks)
	s.say(s.other.Session, "user", "Print the zebra labels.")
	s.labelCall("update", `{"deviation_id": "ZEBRA-7"}`, gatetest.Asks).Sign("owner", wire.Deny, "Not a zebra.").Deliver().Result(true)
	s.labelCall("close", `{"zebra": 1}`, gatetest.Asks).Sign("reviewer", wire.Allow, "It is a zebra.").Deliver().Output("One zebra.")
	s.labelCall("zebra_purge", `{}`, gatetest.Denied).Result(true).Dispose("reviewer", "The zebra was harmless.")
	s.exception = s.labelCall("zebra_purge", `{}`, gatetest.Denied).Now().Raised[0]
	s.words = append(s.words, s.exception)

	s.Attempt(s.Session(`"title": "A zebra in no workflow", "agent": {"id": "agent_stray", "name": "Stray zebra"}`),
		"close", `{"zebra": 2}`, gatetest.Asks)

	s.Stop(service.Stop{Session: s.labelSession(), By: "owner", Reason: "A zebra got loose."})
	s.Must(s.Gate.Hold(service.Hold{System: "qms", Record: "ZEBRA-7", By: "owner", Reason: "A complaint about a zebra."}))
	s.Retain(30, "owner", "reviewer")
	s.application("printer", "labels", 0)
	s.Must(s.Gate.Object(service.Objection{Caller: call.Caller{Application: "printer"}, Action: "start a session", Why: "No zebras."}))

	owner, reviewer := s.as("owner"), s.as("reviewer")
	plan := planForm(s.other.Now())
	plan.Set("workflow", "labels")
	plan.Set("title", "Zebra pilot")
	planned := owner.freeze("/pilots", plan)
	reviewer.signsBecause(planned, evidence.Approve, "Zebras are worth a try.")
	owner.freeze(planned+"/results", nil)
	for _, scope := range []url.Values{{"record": {"ZEBRA-7"}}, {"workflow": {"labels"}}, {}, {"workflow": {"deviations"}}} {
		scope.Set("from", "2027-01-01")
		scope.Set("zone", "UTC")
		owner.freeze("/audits", scope)
	}
	ofLabels := criticalityForm("labels")
	ofLabels.Set("rationale", "A zebra's label bears on release.")
	reviewer.signsBecause(owner.freeze("/criticality", ofLabels), evidence.Approve, "Zebras are critical.")
	owner.freeze("/access", nil)
	owner.post("/export", url.Values{"by": {"record"}, "record": {"ZEBRA-7"}}).is(http.StatusOK)
}

// stopLabels stops the whole workflow, and releases it again.
func (s *splitSite) stopLabels() {
	s.Stop(service.Stop{Workflow: "labels", By: gate.Host, Reason: "All the zebras got loose."})
	state, err := s.Store.Service(s.t.Context())
	s.Must(err)
	s.as("reviewer").signsBecause(fmt.Sprint("/stops/", state.Stops[len(state.Stops)-1].Entry), evidence.Release, "The zebras are back.")
}

func (c *client) signsBecause(address, decision, reason string) {
	c.t.Helper()
	form := c.get(address).signing(decision)
	form.Set("reason", reason)
	c.post("/sign", form).is(http.StatusSeeOther)
}

// leak returns some of the other workflow's text that is in an answer, and was not in the request.
func (s *splitSite) leak(request, answer string) string {
	request, answer = strings.ToLower(request), strings.ToLower(answer)
	for _, word := range s.words {
		word = strings.ToLower(word)
		if i := strings.Index(answer, word); i >= 0 && !strings.Contains(request, word) {
			return answer[max(i-120, 0):min(i+120, len(answer))]
		}
	}
	return ""
}
