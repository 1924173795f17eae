package gatetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/facts"
)

const grownPolicy = `version: 1
workflows:
  - {name: deviations, agents: [agent_deviations]}
  - {name: documents, agents: [agent_documents]}
  - {name: complaints, agents: [agent_complaints]}
rules:
  - {name: look, tier: read, tools: [read, grep, web_search, "mcp:*/search", "mcp:*/get"], then: allow, why: Changes no record.}
  - {name: drafts, tier: draft, tools: [write], then: allow, why: Not a record.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release"], then: deny, why: A person releases batches.}
  - name: change
    tier: controlled
    tools: ["mcp:qms/update", "mcp:dms/revise"]
    then: review
    why: Changes a controlled record.
    review: {approvers: [{role: qa}]}
    record: {system: qms, id: input.id}
`

const (
	grownSessions = 6
	grownLength   = 100
	missingTool   = `"evaluated_permission": "deny"`
)

var (
	grownWorkflows = []string{"deviations", "documents", "complaints"}

	// grownMix has the calls in a hundred that go to each tool.
	grownMix = []struct {
		share                    int
		server, tool, permission string
	}{
		{22, "", "read", Allowed}, {10, "", "grep", Allowed}, {6, "", "web_search", Allowed}, {14, "qms", "search", Allowed},
		{12, "qms", "get", Allowed}, {8, "lims", "get", Allowed}, {6, "dms", "search", Asks}, {9, "", "write", Asks},
		{7, "qms", "update", Asks}, {3, "dms", "revise", Asks}, {1, "qms", "release", Asks},
		{1, "", "bash", Denied}, {1, "erp", "post", missingTool},
	}
)

type grower struct {
	*store.Tx
	policy           *policy.Policy
	random           *rand.Rand
	writer           writer
	from, now        time.Time
	reviewers        int
	calls, made, ids int
	busy             int // calls on BusyRecord

	long   bool // there is one session, which goes on, and its calls have long texts
	signed bool // every call needs a signature
	open   []*grownSession
}

// grownSession is a session and what its next catch-up will prove.
type grownSession struct {
	id     string
	steps  int
	proven []call.Proof
	paused bool // on a call that nobody decides
}

func (g *grower) id(prefix string) string {
	g.ids++
	return fmt.Sprintf("%s_01%014x%08x", prefix, g.random.Uint64()>>8, g.ids)
}

// sessions runs the next few sessions side by side, from start to end.
func (g *grower) sessions(tx *store.Tx) error {
	g.Tx = tx
	together := grownSessions
	if g.long {
		together = 1
	} else {
		g.open = nil
	}
	for i := range grownSessions * grownLength {
		if g.made == g.calls {
			break
		}
		g.now = g.from.Add(GrownUntil.Sub(g.from) / time.Duration(g.calls) * time.Duration(g.made))
		if len(g.open) < together {
			g.open = append(g.open, g.session(grownWorkflows[i%len(grownWorkflows)]))
		}
		s := g.open[i%together]
		g.call(s)
		if s.steps%20 == 0 {
			g.catchUp(s)
		}
	}
	for _, s := range g.open {
		if !s.paused {
			g.event(s, `"type": "session.status_idle", "stop_reason": {"type": "end_turn"}`)
		}
		g.catchUp(s)
	}
	return nil
}

func (g *grower) session(workflow string) *grownSession {
	s := &grownSession{id: g.id("sesn")}
	body := fmt.Appendf(nil, `{"id": %q, "title": "Case %d", "status": "running", "environment_id": "env_pilot", "created_at": %q,
		"agent": {"id": "agent_%s", "version": %d, "name": "Clerk for %[4]s", "model": "claude-test", `+
		`"tools": [{"type": "agent_toolset_20260401"},
		{"type": "mcp_toolset", "mcp_server_name": "qms"}, {"type": "mcp_toolset", "mcp_server_name": "dms"}, `+
		`{"type": "mcp_toolset", "mcp_server_name": "lims"}]}}`,
		s.id, g.made, g.now.Format(time.RFC3339Nano), workflow, 1+3*g.made/g.calls)
	receipt := call.Receipt{Source: call.History, Parser: wire.Version}
	g.Append(store.Record{Kind: call.KindSession, Session: s.id, Data: receipt, Body: body})
	if g.calls >= YearOfCalls && workflow != "complaints" {
		caller := call.Caller{Application: workflow + "-portal"}
		g.Append(store.Record{Kind: call.KindProxied, Session: s.id, Data: call.Proxied{Caller: caller}})
	}
	g.Append(store.Record{Kind: call.KindAssignment, Session: s.id, Data: call.Assignment{Policy: g.policy.Version(), Workflow: workflow}})
	return s
}

func (g *grower) event(s *grownSession, fields string) (id string, body []byte) {
	g.now, id = g.now.Add(5*time.Millisecond).Truncate(time.Microsecond), g.id("sevt")
	body = fmt.Appendf(nil, `{"id": %q, "processed_at": %q, %s}`, id, g.now.Format(time.RFC3339Nano), fields)
	receipt := call.Receipt{Source: call.Stream, Parser: wire.Version}
	g.Append(store.Record{Kind: call.KindEvent, Session: s.id, Key: id, Data: receipt, Body: body})
	return id, body
}

func (g *grower) catchUp(s *grownSession) {
	g.event(s, fmt.Sprintf(`"type": "session.usage", "usage": {"input_tokens": %d, "output_tokens": %d, "cache_read_input_tokens": %d, `+
		`"active_seconds": %d.5,
		"cache_creation": {"ephemeral_5m_input_tokens": 4000, "ephemeral_1h_input_tokens": 0},
		"list_cost": {"amount": "%d", "currency": "USD"}, "server_tool_use": {"web_search_requests": %d}}`,
		900*s.steps, 80*s.steps, 4000*s.steps, 2*s.steps, s.steps, s.steps/17))
	g.Append(store.Record{Kind: call.KindCatchUp, Session: s.id, Data: call.CatchUp{Proven: s.proven}})
	s.proven = nil
}

func (g *grower) call(s *grownSession) {
	kind, draw := grownMix[0], g.random.IntN(100)
	for _, kind = range grownMix {
		draw -= kind.share
		if draw < 0 {
			break
		}
	}
	if g.signed {
		kind.server, kind.tool, kind.permission = "qms", "update", Asks
	}
	record := fmt.Sprintf("DEV-%06d", g.made/40+g.random.IntN(5))
	if kind.tool == "update" && g.busy*g.calls < 100*g.made {
		record, g.busy = BusyRecord, g.busy+1
	}
	use, result := `"type": "agent.tool_use"`, `"type": "agent.tool_result", "tool_use_id"`
	if kind.server != "" {
		use = `"type": "agent.mcp_tool_use", "mcp_server_name": "` + kind.server + `"`
		result = `"type": "agent.mcp_tool_result", "mcp_tool_use_id"`
	}
	g.made, s.steps = g.made+1, s.steps+1
	id, body := g.event(s, fmt.Sprintf(`%s, "name": %q, "input": {"id": %q, "text": "Step %d of the investigation.", "note": %q}, %s`,
		use, kind.tool, record, s.steps, g.writer.note(g.made/400)+g.details(), kind.permission))
	s.proven = append(s.proven, call.Proof{Call: id, Event: id})
	allowed := kind.permission == Allowed
	if allowed || kind.permission == Asks {
		answer := g.judge(s, id, body)
		if !allowed && answer == "" {
			s.paused = true
			return
		}
		allowed = allowed || answer == wire.Allow
	}
	closed, _ := g.event(s, fmt.Sprintf(`%s: %q, "is_error": %t, "content": [{"type": "text", "text": "%s is open.%s"}]`,
		result, id, !allowed, record, g.details()))
	s.proven = append(s.proven, call.Proof{Call: id, Event: closed})
}

// details is what a long session's inputs and results have beyond the others'.
func (g *grower) details() string {
	if !g.long {
		return ""
	}
	return " " + g.writer.paragraph(g.made/400)
}

// judge gives a call its verdict and, if it asked, decides and answers it. The last few reviews stay open.
func (g *grower) judge(s *grownSession, id string, event []byte) (answer string) {
	l := g.Ledger(s.id)
	c := l.Call(id)
	subject := facts.Of(&l.Session, c, wire.ParseEvent(event))
	v := g.policy.Judge(subject)
	g.Append(store.Record{Kind: call.KindVerdict, Session: s.id, Key: id, Data: call.Verdict{Policy: g.policy.Version(), Verdict: v}})
	d := call.Decision{Result: string(v.Then), By: call.ByRule, Why: v.Why, Policy: g.policy.Version()}
	switch {
	case !c.Asked():
		return ""
	case v.Then == verdict.Review:
		link := call.Linking{Link: call.Link{Record: *v.Record, Tier: v.Tier, Policy: g.Service().PolicyEntry}}
		link.Proposed, link.Asserted, link.Chosen = g.policy.Values(v.Record, subject)
		g.Append(store.Record{Kind: call.KindLink, Session: s.id, Key: id, Data: link})
		if g.calls-g.made < min(60, g.calls/10) {
			return ""
		}
		d.By, d.Why, d.Result = call.ByHuman, "Checked against the batch record.", g.sign(c)
	}
	if d.Result == wire.Deny {
		d.Message = d.Why
	}
	g.Append(store.Record{Kind: call.KindDecision, Session: s.id, Key: id, Data: d})
	answers := []wire.Answer{{Call: id, Result: d.Result, Message: d.Message}}
	send := g.Append(store.Record{Kind: call.KindSend, Session: s.id, Data: call.Send{Answers: answers}})
	confirmation, _ := g.event(s, fmt.Sprintf(`"type": "user.tool_confirmation", "tool_use_id": %q, "result": %q`, id, d.Result))
	reply := call.Reply{Send: send, Outcome: call.Accepted, Events: map[string]string{id: confirmation}}
	g.Append(store.Record{Kind: call.KindReply, Session: s.id, Data: reply})
	s.proven = append(s.proven, call.Proof{Call: id, Event: confirmation})
	return d.Result
}

// sign has a reviewer decide c before the next call is due.
func (g *grower) sign(c *call.Call) (decision string) {
	longest := min(GrownUntil.Sub(g.from)/time.Duration(g.calls), 3*time.Hour) * 9 / 10
	g.now = g.now.Add(time.Duration(float64(longest) * g.random.Float64() * g.random.Float64()))
	s := Deciding(c, evidence.Allow, g.writer.reason())
	s.Meaning = "Approval of this call"
	if g.random.IntN(6) == 0 {
		s.Decision, s.Meaning = evidence.Deny, "Denial of this call"
	}
	s.User, s.Role, s.Nonce, s.Prepared = fmt.Sprint("qa-", 1+g.random.IntN(g.reviewers)), "qa", g.id("form"), g.Now()
	s.Name, s.Subject.Tool, s.Subject.Policy = g.Service().Accounts[s.User].Name, c.Tool.String(), g.policy.Version()
	s.Log, _, _ = strings.Cut(g.Service().PublicKey, "+")
	body, _ := s.Encode() // its texts are all valid
	proof := evidence.Proof{Method: evidence.Password}
	g.Append(store.Record{Kind: evidence.KindSignature, Session: c.Session, Key: c.ID, Data: proof, Body: body})
	return s.Decision
}
