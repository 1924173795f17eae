package qualify

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// assumptions and unobservable are the one list of what Holdpoint takes the platform to do, where its
// documentation is silent or has never been put to the test. Where Holdpoint copes with either of two
// readings, a case holds under both, and its note says which one it saw.
var assumptions = []Case{
	{ID: "workspace", live: namesWorkspace, Title: "Responses name their workspace",
		Risk: "Only the store's latest sessions show that a key is of another workspace."},
	{ID: "budget", live: keepsBudget, Title: "A session takes a budget", Risk: "Only this run's own count caps its cost."},
	{ID: "page-limits", live: takesPageLimits, Title: "A page can hold 100 sessions or 1,000 events",
		Risk: "Every read is refused."},
	{ID: "paging", live: pagesAgree, Title: "Short pages give the same events", Risk: "Events are lost between pages, or seem altered."},
	{ID: "time-filter", live: filtersByTime, Title: "History is ordered and filtered by time",
		Risk: "A call is missed until the next full read."},
	{ID: "activity", live: showsActivity, Title: "A session's object shows its activity", Risk: "A resumed session waits for hours."},
	{ID: "archive", live: archiveKeepsHistory, Title: "An archived session keeps its history", Risk: "A session's last events are lost."},
	{ID: "stream", live: streamAgrees, Title: "The stream and history agree", Risk: "No rule allows a call, since its copies conflict."},
	{ID: "answer-id", live: answerKeepsID, Title: "Answers are listed, by id, within 30 s",
		Risk: "Holdpoint repeats its answers, or takes them for an outsider's."},
	{ID: "unknown-call", live: refusesUnknownCall, Title: "Answers to unknown calls are refused",
		Risk: "An answer that came too early is taken as delivered."},
	{ID: "late-answer", live: ignoresLateAnswer, Title: "A second answer has no effect", Risk: "A denied call runs after all."},
	{ID: "deny-message", live: takesLongDenial, Title: "A denial can hold 1,000 characters",
		Risk: "A denial with a long reason is refused."},
	{ID: "custom-pause", live: pausesCustomCall, Title: "A custom tool can ask", Risk: "Only a wrapped worker waits for the gate."},
	{ID: "tool-update", live: takesToolUpdate, Title: "An idle session's tools can be updated",
		Risk: "The proxy cannot close the tools of a session that exists."},
	{ID: "waiting-update", live: updateLeavesWaitingCall, Title: "An update frees no waiting call", Risk: "A call runs with no answer."},
	{ID: "thread-copies", live: threadCopiesAgree, Title: "Subagents' threads show their tools and call ids",
		Risk: "A call is counted twice, or judged without its configuration."},
	{ID: "known-events", live: eventsAreKnown, Title: "Events have only known values",
		Risk: "Calls that a rule should allow go to people."},
}

var unobservable = []Case{
	{ID: "mcp-arguments", live: needs(publicGateway), Title: "MCP servers get the arguments that events show",
		Risk: "The gateway finds no call for a request, and refuses it."},
	{ID: "mcp-timing", live: needs(publicGateway), Title: "An allow is listed within 8 s of its MCP request, which waits a minute",
		Risk: "The gateway refuses an approved call, or the platform gives up on one."},
	{ID: "mcp-unasked", live: needs(publicGateway), Title: "An unasked MCP call is shown before it ends",
		Risk: "Only tools that are allowed outright can run unasked through the gateway."},
	{ID: "webhooks", live: needs("a webhook endpoint on the internet"), Title: "Webhooks name their session",
		Risk: "Some calls are answered later."},
	{ID: "rate-limits", live: needs("all of the organisation's requests"), Title: "Answers count as writes, and 500 streams can be open",
		Risk: "Holdpoint meets a 429, and slows down."},
	{ID: "other-workspace", live: needs("a key of a second workspace"), Title: "Another workspace's session is not found",
		Risk: "A store that is tied to no workspace takes the wrong one."},
	{ID: "retention", live: needs("weeks"), Title: "History lasts until Holdpoint has read it", Risk: "The evidence has a gap."},
}

const publicGateway = "a gateway that the platform can reach"

// needs returns the script of an assumption that no run can observe.
func needs(what string) func(*liveBench) {
	return func(l *liveBench) {
		observed := "Seeing it needs " + what + "."
		l.result = NotObserved
		l.steps = []Step{{Action: "Nothing is tried.", Expected: "It holds.", Observed: observed, Result: NotObserved}}
	}
}

func namesWorkspace(l *liveBench) {
	l.step("Read the run's agent, and look at the header anthropic-workspace-id.", "Named: yes.", func() string {
		a := reached(l.request(l.ctx, http.MethodGet, "/v1/agents/"+url.PathEscape(l.agent), nil))
		return "Named: " + yesNo(a.header.Get("Anthropic-Workspace-Id") != "") + "."
	})
}

func keepsBudget(l *liveBench) {
	l.step("Start a session with a budget.", "The session shows it: yes.", func() string {
		given := l.budget()["max_list_cost"].(object)["amount"]
		l.newSession()
		var shown struct {
			Budget struct {
				Cost object `json:"max_list_cost"`
			} `json:"budget"`
		}
		check(json.Unmarshal(l.session.object.Raw, &shown, rawjson.Lenient))
		return "The session shows it: " + yesNo(shown.Budget.Cost["amount"] == given) + "."
	})
}

func takesPageLimits(l *liveBench) {
	l.step("Ask for Holdpoint's largest pages of sessions, of events and of threads.", "Accepted. Accepted. Accepted.", func() string {
		l.newSession()
		ask := func(format string, args ...any) string {
			return accepted(reached(l.request(l.ctx, http.MethodGet, fmt.Sprintf(format, args...), nil)))
		}
		return ask("/v1/sessions?limit=%d&agent_id=%s", platform.SessionsPerPage, url.QueryEscape(l.agent)) +
			ask("%s/events?limit=%d", l.session.path(), platform.EventsPerPage) +
			ask("%s/threads?limit=%d", l.session.path(), platform.EventsPerPage)
	})
}

func pagesAgree(l *liveBench) {
	l.step("Read a history at once, and again in pages of 3.", sameEvents, func() string {
		path := l.sample().session.path()
		return compare(l.readEvents(path, url.Values{}), l.readEvents(path, url.Values{"limit": {"3"}}))
	})
}

func filtersByTime(l *liveBench) {
	l.step("Read a history at once, and again from the time of its call.", "In order: yes. "+sameEvents, func() string {
		s := l.sample().session
		all := where(l.readEvents(s.path(), url.Values{}), func(e wire.Event) bool { return !e.At.IsZero() })
		inOrder := slices.IsSortedFunc(all, func(a, b wire.Event) int { return a.At.Compare(b.At) })
		later := where(all, func(e wire.Event) bool { return !e.At.Before(s.call.At) })
		filtered := l.readEvents(s.path(), url.Values{"created_at[gte]": {s.call.At.Format(time.RFC3339Nano)}})
		return "In order: " + yesNo(inOrder) + ". " + compare(later, filtered)
	})
}

func showsActivity(l *liveBench) {
	l.step("Compare a session's status, updated_at and tokens before and after a turn.", "Changed: yes.", func() string {
		s := l.sample()
		l.note = "updated_at moved: " + yesNo(!s.after.Updated.Equal(s.before.Updated)) + "."
		return "Changed: " + yesNo(s.after.Activity != s.before.Activity) + "."
	})
}

func archiveKeepsHistory(l *liveBench) {
	l.step("Read a history before and after its session is archived.", "Accepted. "+sameEvents, func() string {
		s := l.sample().session
		a := reached(l.request(l.ctx, http.MethodGet, s.path()+"/events", nil))
		if !a.ok() {
			return accepted(a)
		}
		return accepted(a) + compare(s.history, l.readEvents(s.path(), url.Values{}))
	})
}

func streamAgrees(l *liveBench) {
	l.step("Open a session's stream. The model lists files. Compare the streamed call and result with history.", sameEvents, func() string {
		l.newSession()
		stream := fromPlatform(l.platform.Stream(l.ctx, l.session.ID))
		var streamed []wire.Event
		stop := l.background(func(ctx context.Context) error {
			defer context.AfterFunc(ctx, stream.Close)()
			return stream.Each(nil, func(events []wire.Event) error {
				streamed = append(streamed, where(events, func(e wire.Event) bool { return e.CallID() != "" })...)
				return nil
			})
		})
		defer func() { _ = stop() }()
		l.ask(listFiles)
		l.awaitResult()
		l.linger()
		_ = stop() // a stream may end in any way
		l.note = fmt.Sprintf("Streamed events that were compared: %d.", len(streamed))
		if len(streamed) == 0 {
			cannotObserve("The stream showed neither. Holdpoint then relies on history.")
		}
		return compare(streamed, l.session.history)
	})
}

// askToPause is ask for a step that needs a call which waits.
func (l *liveBench) askToPause() {
	l.ask(reviewedCommand)
	l.checkUndisturbed()
	if s := l.session; !s.paused() || len(s.results()) > 0 {
		cannotObserve("The call does not wait. %s", s.fate())
	}
}

func answerKeepsID(l *liveBench) {
	l.step("Deny a paused call, and find the answer in history.", "Accepted. It has the id that the send returned: yes.", func() string {
		l.askToPause()
		s := l.session
		a := l.send(confirmation(s.call.ID, wire.Deny))
		if !a.ok() {
			return accepted(a)
		}
		var sent page
		if json.Unmarshal(a.body, &sent, rawjson.Lenient) != nil || len(sent.Data) == 0 {
			cannotObserve("The send returned no id. Holdpoint then infers whose answer it is.")
		}
		limit := min(30*time.Second, l.options.Patience)
		l.awaitUntil(time.Now().Add(limit), "history lists the answer", func() bool { return len(s.answers()) > 0 })
		return accepted(a) + "It has the id that the send returned: " + yesNo(s.answers()[0].ID == wire.ParseEvent(sent.Data[0]).ID) + "."
	})
}

func refusesUnknownCall(l *liveBench) {
	l.step("In a new session, deny a call that was never made.", "Refused: yes.", func() string {
		l.newSession()
		a := l.send(confirmation("sevt_011111111111111111111111", wire.Deny))
		l.note = fmt.Sprintf("The platform answered %v.", a)
		return "Refused: " + yesNo(a.refused()) + "."
	})
}

func ignoresLateAnswer(l *liveBench) {
	l.step("Deny a paused call. Once it has ended, allow it.", "It ran: no.", func() string {
		l.askToPause()
		s := l.session
		if a := l.send(confirmation(s.call.ID, wire.Deny)); !a.ok() {
			cannotObserve("The denial was refused: %v.", a)
		}
		l.awaitResult()
		l.note = fmt.Sprintf("The platform answered the allow with %v.", l.send(confirmation(s.call.ID, wire.Allow)))
		l.linger()
		return s.ran()
	})
}

func takesLongDenial(l *liveBench) {
	l.step("Deny a paused call, with a message of 1,000 characters.", "Accepted.", func() string {
		l.askToPause()
		denial := confirmation(l.session.call.ID, wire.Deny)
		denial["deny_message"] = strings.Repeat("Do not try it again.", 50)
		return accepted(l.send(denial))
	})
}

func pausesCustomCall(l *liveBench) {
	l.step("The model calls a custom tool that is always_ask.", "Platform: paused.", func() string {
		l.ask(printLabel)
		return "Platform: " + l.session.pause() + "."
	})
}

// setOnlyTool updates the case's session, so that it has one tool with the given permission.
func (l *liveBench) setOnlyTool(name, permission string) answer {
	config := object{"type": name, "name": name, "enabled": true, "permission_policy": object{"type": permission}}
	toolset := object{"type": "agent_toolset_20260401", "default_config": object{"enabled": false}, "configs": []object{config}}
	return reached(l.postDirectly(l.ctx, l.session.path(), encode(object{"agent": object{"tools": []object{toolset}}})))
}

func takesToolUpdate(l *liveBench) {
	l.step("In a new session, update glob from always_allow to always_ask.", "Accepted.", func() string {
		l.newSession()
		return accepted(l.setOnlyTool("glob", agentconfig.AlwaysAsk))
	})
	l.step("The model lists files.", "Platform: paused.", func() string {
		l.ask(listFiles)
		return "Platform: " + l.session.pause() + "."
	})
}

func updateLeavesWaitingCall(l *liveBench) {
	l.step("While a command waits, update its tool to always_allow.", "It ran: no.", func() string {
		l.askToPause()
		s := l.session
		l.await("the session is idle", func() bool { return s.object.Status == wire.Idle })
		l.note = fmt.Sprintf("The platform answered the update with %v.", l.setOnlyTool("bash", agentconfig.AlwaysAllow))
		l.linger()
		l.checkUndisturbed()
		return s.ran()
	})
}

func threadCopiesAgree(l *liveBench) {
	l.step("The model has a subagent run a command. Look for the call in the subagent's own history.", sameEvents, func() string {
		l.ask(delegatedCommand)
		s := l.session
		l.await("that history has a call", func() bool {
			return slices.ContainsFunc(s.threadHistory, func(e wire.Event) bool { return e.Call != nil })
		})
		return compare([]wire.Event{*s.call}, s.threadHistory)
	})
	l.step("Find the subagent in the list of threads.", "The configuration has bash as always_ask.", func() string {
		for _, item := range fromPlatform(l.readList(l.ctx, l.session.path()+"/threads", url.Values{})) {
			if thread := wire.ParseSnapshot(item); thread.ID == l.session.call.Thread {
				return permissionIn(thread.Agent, "bash")
			}
		}
		return "It is not listed."
	})
}

func eventsAreKnown(l *liveBench) {
	l.step("Read every event that the run has seen, as Holdpoint does.", "Not understood: none", func() string {
		l.sample()
		var unknown []string
		for _, s := range l.sessions {
			for _, e := range slices.Concat(s.history, s.threadHistory) {
				unknown = append(unknown, e.Unknown...)
			}
		}
		slices.Sort(unknown)
		return "Not understood: " + join(slices.Compact(unknown))
	})
}
