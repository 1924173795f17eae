package backup_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

const labels = gatetest.Policy + `  - {name: labels, tier: draft, tools: ["custom:*"], when: input.ok, then: allow, why: Harmless.}
`

// restored is a gate on a restored backup, an hour on. It has not started.
type restored struct {
	*gatetest.Stage
	t *testing.T
}

func restore(t *testing.T, from *gatetest.Stage, move bool) restored {
	if move {
		must(t, from.Store.CloseForMove())
	}
	into := store.Config{Dir: t.TempDir(), Now: from.Store.Now}
	_, err := backup.Restore(t.Context(), backup.Request{
		From: bytes.NewReader(take(t, from.Store, backup.Options{})), Into: into, Move: move,
	})
	must(t, err)
	f := gatetest.New(t, into)
	f.Pass(from.Store.Now().Add(time.Hour).Sub(f.Store.Now()))
	return restored{f, t}
}

func (r restored) call(c gatetest.Call) *call.Call {
	held, err := r.Store.Call(r.t.Context(), c.Session, c.ID)
	must(r.t, err)
	return held
}

func (r restored) claim(c gatetest.Call, want gate.Answer) {
	r.t.Helper()
	x, err := r.Gate.Claim(r.t.Context(), gatetest.Worker, gate.Target{Session: c.Session, Call: c.ID}, gatetest.Read)
	if must(r.t, err); x.Answer != want {
		r.t.Errorf("the claim got %+v, want the answer %d", x, want)
	}
}

// sent reads the call's session, and returns the result that leaves for it, if any.
func (r restored) sent(c gatetest.Call) string {
	step, err := r.Gate.BeginRead(c.Session, false).Finish(gate.Ending{Send: true})
	if must(r.t, err); len(step.Sends) == 0 {
		return ""
	}
	return step.Sends[0].Answers[0].Result
}

func TestNoAllowFromABackupGoesOn(t *testing.T) {
	t.Parallel()
	f := gatetest.New(t, storetest.SQLite(t)).Start(labels, false)
	f.Person("qa", "QA reviewer", "reviewer")
	byRule, byPerson := f.Ask("search", `{}`), f.Ask("draft", `{}`).Sign("qa", evidence.Allow, "Fine.")
	inFlight, denied, waiting := f.Ask("search", `{}`).Send(), f.Ask("release", `{}`), f.Ask("draft", `{}`)
	const ok, review = `{"ok": true}`, `{"ok": false}`
	unclaimed, granted := f.Custom(ok, gatetest.Allowed), f.Custom(ok, gatetest.Allowed).Claim(gate.Granted)
	approved := f.Custom(review, gatetest.Allowed).Claim(gate.NotYet).Sign("qa", evidence.Allow, "Fine.")
	confirmed, overtaken := f.Custom(ok, gatetest.Asks).Deliver(), f.Custom(ok, gatetest.Asks).Confirm(wire.Allow)

	t.Run("after a loss", func(t *testing.T) {
		// Neither a later move nor a spell of observing lifts the doubt.
		r := restore(t, restore(t, f, false).Stage, true)
		r.Start(labels, true).Start(labels, false)
		for i, c := range []gatetest.Call{byRule, byPerson, waiting} {
			if held := r.call(c); r.sent(c) != "" || !held.Waiting() || !strings.Contains(held.Verdict.Held, "denied or stopped") {
				t.Errorf("call %d is %+v", i, held)
			}
		}
		for i, c := range []gatetest.Call{unclaimed, approved, overtaken} {
			if r.claim(c, gate.NotYet); !r.call(c).Waiting() || !strings.Contains(r.call(c).Verdict.Held, "may already have run") {
				t.Errorf("custom call %d is %+v", i, r.call(c))
			}
		}
		r.claim(granted, gate.Taken)
		r.claim(confirmed, gate.Refused)
		for i, c := range []gatetest.Call{inFlight, confirmed} {
			first, second := r.sent(c), r.sent(c) // the second read raises the exception
			if first+second != "" || r.call(c).Withheld == "" || len(r.call(c).Raised) == 0 {
				t.Errorf("the allow %d that had left is %+v", i, r.call(c))
			}
		}
		must(t, gatetest.Sign(r.Gate, "qa", gatetest.Deciding(r.call(byRule), evidence.Allow, "It has not run.")))
		if r.sent(byRule) != wire.Allow || r.sent(denied) != wire.Deny {
			t.Error("a person's new allow, or the old denial, did not leave")
		}
	})
	t.Run("before the first start", func(t *testing.T) {
		r := restore(t, f, false)
		r.claim(approved, gate.NotYet)
		if r.sent(byPerson) != "" {
			t.Error("the allow left")
		}
	})
	t.Run("after a move", func(t *testing.T) {
		r := restore(t, f, true)
		r.Start(labels, false)
		for _, c := range []gatetest.Call{unclaimed, approved, confirmed} {
			r.claim(c, gate.Granted)
		}
		if r.claim(granted, gate.Taken); r.sent(byRule) != wire.Allow || r.sent(byPerson) != wire.Allow {
			t.Error("an allow did not leave")
		}
	})
}

func TestDoubtEndsAtTheFirstLiveStart(t *testing.T) {
	t.Parallel()
	r := restore(t, gatetest.New(t, storetest.SQLite(t)).Start(labels, false), false)
	ask := func() wire.Event {
		defer r.Pass(time.Second)
		return r.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "search", "input": {}, ` + gatetest.Asks)
	}
	before := ask() // after the restore, while the old service may still have run
	r.Start(labels, false)
	between := ask()
	r.Start(labels, false)
	for i, e := range []wire.Event{before, between, ask()} {
		session := r.Session()
		r.Read(session, e)
		if c := r.call(gatetest.Call{Session: session, ID: e.ID}); c.Waiting() != (i == 0) {
			t.Errorf("call %d is %+v", i, c)
		}
	}
}

func TestACallThatMayHaveRunCanOnlyBeDenied(t *testing.T) {
	t.Parallel()
	f := gatetest.New(t, storetest.SQLite(t)).Start(labels, false)
	f.Person("qa", "QA reviewer", "reviewer")
	c, paused := f.Custom(`{"ok": true}`, gatetest.Allowed), f.Ask("draft", `{}`)
	r := restore(t, f, false)
	key := restored{f, t}.call(c.Claim(gate.Granted)).Grant.Key // in the time that is lost

	r.Start(labels, false)
	r.claim(c, gate.NotYet)
	held := r.call(c)
	if !dossier.Summarize(held).MayHaveRun || !strings.Contains(held.Verdict.Held, key) || r.call(paused).Verdict.MayHaveRun {
		t.Errorf("the verdicts are %+v and %+v", held.Verdict, r.call(paused).Verdict)
	}
	err := gatetest.Sign(r.Gate, "qa", gatetest.Deciding(r.call(c), evidence.Allow, "It has not run."))
	if err == nil || !strings.Contains(err.Error(), "can only be denied") {
		t.Errorf("its approval gave %v", err)
	}
	must(t, gatetest.Sign(r.Gate, "qa", gatetest.Deciding(r.call(c), evidence.Deny, "It has run.")))
	r.claim(c, gate.Refused)
}
