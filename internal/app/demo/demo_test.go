package demo_test

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/app/demo"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
	"github.com/holdpoint/holdpoint/internal/view/report"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestPilotGoesOnOnceItsChangesAreSigned(t *testing.T) {
	b := browsertest.Start(t)
	s := storetest.Open(t, storetest.SQLite(t))
	ctx, stop := context.WithCancel(t.Context())
	ready, done := make(chan demo.Tour), make(chan error, 1)
	go func() {
		done <- demo.Run(ctx, s, "127.0.0.1:0", slog.New(slog.NewTextHandler(t.Output(), nil)), func(tour demo.Tour) { ready <- tour })
	}()
	var tour demo.Tour
	select {
	case tour = <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	url, signIns := tour.Console, tour.SignIns
	defer func() {
		if stop(); <-done != nil {
			t.Error("the demo did not end cleanly")
		}
	}()
	for _, seat := range pilot.Seats {
		if !slices.ContainsFunc(signIns, func(s demo.SignIn) bool { return s.Roles[0] == seat.Role }) {
			t.Errorf("nobody can sign a pilot's decision as %s", seat.Role)
		}
	}
	counts := func(want map[call.Class]int) func() bool {
		return func() bool {
			r, err := report.For(ctx, s, report.Query{Workflow: "deviations"})
			if err != nil {
				t.Fatal(err)
			}
			for class, n := range r.Custom.Classes {
				r.Calls.Classes[class] += n
			}
			maps.DeleteFunc(r.Calls.Classes, func(_ call.Class, n int) bool { return n == 0 })
			return maps.Equal(r.Calls.Classes, want)
		}
	}
	rig.Eventually(t, "three changes wait", counts(map[call.Class]int{
		call.RuleAllowed: 4, call.AutoAllowed: 1, call.RuleDenied: 1, call.MissingTool: 1, call.Pending: 3,
	}))

	signAll := func(signer demo.SignIn, calls int) {
		identify := func(button string) {
			if b.Has("[name=user]") { // a sitting asks for none
				b.Type("[name=user]", signer.User)
			}
			b.Type("[name=password]", signer.Password)
			b.Follow(button)
		}
		b.Open(url + "/signin")
		identify("main button")
		for i := range calls {
			b.Open(url + "/?show=signable")
			b.Follow(`main a[href^="/calls/"]`)
			b.Await("Approval of this call") // which a record's lookup has to come before
			b.Click("[value=allow]")
			b.Click("[name=reason_allow]")
			if i == 0 {
				b.Screenshot("demo-call-" + signer.User)
			}
			identify("form.signing button")
		}
	}
	signAll(signIns[0], 3)
	signAll(signIns[1], 2)
	rig.Eventually(t, "the agent has gone on to read its draft", counts(map[call.Class]int{
		call.RuleAllowed: 4, call.AutoAllowed: 2, call.RuleDenied: 1, call.MissingTool: 1, call.HumanAllowed: 3,
	}))

	rig.Eventually(t, "the second agent's past has been read, at the platform's pace", func() bool {
		r, err := report.For(ctx, s, report.Query{})
		return err == nil && r.Calls.Total+r.Custom.Total == 114
	})
	b.Open(url + "/calls?only=workflow:")
	b.Await("1 to 50 of 103")
	b.Open(url + "/calls?tool=custom:amend_deviation")
	b.Follow(`main a[href^="/calls/"]`)
	b.Await("AUD-0001")
	b.Open(url + "/calls?tool=mcp:qms/update_deviation")
	b.Follow(`main a[href^="/calls/"]`)
	b.Await("AUD-0002")
	b.Await("warehouse-lead")
	b.Screenshot("demo-change")
	b.Open(tour.QualitySystem)
	b.Await("AUD-0001: DEV-0139, version 7 → 8")
	b.Await("AUD-0002: DEV-0142, version 3 → 4")
	b.Await("QA reviewer (qa), as qa\nProcess owner (owner), as process-owner")
	b.Screenshot("demo-trail")

	visit(t, tour)
	rig.Eventually(t, "the visitor's session has read a record, and waits to change it", counts(map[call.Class]int{
		call.RuleAllowed: 5, call.AutoAllowed: 3, call.RuleDenied: 1, call.MissingTool: 1, call.HumanAllowed: 3, call.Pending: 1,
	}))
	b.Open(url + "/calls?tool=mcp:qms/get_deviation")
	b.Follow(`main a[href^="/calls/"]`)
	b.Follow(`#heading a[href^="/sessions/"]`)
	b.Await("A balance was checked one day late.") // which only the quality system knows
	sessions, _, err := s.Sessions(ctx, store.SessionFilter{}, store.Page{Limit: 100})
	starters := map[string]int{}
	for _, session := range sessions {
		starters[session.Application+" "+string(session.StartedByBasis())]++
	}
	if err != nil || starters["deviation-portal asserted"] != 4 || starters["your-program "] != 1 {
		t.Errorf("the sessions were started by %v: %v", starters, err)
	}
}

// visit does what the demo invites a visitor's own program to do.
func visit(t *testing.T, tour demo.Tour) {
	client := anthropic.NewClient(option.WithBaseURL(tour.Proxy), option.WithAPIKey(tour.Token))
	session, err := client.Beta.Sessions.New(t.Context(), anthropic.BetaSessionNewParams{
		Agent: anthropic.BetaSessionNewParamsAgentUnion{OfString: anthropic.String(demo.Agent)}, EnvironmentID: simulator.CloudEnvironment,
		VaultIDs: []string{tour.Vault},
	})
	if err != nil {
		t.Fatal(err)
	}
	message := []byte(`{"events": [{"type": "user.message", "content": [{"type": "text", "text": "Go."}]}]}`)
	if err := client.Post(t.Context(), "v1/sessions/"+session.ID+"/events", message, nil,
		option.WithHeader("Anthropic-Beta", "managed-agents-2026-04-01")); err != nil {
		t.Fatal(err)
	}
}
