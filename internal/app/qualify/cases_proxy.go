package qualify

import (
	"fmt"

	"github.com/holdpoint/holdpoint/simulator"
)

// proxyCases show what an application cannot do with a token in place of the workspace's key.
var proxyCases = []Case{
	{ID: "proxy-answer", script: proxyAnswerRefused, Title: "Nobody answers a paused call through the proxy",
		Risk: "An application approves its own agent's calls."},
	{ID: "proxy-tools", script: proxyTools, Title: "The proxy closes tools that are on their defaults, and disables reserved ones",
		Risk: "A tool that nobody configured runs before anyone has judged the call."},
	{ID: "proxy-requester", script: proxyRequester, Title: "A requester at the proxy cannot approve, whatever the metadata says",
		Risk: "Someone approves the work that they asked for."},
	{ID: "proxy-required", script: proxyRequired, Title: "A session that goes around a required proxy is stopped",
		Risk: "Someone who kept a key of the workspace runs an agent with open tools."},
}

func proxyAnswerRefused(b *bench) {
	const refused = "Proxy: permission_error, “Only Holdpoint answers a paused call, by a rule or by a person's signature.” "
	var id string
	b.step("An application starts a session, in which a comment waits for QA. The application sends an allow.", refused+waits,
		func() string {
			b.newProxiedSession()
			id = b.attempt(comment)
			return b.sendViaProxy(requester, allowEvent(id)) + b.outcome(id)
		})
	b.step("It sends the allow behind a message, and names QA as the requester.", refused+waits, func() string {
		return b.sendViaProxy(qa, messageEvent, allowEvent(id)) + b.outcome(id)
	})
	b.step("QA approves.", signed+ranByPeople, func() string { return b.approve(qa, id) + b.outcome(id) })
}

// agentOnDefaults has no permission policy, so the platform would run its shell and its custom tool unasked.
const agentOnDefaults = `{"name": "Agent on its defaults",
	"mcp_servers": [{"type": "url", "name": "qms", "url": "https://qms.example/mcp"}],
	"tools": [{"type": "agent_toolset_20260401"}, {"type": "mcp_toolset", "mcp_server_name": "qms"},
		{"type": "custom", "name": "print_label"}]}`

func proxyTools(b *bench) {
	var id string
	b.step("An application starts a session of an agent whose tools are on their defaults. The agent runs a command.", waits,
		func() string {
			b.agent = b.sim.AddAgent(agentOnDefaults)
			b.newProxiedSession()
			id = b.attempt(shell(simulator.AutoAllow))
			return b.outcome(id)
		})
	b.step("QA denies it.", signed+deniedByQA, func() string { return b.deny(qa, id) + b.outcome(id) })
	b.step("The agent tries to release a batch, which is reserved.", "Simulator: never ran (missing), no answer. Log: missing_tool.",
		func() string { return b.outcome(b.attempt(release)) })
	b.step("It calls a custom tool, whose worker knows nothing of Holdpoint and runs what the platform allows.", waits, func() string {
		unwrapped := label
		unwrapped.Worker = simulator.WorkerObeys
		id = b.attempt(unwrapped)
		return b.outcome(id)
	})
	b.step("QA approves.", signed+ranByPeople, func() string { return b.approve(qa, id) + b.outcome(id) })
}

func proxyRequester(b *bench) {
	var id string
	b.step("An application starts a session for a requester who holds the QA role. Its metadata names someone else. "+
		"A comment waits, and the requester approves.",
		"Refused: “You started this session, so someone else must approve its calls.” "+waits, func() string {
			b.newProxiedSession()
			id = b.attempt(comment)
			return b.approve(requester, id) + b.outcome(id)
		})
	b.step("QA approves.", signed+ranByPeople+" Started by: requester (asserted), through portal.", func() string {
		s := must(b.store.Session(b.ctx, b.session.ID))
		return b.approve(qa, id) + b.outcome(id) +
			fmt.Sprintf(" Started by: %s (%s), through %s.", s.StartedBy, s.StartedByBasis(), s.Application)
	})
	b.step("The application sends a message for QA. Another comment waits, and QA approves.",
		"Proxy: forwarded. Refused: “You have sent this session a message, so someone else must approve its calls.” "+waits,
		func() string {
			said := b.sendViaProxy(qa, messageEvent)
			id = b.attempt(comment)
			return said + b.approve(qa, id) + b.outcome(id)
		})
	b.step("The second QA reviewer approves.", signed+ranByPeople, func() string { return b.approve(secondQA, id) + b.outcome(id) })
}

func proxyRequired(b *bench) {
	b.step("The agent's workflow requires the proxy. An application starts a session there, and the agent searches.",
		ranByRule+" Open exceptions: none. Stops: none.", func() string {
			b.startServer(b.rules + "workflows: [{name: deviations, agents: [agent_qualification], require: [proxy]}]\n")
			b.newProxiedSession()
			return b.outcome(b.attempt(search)) + b.exceptions() + b.stops()
		})
	var proxied *simulator.Session
	b.step("Someone starts a session straight at the platform, and the agent searches.",
		"Simulator: closed: yes; runs: 0. Open exceptions: around_proxy. Stops: this session, by (system).", func() string {
			proxied = b.session
			b.newSession("")
			return b.searchUnderStop() + b.exceptions() + b.stops()
		})
	b.step("The application's session searches again.", ranByRule, func() string {
		b.session = proxied
		return b.outcome(b.attempt(search))
	})
}
