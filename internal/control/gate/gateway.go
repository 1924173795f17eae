package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// ToolRequest is a tools/call that has reached the gateway. It does not say which call it is for.
type ToolRequest struct {
	Connector string
	Workflow  string // that of the connector's token; empty if it has none
	Tool      agentconfig.Tool
	Arguments []byte // sound JSON
}

// Pass grants a request with no claim, if the policy allows its tool outright. If it does not, the answer is Absent.
func (g *Gate) Pass(ctx context.Context, r ToolRequest) (x Execution, err error) {
	var key store.GrantKey
	err = g.update(func(o op) error {
		x, key = Execution{Answer: Absent}, o.GrantKey()
		if len(o.Service().GoRules) > 0 || !o.policy.AllowsOutright(r.Tool, r.Arguments) {
			return nil
		}
		isStopped, err := o.stopsRequest(ctx, r)
		if err != nil || isStopped {
			x = *refused(stopped)
			return err
		}
		x = Execution{Answer: Granted, Tool: r.Tool.Name, Input: r.Arguments, Key: freshKey(), By: call.ByRule}
		pass := service.Pass{Connector: r.Connector, Tool: r.Tool, InputDigest: wire.Digest(r.Arguments), Key: x.Key}
		o.Append(store.Record{Kind: service.KindPass, Key: r.Connector, Data: pass})
		return nil
	})
	if err != nil {
		return Execution{}, err
	}
	if x.Answer == Granted {
		outright := grant.Grant{System: r.Tool.Server, Tool: r.Tool.Name, IdempotencyKey: x.Key, DecidedBy: string(x.By)}
		x.Signed = signGrant(key, g.store.Now(), outright, x.Input)
	}
	return x, nil
}

// PassFailed records that a request which Pass granted has had no answer.
func (g *Gate) PassFailed(connector string, failed service.PassFailed) error {
	return g.store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: service.KindPassFailed, Key: connector, Data: failed})
		return nil
	})
}

// stopsRequest reports whether a stop covers every session that a request could come from, or every call that it is known to fit.
func (o op) stopsRequest(ctx context.Context, r ToolRequest) (bool, error) {
	state := o.Service()
	if len(state.Stops) == 0 || state.Observing {
		return false, nil
	}
	if state.StopOf("", r.Workflow) != nil {
		return true, nil
	}
	calls, err := callsFor(context.WithoutCancel(ctx), o.Reader(), r)
	isFree := func(c *call.Call) bool { return state.StopOf(c.Session, c.Workflow) == nil }
	return len(calls) > 0 && !slices.ContainsFunc(calls, isFree), err
}

// CallsFor returns the calls that a request could be for: first those that Holdpoint has allowed, and the oldest first.
func (g *Gate) CallsFor(ctx context.Context, r ToolRequest) ([]*call.Call, error) {
	return callsFor(ctx, g.store.Reader, r)
}

func callsFor(ctx context.Context, reader store.Reader, r ToolRequest) (calls []*call.Call, err error) {
	awaiting, err := reader.AwaitingRequest(ctx, call.RequestKey(r.Tool, r.Arguments))
	for _, c := range awaiting {
		s, err := reader.Session(ctx, c.Session)
		if err != nil {
			return nil, err
		}
		if !s.HasLeft(c) && verdict.InWorkflow(s.Workflow, r.Workflow) {
			calls = append(calls, c)
		}
	}
	slices.SortFunc(calls, func(a, b *call.Call) int {
		return cmp.Or(cmp.Compare(standing(a), standing(b)), a.At.Compare(b.At), cmp.Compare(a.Seq, b.Seq))
	})
	return calls, err
}

// standing orders calls by how near they are to a grant.
func standing(c *call.Call) int {
	switch {
	case c.Allowed() && c.Withheld == "":
		return 0
	case c.Verdict == nil && c.Decision == nil: // a rule may allow it
		return 1
	}
	return 2
}

// whyNotForGateway returns the reply to the gateway's claim if, after a read of history, its request cannot be for c.
func (o op) whyNotForGateway(l *call.Ledger, c *call.Call) *Execution {
	input := o.input(c)
	switch {
	case !c.AwaitsRequest() || l.HasLeft(c):
		return &Execution{Answer: Absent}
	case !c.Released():
		return notYet("The call is allowed, and the platform has yet to confirm that.")
	case len(input) > 0 && !jsontext.Value(input).IsValid():
		return refused("The call's input repeats a key or is not valid UTF-8, so the system could read it in another way than Holdpoint.")
	}
	return nil
}

// denyUnreviewed denies a call that still needs a person when its request arrives. No client would wait for one.
func (o op) denyUnreviewed(l *call.Ledger, c *call.Call) {
	why := fmt.Sprintf("This call needs %s to sign, and ", verdict.Describe(c.Needed()))
	if c.Asked() {
		why += "someone outside Holdpoint allowed it. Make the call again, and let it be decided in Holdpoint."
	} else {
		setting := l.Agent(c.Config).WherePermissionIsSet(c.Tool)
		why += fmt.Sprintf("the platform did not pause it. Set %s to %s.", setting, agentconfig.AlwaysAsk)
	}
	if c.Verdict.MayHaveRun {
		why = mayHaveRun
	}
	o.decide(c, call.Decision{Result: wire.Deny, By: call.BySystem, Why: why, Message: why})
}

// TurnAway records that the gateway has given up on a call's request, which so reaches nothing.
func (g *Gate) TurnAway(connector string, key store.CallKey, cause string) error {
	return g.update(func(o op) error {
		if c := o.Ledger(key.Session).Call(key.ID); c != nil {
			o.noteTurnedAway(call.Claim{Worker: connector, Gateway: true}, c, *refused(cause))
		}
		return nil
	})
}

// maxUnmatched is how much of an unmatched request's arguments is kept, in characters.
const maxUnmatched = 16_000

// Unmatched opens an exception for a request that was refused with no call to show for it.
func (g *Gate) Unmatched(r ToolRequest, why string) error {
	r.Tool.Name, _ = prose.MaskedStart(r.Tool.Name, 200)
	u := call.Unmatched{Connector: r.Connector, Tool: r.Tool, InputDigest: wire.Digest(r.Arguments), Why: why}
	kept, _ := prose.MaskedStart(string(r.Arguments), maxUnmatched)
	return g.store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: call.KindUnmatched, Session: call.StandIn(r.Tool.Server, tx.Now()), Data: u, Body: []byte(kept)})
		return nil
	})
}

// needsGrant reports whether c's tool runs only on our grant, so that the platform's leave alone does not show that it ran.
func (o op) needsGrant(l *call.Ledger, c *call.Call) bool {
	if c.RunsOnGrant() || c.Tool.Kind != agentconfig.MCP || o.policy.System(c.Tool.Server).MCP == "" {
		return c.RunsOnGrant()
	}
	goesAround := func(s agentconfig.Server) bool {
		m := o.policy.Misroute(s)
		return s.Name == c.Tool.Server && m != nil && m.Certain
	}
	agent := l.Agent(c.Config)
	return agent == nil || !slices.ContainsFunc(agent.Servers(), goesAround)
}
