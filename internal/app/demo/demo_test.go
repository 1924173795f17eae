package demo_test

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/demo"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
	"github.com/holdpoint/holdpoint/internal/view/report"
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
		call.RuleAllowed: 4, call.AutoAllowed: 1, call.RuleDenied: 1, call.ServerDenied: 1, call.Pending: 3,
	}))

	signAll := func(signer demo.SignIn, calls int) {
		identify := func(button string) {
			b.Type("[name=user]", signer.User)
			b.Type("[name=password]", signer.Password)
			b.Follow(button)
		}
		b.Open(url + "/signin")
		identify("main button")
		for range calls {
			b.Open(url + "/?show=signable")
			b.Follow(`main a[href^="/calls/"]`)
			b.Await("Approval of this call") // which a record's lookup has to come before
			b.Click("[value=allow]")
			b.Type("[name=reason]", "Agrees with the record.")
			identify("form.signing button")
		}
	}
	signAll(signIns[0], 3)
	signAll(signIns[1], 1)
	rig.Eventually(t, "the agent has gone on to read its draft", counts(map[call.Class]int{
		call.RuleAllowed: 4, call.AutoAllowed: 2, call.RuleDenied: 1, call.ServerDenied: 1, call.HumanAllowed: 3,
	}))

	rig.Eventually(t, "the second agent's past has been read, at the platform's pace", func() bool {
		r, err := report.For(ctx, s, report.Query{})
		return err == nil && r.Calls.Total+r.Custom.Total == 114
	})
	b.Open(url + "/calls?only=workflow:")
	b.Await("1 to 50 of 103")
	b.Open(url + "/calls?tool=custom:amend_deviation")
	b.Follow(`main a[href^="/calls/"]`)
	b.Await("the new version 4 and the audit id AUD-0001")
	b.Open(tour.QualitySystem)
	b.Await("QA reviewer (qa), as qa")
}
