package simulator_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/simulator"
)

func TestOutcomeFollowsTheToolConfiguration(t *testing.T) {
	const (
		allowed = `,"evaluated_permission":"allow","evaluation":{"type":"always_allow"}`
		asks    = `,"evaluated_permission":"ask","evaluation":{"type":"always_ask"}`
		absent  = `,"evaluated_permission":"deny"`
		auto    = `,"evaluated_permission":%[1]q,"evaluation":{"type":"auto","evaluated_permission":{"type":%[1]q%s}}`
	)
	for name, c := range map[string]struct {
		call    simulator.Call
		shown   string
		outcome simulator.Outcome
	}{
		"built-in default":   {read, allowed, simulator.Ran},
		"always_ask":         {bash, asks, simulator.Open},
		"disabled":           {simulator.Call{Tool: "edit"}, absent, simulator.Missing},
		"MCP default":        {simulator.Call{Tool: "mcp:qms/get"}, asks, simulator.Open},
		"MCP disabled":       {simulator.Call{Tool: "mcp:qms/purge"}, absent, simulator.Missing},
		"unknown server":     {simulator.Call{Tool: "mcp:lims/get"}, absent, simulator.Missing},
		"custom, no worker":  {simulator.Call{Tool: "custom:lookup"}, allowed, simulator.Open},
		"custom with worker": {simulator.Call{Tool: "custom:lookup", Worker: simulator.WorkerObeys}, allowed, simulator.Ran},
		"undeclared custom":  {simulator.Call{Tool: "custom:read"}, absent, simulator.Missing},
		"auto allows":        {simulator.Call{Tool: "write", Auto: simulator.AutoAllow}, fmt.Sprintf(auto, "allow", ""), simulator.Ran},
		"auto asks":          {simulator.Call{Tool: "write"}, fmt.Sprintf(auto, "ask", `,"reason_code":"indeterminate"`), simulator.Open},
		"auto denies": {
			simulator.Call{Tool: "write", Auto: simulator.AutoDeny}, fmt.Sprintf(auto, "deny", `,"reason_code":"high_risk"`),
			simulator.Refused,
		},
		"nothing shown": {simulator.Call{Tool: "read", Shown: simulator.NoPermission}, "", simulator.Ran},
		"unknown permission": {
			simulator.Call{Tool: "read", Shown: `{"evaluated_permission":"defer"}`}, `,"evaluated_permission":"defer"`, simulator.Open,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, simulator.Options{})
			c.call.Input = `{"a":1}`
			id := r.session.Attempt(c.call)[0]
			use := only(r.history(), "tool_use")[0]
			_, shown, _ := strings.Cut(string(use), c.call.Input)
			equal(t, "permission fields", shown, c.shown+"}")
			r.outcomes(c.outcome)
			equal(t, "ran once", r.sim.Truth(id).Runs == 1, c.outcome == simulator.Ran)
			equal(t, "has a result", len(only(r.history(), "tool_result")) == 1, c.outcome != simulator.Open)
		})
	}
}

func TestInputKeepsItsBytes(t *testing.T) {
	r := newRig(t, simulator.Options{})
	const input = "{\"n\": 123456789012345678901234567890,\n \"n\": \"\\u0041<\"}"
	s := r.stream()
	r.session.Attempt(simulator.Call{Tool: "bash", Input: input})
	for _, e := range []event{r.history()[2], r.take(s, 3)[2]} {
		if !strings.Contains(string(e), input) {
			t.Errorf("the input changed: %s", e)
		}
	}
}

func TestEmittedEventKeepsItsBytes(t *testing.T) {
	r := newRig(t, simulator.Options{})
	const raw = `{"type":"x", "id":"mine","processed_at":"2026-12-01T09:00:00Z","input":{"n":1e400,"n":"two"}}`
	equal(t, "id", r.session.Emit(simulator.Event{JSON: raw}), "mine")
	equal(t, "history", r.history(), []event{raw})
}

func TestPauseRunsStepByStep(t *testing.T) {
	r := newRig(t, simulator.Options{})
	s := r.stream()
	r.session.Play(simulator.Attempt(bash), simulator.Say("Done."))
	id := r.session.Calls()[0].ID
	r.mustSend(`{"type":"user.tool_confirmation","tool_use_id":"` + id + `","result":"deny","deny_message":"Not today."}`)

	history := r.history()
	equal(t, "events", column(history, "type"), []any{
		"session.status_running", "session.thread_status_running", "agent.tool_use",
		"session.thread_status_idle", "session.usage", "session.status_idle",
		"user.tool_confirmation", "session.status_running", "session.thread_status_running", "agent.tool_result", "agent.message",
		"session.thread_status_idle", "session.usage", "session.status_idle",
	})
	equal(t, "stream", r.take(s, len(history)), history)
	equal(t, "stop reasons", column(only(history, "session.status_idle"), "stop_reason"), []any{
		map[string]any{"type": "requires_action", "event_ids": []any{id}}, map[string]any{"type": "end_turn"},
	})
	equal(t, "the model reads the reason", strings.Contains(string(only(history, "tool_result")[0]), "Not today."), true)
	r.outcomes(simulator.Denied)
}

func TestConfirmationsTakeEffectInCallOrder(t *testing.T) {
	r := newRig(t, simulator.Options{})
	ids := r.session.Attempt(bash, bash, bash)
	queued := r.mustSend(confirmation(ids[1], "allow"))[0]
	equal(t, "time while queued", queued.get("processed_at"), nil)
	r.session.Emit(simulator.Event{JSON: `{"type":"agent.thinking"}`})
	history := r.history()
	equal(t, "last listed", history[len(history)-1], queued)
	r.outcomes(simulator.Open, simulator.Open, simulator.Open)

	first := r.mustSend(confirmation(ids[0], "deny"))[0]
	r.outcomes(simulator.Denied, simulator.Ran, simulator.Open)
	history = r.history()
	equal(t, "confirmations", column(only(history, "confirmation"), "id"), []any{first.get("id"), queued.get("id")})
	equal(t, "still waiting", history[len(history)-1].get("stop_reason.event_ids"), any([]any{ids[2]}))
}

func TestAsyncCallsHoldOnlyThemselves(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.session = r.agent.Start(simulator.SessionOptions{Async: true, Script: []simulator.Step{
		simulator.Repeat(2, simulator.Attempt(bash)), simulator.Attempt(simulator.Call{Tool: "edit"}, read),
	}})
	calls := r.session.Calls()
	r.mustSend(confirmation(calls[1].ID, "allow"), message)
	equal(t, "the later ask", r.sim.Truth(calls[1].ID).Outcome, simulator.Ran)
	equal(t, "status", r.session.Status(), "running")
	equal(t, "calls, over two turns", column(only(r.history(), "tool_use"), "name"), []any{"bash", "bash", "read", "bash", "bash", "read"})
	r.ok(r.session.Withdraw(calls[0].ID))
	equal(t, "the earlier ask", r.sim.Truth(calls[0].ID).Outcome, simulator.Withdrawn)
}

func TestRefusedSendChangesNothing(t *testing.T) {
	r := newRig(t, simulator.Options{})
	ids := r.session.Attempt(bash, read, simulator.Call{Tool: "custom:ship"}, simulator.Call{Tool: "custom:lookup"})
	foreign := r.agent.Start(simulator.SessionOptions{}).Attempt(bash)[0]
	before := r.history()
	for name, bad := range map[string]string{
		"call that did not ask":  confirmation(ids[1], "allow"),
		"unknown call":           confirmation("sevt_none", "allow"),
		"another session's call": confirmation(foreign, "allow"),
		"unknown result":         confirmation(ids[2], "maybe"),
		"reason for an allow":    strings.Replace(confirmation(ids[2], "allow"), "}", `,"deny_message":"x"}`, 1),
		"thread id":              strings.Replace(confirmation(ids[2], "allow"), "}", `,"session_thread_id":"x"}`, 1),
		"unknown field":          strings.Replace(confirmation(ids[2], "allow"), "}", `,"reviewer":"x"}`, 1),
		"unconfirmed ask":        customResult(ids[2]),
		"wrong call type":        customResult(ids[1]),
		"empty text":             strings.Replace(customResult(ids[3]), "done", "", 1),
		"cloud sandbox result":   `{"type":"user.tool_result","tool_use_id":"` + ids[1] + `"}`,
		"message while paused":   message,
		"server event":           `{"type":"agent.message"}`,
	} {
		_, err := r.send(confirmation(ids[0], "allow"), bad)
		equal(t, name, status(err), 400)
	}
	equal(t, "history", r.history(), before)
}

func TestOnlyTheFirstAnswerCounts(t *testing.T) {
	r := newRig(t, simulator.Options{})
	id := r.session.Attempt(simulator.Call{Tool: "custom:ship"})[0]
	r.mustSend(confirmation(id, "allow"))
	r.ok(r.session.Confirm(id, false))
	equal(t, "first result stored", len(r.mustSend(customResult(id))), 1)
	equal(t, "second result stored", len(r.mustSend(customResult(id))), 0)

	truth := r.sim.Truth(id)
	equal(t, "applied", []bool{truth.Confirmations[0].Applied, truth.Confirmations[1].Applied}, []bool{true, false})
	equal(t, "runs and results", []int{truth.Runs, truth.Results}, []int{1, 2})
	equal(t, "confirmations stored", len(only(r.history(), "confirmation")), 2)

	r.sim.SetQuirks(simulator.Quirks{RefuseLate: true})
	_, err := r.send(confirmation(id, "allow"))
	equal(t, "late confirmation", status(err), 400)
}

func TestInterruptClosesCallsAndEndsTheTurn(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.session.Play(simulator.Attempt(bash, bash), simulator.Sleep(time.Hour), simulator.Attempt(read))
	r.mustSend(confirmation(r.session.Calls()[1].ID, "allow"))
	r.mustSend(`{"type":"user.interrupt"}`, message)
	r.ok(r.session.Wait(r.ctx))
	r.outcomes(simulator.Interrupted, simulator.Interrupted)
	equal(t, "order", column(only(r.history(), "user.", "result"), "type"),
		[]any{"user.interrupt", "agent.tool_result", "agent.tool_result", "user.tool_confirmation", "user.message"})

	r.mustSend(confirmation(r.session.Attempt(bash)[0], "allow"))
	r.outcomes(simulator.Interrupted, simulator.Interrupted, simulator.Ran)
}

func TestWorkersCanDisobey(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.session = r.agent.Start(simulator.SessionOptions{SelfHosted: true})
	ids := r.session.Attempt(
		simulator.Call{Tool: "bash", Worker: simulator.WorkerRunsEarly},
		simulator.Call{Tool: "bash", Worker: simulator.WorkerIgnoresDenial},
		simulator.Call{Tool: "bash", Worker: simulator.WorkerObeys},
	)
	r.outcomes(simulator.Ran, simulator.Open, simulator.Open)
	r.mustSend(confirmation(ids[1], "deny"), confirmation(ids[2], "deny"))
	r.outcomes(simulator.Ran, simulator.Ran, simulator.Denied)
	r.ok(r.session.Force(ids[2]))
	equal(t, "runs after the denial", r.sim.Truth(ids[2]).Runs, 1)
	equal(t, "successful results", column(only(r.history(), "user.tool_result"), "tool_use_id"), []any{ids[0], ids[1], ids[2]})
}

func TestScriptSleepsAndRepeats(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.session.Play(simulator.Repeat(2, simulator.Sleep(time.Millisecond), simulator.Repeat(2, simulator.Attempt(read))))
	r.session.Play(simulator.Say("Last."))
	r.ok(r.session.Wait(r.ctx))
	equal(t, "steps", column(only(r.history(), "tool_use", "message"), "name"), []any{"read", "read", "read", "read", nil})
}
