package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func TestAStopCountsAndLinksTheSessionsThatStillRun(t *testing.T) {
	t.Parallel()
	s := bareSite(t, storetest.SQLite(t))
	s.Start(rig.Policy, false) // which has no workflows
	s.Person("reviewer", "QA reviewer", "reviewer")
	refused, hung, idle := s.Session(), s.Session(), s.Session(`"status": "idle"`)
	s.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	state, err := s.Store.Service(t.Context())
	s.Must(err)
	reviewer, stop := s.as("reviewer"), fmt.Sprint("/stops/", state.Stops[0].Entry)
	reviewer.get(stop).shows("2 sessions are still running", "Its interrupt has yet to be sent.")

	steps, err := s.Gate.Enforce([]string{refused, hung, idle}, nil)
	s.Must(err)
	s.Must(s.Gate.Replied(refused, call.Reply{Send: steps[refused].Sends[0].Seq, Outcome: call.Refused}))
	page := reviewer.get(stop).shows("The platform refused its interrupt.", "has had no reply.").
		omits("are interrupted", "none of its sessions")
	for id, want := range map[string]bool{refused: true, hung: true, idle: false} {
		if strings.Contains(page.html, `href="/sessions/`+id+`"`) != want {
			t.Errorf("whether the page links %s should be %v", id, want)
		}
	}
	reviewer.get("/calls").shows("2 sessions are still running.")
	reviewer.get("/sessions/" + idle).shows("The session is stopped.")
	reviewer.get("/sessions/" + hung).shows("The session is still running.")

	const ended = `"type": "session.status_idle", "stop_reason": {"type": "end_turn"}`
	s.Read(hung, s.Event(ended))
	reviewer.get("/calls").shows("1 session is still running.")
	s.Read(refused, s.Event(ended))
	reviewer.get(stop).shows("none of its sessions is running").omits("still running")
}

func TestStopPreselectsOnlyWhatItCanStop(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	reviewer, live := s.as("reviewer"), s.Session()
	if !strings.Contains(reviewer.get("/stops?session="+live).html, live+`" checked`) {
		t.Error("a live session is not preselected")
	}
	for _, id := range []string{s.Import("close", `{}`).Session, "sesn_unknown"} {
		if shown := reviewer.get("/stops?session="+id).shows("cannot be stopped", "Stop now"); strings.Contains(shown.html, "checked") {
			t.Errorf("something is preselected for %s", id)
		}
	}
	s.Start(gatetest.Policy, true)
	reviewer.get("/stops").shows("so it cannot stop agents").omits("Stop now")
}

func TestAStopLeadsToItsOwnPageAndNotToAnotherForm(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	reviewer, first, second := s.as("reviewer"), s.Session(), s.Session()
	for _, session := range []string{first, second, first} { // the last repeats a stop in force
		made := reviewer.post("/stops", fields("scope", "session:"+session)).is(http.StatusSeeOther).header.Get("Location")
		reviewer.get(made).shows("Your stop is in force.", "Stop on the session "+session).omits("Stop now")
	}
}
