package simulator_test

import (
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint/simulator"
)

func TestSubagentCallIsCopiedOnlyIfItNeedsTheClient(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.session.Play(
		simulator.Delegate("checker", simulator.Attempt(read, simulator.Call{Tool: "edit"}, bash)),
		simulator.Say("Checked."),
	)
	ask := r.session.Calls()[2]
	equal(t, "status while the subagent waits", r.session.Status(), "running")
	stream := r.api.Sessions.Threads.Events.StreamEvents(r.ctx, ask.Thread,
		anthropic.BetaSessionThreadEventStreamParams{SessionID: r.session.ID})
	defer stream.Close()
	sent := r.mustSend(confirmation(ask.ID, "allow"))[0]
	equal(t, "status afterwards", r.session.Status(), "idle")

	primary, own := only(r.history(), "tool_"), only(r.threadHistory(ask.Thread), "tool_")
	equal(t, "primary ids", column(primary, "id"), []any{ask.ID, sent.get("id")})
	equal(t, "primary thread ids", column(primary, "session_thread_id"), []any{ask.Thread, ask.Thread})
	equal(t, "own events", column(own, "type"), []any{
		"agent.tool_use", "agent.tool_use", "agent.tool_use", "agent.tool_result", "agent.tool_result",
		"user.tool_confirmation", "agent.tool_result",
	})
	equal(t, "own copy of the call", []any{own[2].get("id"), own[2].get("session_thread_id")}, []any{ask.ID, nil})
	equal(t, "copies of the answer share an id", own[5].get("id") == sent.get("id"), false)
	equal(t, "thread stream is open", stream.Next(), true)
	equal(t, "thread stream", event(stream.Current().RawJSON()), own[5])
	equal(t, "messages after the delegation", len(only(r.history(), "agent.message")), 1)
}

func TestRosterAgentsKeepTheirOwnToolsAndScripts(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.agent.SetScript(simulator.Attempt(bash))
	lead := r.sim.AddAgent(`{"name":"lead","multiagent":{"type":"coordinator","agents":["`+r.agent.ID+`",{"type":"self"}]}}`,
		simulator.Delegate("lead"), simulator.Delegate("lead", simulator.Attempt(bash)), simulator.Delegate("clerk"))
	r.session = lead.Start(simulator.SessionOptions{Overrides: `{"tools":[{"type":"agent_toolset_20260401"}]}`})
	r.outcomes(simulator.Ran, simulator.Open)

	threads, err := drain(r.api.Sessions.Threads.ListAutoPaging(r.ctx, r.session.ID, anthropic.BetaSessionThreadListParams{}))
	r.ok(err)
	primary := r.session.Primary().ID
	equal(t, "agents", column(threads, "agent.id"), []any{lead.ID, lead.ID, lead.ID, r.agent.ID})
	equal(t, "parents", column(threads, "parent_thread_id"), []any{nil, primary, primary, primary})
	session, err := r.api.Sessions.Get(r.ctx, r.session.ID, anthropic.BetaSessionGetParams{})
	r.ok(err)
	equal(t, "roster in full", session.Agent.Multiagent.Agents[0].Name, "clerk")
}

func TestArchivedThreadAcceptsALateConfirmationAndRunsNothing(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.session.Play(simulator.Delegate("checker", simulator.Attempt(bash)), simulator.Attempt(read))
	ask := r.session.Calls()[0]
	thread, err := r.api.Sessions.Threads.Archive(r.ctx, ask.Thread, anthropic.BetaSessionThreadArchiveParams{SessionID: r.session.ID})
	r.ok(err)
	equal(t, "thread", []string{string(thread.Status), thread.Agent.Type}, []string{"terminated", "inline"})
	r.mustSend(confirmation(ask.ID, "allow"))
	r.outcomes(simulator.Abandoned, simulator.Ran)
	equal(t, "results", len(only(r.threadHistory(ask.Thread), "result")), 0)
	_, err = r.send(`{"type":"user.interrupt","session_thread_id":"` + ask.Thread + `"}`)
	equal(t, "interrupt", status(err), 400)
}

func TestInterruptOfOneSubagentSparesTheOthers(t *testing.T) {
	r := newRig(t, simulator.Options{})
	first, second := r.session.Spawn("first"), r.session.Spawn("second")
	first.Attempt(bash)
	second.Attempt(bash)
	r.ok(first.Interrupt())
	r.outcomes(simulator.Interrupted, simulator.Open)
	equal(t, "in the primary history", len(only(r.history(), "interrupt", "result")), 0)
	equal(t, "in its own", len(only(r.threadHistory(first.ID), "interrupt", "result")), 2)
	r.ok(r.session.Interrupt())
	r.outcomes(simulator.Interrupted, simulator.Interrupted)
	equal(t, "status", r.session.Status(), "idle")
}
