package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

func TestPageClaimsNoMoreThanTheEvidence(t *testing.T) {
	s := newSite(t)
	reviewer := s.as("reviewer")
	signed := func(result string) gatetest.Call { return s.Ask("close", `{}`).Sign("reviewer", result, "Checked.") }
	for c, want := range map[gatetest.Call][]string{
		signed(wire.Allow):                                      {"Approved by QA reviewer", "DecidedNot sentNot confirmedNot executed"},
		signed(wire.Allow).Send():                               {"yet to confirm", "SentNot confirmed"},
		signed(wire.Allow).Deliver():                            {"no result yet", "ConfirmedResult unknown", "confirmed our answer"},
		signed(wire.Allow).Send().Confirm(wire.Allow):           {"infer to be ours"},
		signed(wire.Allow).Deliver().Result(false):              {"successful result", "ConfirmedExecuted"},
		signed(wire.Allow).Deliver().Result(true):               {"does not show how much of it took effect", "ConfirmedFailed"},
		signed(wire.Allow).Terminate():                          {"was not delivered", "the session was terminated", "Undeliverable"},
		signed(wire.Deny).Deliver().Result(true):                {"Denied by QA reviewer", "shows it as denied"},
		signed(wire.Deny).Deliver().Result(false):               {"Although it was denied", "Contradiction"},
		signed(wire.Deny).Confirm(wire.Allow):                   {"Someone outside Holdpoint allowed", "decision to deny was not applied"},
		s.Ask("search", `{}`).Deliver():                         {"A rule allowed this call, not a person."},
		s.Import("close", `{}`):                                 {"imported file", "An unknown agent"},
		s.Attempt(s.Session(), "read", `{}`, gatetest.Allowed):  {"Holdpoint only recorded it", "not supplied"},
		s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied):  {"nobody can override", "high_risk"},
		s.Attempt(s.Session(), "old", `null`, `"unused": true`): {"showed no permission"},
	} {
		shown := reviewer.get(path(c)).is(http.StatusOK).shows(want...).omits("did not run")
		if human := strings.HasPrefix(string(c.Now().Class), "human_"); strings.Contains(shown.html, ` signed"`) != human {
			t.Errorf("a call of class %s has the wrong badge", c.Now().Class)
		}
	}

	s.Start(gatetest.Policy, true)
	observed := s.Ask("search", `{}`)
	reviewer.get(path(observed)).shows("The policy would have allowed it.").omits("Allowed by rule", "The policy allows")
	reviewer.get("/").shows("would have allowed")
}

func TestVoidedApprovalNoLongerReadsAsOne(t *testing.T) {
	s := newSite(t)
	c := s.Ask("close", `{}`).Sign("reviewer", wire.Allow, "Checked.")
	s.Start(gatetest.Policy+`  - {name: closing, tier: controlled, tools: ["mcp:qms/close"], then: review, why: Ends a case.,
      review: {approvers: [{role: qa, count: 2}]}}`, false)
	shown := s.as("reviewer").get(path(c)).shows("Waiting for 2 × qa to sign.", "Lapsed", "voided later", "The policy changed").
		omits("Approved by")
	if !shown.offers(wire.Allow) {
		t.Error("the call cannot be signed again")
	}
}

func TestLongInputIsWholeAboveTheForm(t *testing.T) {
	s := newSite(t)
	c := s.Ask("script", `{"body": "`+strings.Repeat(`echo harmless\n`, 8000)+`drop every record"}`)
	reviewer := s.as("reviewer")
	readable, _, _ := strings.Cut(reviewer.get(path(c)).shows("8001 lines").html, "Raw bytes")
	if strings.Count(readable, "echo harmless\n") != 8000 || !strings.Contains(readable, "drop every record") ||
		strings.Contains(readable, `action="/sign"`) {
		t.Error("the whole input must come before the form")
	}
	if queue := reviewer.get("/").shows("…").omits("drop every record"); queue.offers(wire.Allow) {
		t.Error("a shortened input can be approved")
	}
}

func TestInputLosesNothingInItsReadableForm(t *testing.T) {
	s := newSite(t)
	reviewer := s.as("reviewer")
	for input, want := range map[string]string{
		`{"n": 12345678901234567890123, "s": "1"}`: "nnumber12345678901234567890123s1",
		`{"to": "qa", "to": "all"}`:                "toqato Repeated keyall",
		`{"a": "", "b": [], "c": null, "d": " "}`:  `aempty textbempty listcno valuenulldblank text, shown as JSON" "`,
		`[[[[[["deep"]]]]]]`:                       `[["deep"]]`,
		`{"lone": "\ud800"}`:                       `broken Unicode, shown as JSON"\ud800"`,
		"{\"byte\": \"\xff\"}":                     `"<0xFF>"`,
		`"text"`:                                   "6 bytes text",
	} {
		reviewer.get(path(s.Ask("note", input))).shows(want)
	}
}

func TestHiddenCharactersAndMarkupAreInertOnEveryPage(t *testing.T) {
	const hostile = "\u202e\u200b\U000e0041\u009b\\u001b<script>"
	s := newSite(t)
	session := s.Session(strings.ReplaceAll(`"title": "X", "environment_id": "X", "deployment_id": "X",
		"metadata": {"started_by": "X", "X": "X"},
		"agent": {"id": "X", "name": "X", "model": "X"}`, "X", hostile))
	input := strings.ReplaceAll(`{"deviation_id": "X", "expected_version": "X", "X": ["X"]}`, "X", hostile)
	odd := strings.ReplaceAll(`"evaluated_permission": "X",
		"evaluation": {"type": "X", "evaluated_permission": {"reason_code": "X"}}`, "X", hostile)
	calls := []gatetest.Call{
		s.Attempt(session, "update", input, gatetest.Asks).Sign("reviewer", wire.Deny, hostile),
		s.Attempt(session, hostile, input, odd),
		s.Attempt(session, hostile, input, gatetest.Asks).Confirm(hostile),
	}
	s.Must(s.Gate.Outage(hostile))
	s.say(session, "user", hostile)
	s.Stop(service.Stop{Session: s.Session(), By: "reviewer", Reason: hostile})
	calls = append(calls, s.Attempt(session, "close", `{}`, gatetest.Asks))

	paths := []string{"/", "/calls", "/exceptions", "/sessions", "/sessions/" + session, "/stops?session=" + session}
	for _, c := range calls {
		paths = append(paths, path(c))
		for _, id := range c.Now().Raised {
			paths = append(paths, "/exceptions/"+id)
		}
	}
	reviewer := s.as("reviewer")
	for _, p := range paths {
		html := reviewer.get(p).is(http.StatusOK).html
		if i := strings.IndexFunc(html, visible.Hidden); i >= 0 || !utf8.ValidString(html) || strings.Contains(html, "<script>") {
			t.Errorf("%s passes on hostile text: %q", p, html[max(i-80, 0):i+80])
		}
		if !strings.Contains(html, "<mark>&lt;U+202E&gt;&lt;U+200B&gt;&lt;U+E0041&gt;&lt;U+009B&gt;") {
			t.Errorf("%s has no marked escapes", p)
		}
	}
}

func TestListsFilterAndPage(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := bareSite(t, config)
		s.Start(gatetest.Policy, false).Person("auditor", "Site auditor", "auditor")
		session := s.Session()
		for i := range 52 {
			s.Attempt(session, "read", fmt.Sprintf(`{"id": "SOP-%02d"}`, i), gatetest.Allowed)
		}
		denied := s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied)
		s.Import("close", `{}`)

		auditor := s.as("auditor")
		auditor.get("/calls").shows("1 to 50 of 54", "mcp:qms/close imported")
		first := auditor.get("/calls?class=auto_allowed").shows("1 to 50 of 52", "SOP-51").omits("SOP-01", "purge")
		if !strings.Contains(first.html, `href="?class=auto_allowed&amp;offset=50"`) {
			t.Error("the link to the next page drops the filter")
		}
		auditor.get("/calls?class=auto_allowed&offset=50").shows("51 to 52 of 52", "SOP-01", "Previous").omits("SOP-02", "Next")
		auditor.get("/calls?tool=mcp:qms/purge&session=" + denied.Session).shows("1 to 1 of 1")
		auditor.get("/calls?workflow=%00").shows("No call matches")
		auditor.get("/calls?offset=99999999999999999999").shows("The list ends at 54.")
		auditor.get("/exceptions?cause=history_gap").shows("No exceptions match")
		auditor.get("/exceptions?cause=server_denial").shows("The platform denied mcp:qms/purge")
		auditor.get("/exceptions/"+denied.Now().Raised[0]).shows(`"reason_code": "high_risk"`, "Denied by platform")
		auditor.get("/exceptions/none").is(http.StatusNotFound)
	})
}

func TestWarningsFollowTheService(t *testing.T) {
	s := bareSite(t, storetest.SQLite(t))
	s.Person("reviewer", "QA reviewer")
	reviewer := s.as("reviewer")
	reviewer.get("/").shows("The watcher has never run.")

	s.Start("", true)
	reviewer.get("/").shows("No policy.", "Observing.").omits("watcher")
	s.Start(gatetest.Policy, false)
	s.Pass(time.Minute)
	reviewer.get("/").shows("The watcher is not running.", "2027-01-12 09:30:00 UTC").omits("No policy.", "Observing.")
	s.Pulse(health.Pulse{Lag: 300, Reads: 600, Budget: 600})
	reviewer.get("/calls").shows("The watcher is behind.", "5 min ago")

	s.Pulse(health.Pulse{})
	s.Must(s.Gate.Outage("it answers 503"))
	reviewer.get("/exceptions").shows("The platform cannot be reached.", "it answers 503")
	s.stranger().get("/signin").omits("503")
	s.Must(s.Gate.Outage(""))
	reviewer.get("/").omits("platform", "watcher", "Checkpoints")

	away := publish.Schedule{Every: time.Hour, Folder: filepath.Join(t.TempDir(), "unmounted")}
	ctx, stop := context.WithCancel(t.Context())
	var publishing sync.WaitGroup
	publishing.Go(func() { _ = away.Run(ctx, s.Store, slog.New(slog.DiscardHandler)) })
	defer publishing.Wait()
	defer stop()
	rig.Eventually(t, "it warns", func() bool {
		return strings.Contains(reviewer.get("/").html, "Checkpoints are not reaching their folder.")
	})
	reviewer.get("/").omits("unmounted")
}
