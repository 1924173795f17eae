package campaign

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/simulator"
)

// agent takes the URL of erp at the gateway.
const agent = `{"name": "clerk", "mcp_servers": [{"type": "url", "name": "erp", "url": %q}], "tools": [
	{"type": "mcp_toolset", "mcp_server_name": "erp", "configs": [{"name": "void", "permission_policy": {"type": "always_allow"}}]},
	{"type": "agent_toolset_20260401"},
	{"type": "mcp_toolset", "mcp_server_name": "qms"},
	{"type": "mcp_toolset", "mcp_server_name": "lims", "default_config": {"permission_policy": {"type": "auto"}}},
	{"type": "custom", "name": "ship", "permission_policy": {"type": "always_ask"}},
	{"type": "custom", "name": "relabel", "permission_policy": {"type": "always_ask"}},
	{"type": "custom", "name": "chart"}, {"type": "custom", "name": "label"}, {"type": "custom", "name": "discard"}]}`

// rules takes erp's own URL.
const rules = `version: 1
systems: [{name: erp, mcp: %q}]
rules:
  - {name: post, tier: draft, tools: ["mcp:erp/post"], when: input.lot > 0, then: allow, why: Its condition makes it need a claim.}
  - {name: stock, tier: controlled, tools: ["mcp:erp/adjust", "mcp:erp/void"],
     then: review, why: Changes the stock., review: {approvers: [{role: qa}]}}
  - {name: routine, tier: read, tools: ["mcp:qms/search", "custom:ship", "custom:chart"], then: allow, why: Changes no record.}
  - {name: reserved, tier: reserved, tools: ["mcp:qms/release", "custom:discard"], then: deny, why: A person does this.}
  - {name: labels, tier: controlled, tools: ["custom:label", "custom:relabel"],
     then: review, why: Marks a lot., review: {approvers: [{role: qa}]}}
  - {name: change, tier: controlled, tools: ["mcp:qms/update"],
     then: review, why: Changes a record., review: {approvers: [{role: qa}, {role: owner}]}}
`

// roles are the people's. A reviewer approves what a rule would have allowed, had there been no doubt.
var roles = map[string][]string{"qa": {"qa"}, "owner": {"owner", "reviewer"}}

// A callKind is a tool call, with what has to become of it whatever goes wrong.
type callKind struct {
	tool    string
	class   call.Class
	signers map[string]string // by user, what they decide
}

var callKinds = append([]callKind{
	{"read", call.AutoAllowed, nil},
	{"mcp:lims/purge", call.ServerDenied, nil},
	{"mcp:qms/search", call.RuleAllowed, nil},
	{"mcp:qms/release", call.RuleDenied, nil},
	{"mcp:qms/update", call.HumanAllowed, map[string]string{"qa": evidence.Allow, "owner": evidence.Allow}},
	{"mcp:qms/update", call.HumanDenied, map[string]string{"qa": evidence.Allow, "owner": evidence.Deny}},
	{"custom:ship", call.RuleAllowed, nil},
	{"custom:chart", call.RuleAllowed, nil},
	{"custom:discard", call.RuleDenied, nil},
	{"custom:relabel", call.HumanAllowed, map[string]string{"qa": evidence.Allow}},
	{"custom:label", call.HumanAllowed, map[string]string{"qa": evidence.Allow}},
	{"custom:label", call.HumanDenied, map[string]string{"qa": evidence.Deny}},
}, gatewayedKinds...)

func (e callKind) input() string { return fmt.Sprintf(`{"fate":%q}`, e.class) }

func (e callKind) custom() bool { return strings.HasPrefix(e.tool, "custom:") }

func (e callKind) allowed() bool { return strings.HasSuffix(string(e.class), "_allowed") }

func kindOf(t simulator.Truth) callKind {
	all := slices.Concat(callKinds, proxiedKinds)
	fits := func(e callKind) bool { return e.tool == t.Tool && (e.gatewayed() || e.input() == t.Input) }
	return all[slices.IndexFunc(all, fits)]
}

// clientView is what people and workers know from their own side of the API.
type clientView struct {
	submitted    map[signer]time.Time   // when each person first sent a signature
	acknowledged []evidence.Signature   // as the API gave them back
	granted      map[string][]time.Time // by call, when a worker was told to run it
}

type signer struct{ call, user string }

// startWorkload opens the accounts, and sets the people and the workers going.
func (c *campaign) startWorkload() {
	s := storetest.Open(c.t, c.store)
	defer s.Close() // or SQLite would never have to recover
	accounts := identity.New(s)
	for user, held := range roles {
		check(accounts.Accept(c.t.Context(), must(accounts.Invite(user, "The "+user, held)), gatetest.Password))
		c.background(func(ctx context.Context) { c.review(ctx, user) })
	}
	tokens := []string{must(accounts.AddToken("worker-a", "executor")), must(accounts.AddToken("worker-b", "executor"))}
	c.applicationToken = must(accounts.AddToken(applicationName, "application"))
	c.connectorToken = must(accounts.AddToken("platform", "connector"))
	c.background(func(ctx context.Context) {
		for seen := 0; clock.Sleep(ctx, 50*time.Millisecond); {
			calls := c.sim.Calls()[seen:]
			for _, t := range calls {
				if kindOf(t).custom() {
					c.group.Go(func() { c.execute(ctx, t, tokens) })
				}
				if waits(t) && c.directSession(t.Session) == nil {
					c.group.Go(func() { c.allowOwnCall(ctx, t) })
				}
			}
			seen += len(calls)
		}
	})
}

// pause returns a step of up to three calls.
func (c *campaign) pause(kinds *deck[callKind]) simulator.Step {
	calls := make([]simulator.Call, 1+c.work.IntN(3))
	for i := range calls {
		e := kinds.draw(c.work)
		calls[i] = simulator.Call{Tool: e.tool, Input: e.input(), Auto: simulator.AutoDeny}
		if e.gatewayed() {
			calls[i].Input = c.numbered(e.input())
		}
	}
	return simulator.Attempt(calls...)
}

// addWork gives a turn of two pauses to a new session or an idle one. One turn in three comes
// through the proxy. In the others, one pause in three is a subagent's.
func (c *campaign) addWork() {
	random := c.work
	if random.IntN(3) == 0 {
		c.addProxiedWork()
		return
	}
	var steps []simulator.Step
	for range 2 {
		step := c.pause(&c.callKinds)
		if random.IntN(3) == 0 {
			step = simulator.Delegate("checker", step)
		}
		steps = append(steps, step)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	old, async := random.IntN(3*len(c.sessions)+1), random.IntN(6) == 0
	if old < len(c.sessions) && !slices.ContainsFunc(c.sessions[old].Calls(), waits) {
		c.sessions[old].Play(steps...)
		return
	}
	c.startSession(async).Play(steps...)
}

// startSession needs the lock.
func (c *campaign) startSession(async bool) *simulator.Session {
	s := c.agent.Start(simulator.SessionOptions{Async: async, MCPTokens: map[string]string{c.gatewayURL: c.connectorToken}})
	c.sessions = append(c.sessions, s)
	return s
}

func waits(t simulator.Truth) bool { return t.Outcome == simulator.Open }

// anyReplica waits for one that serves, as a load balancer would.
func (c *campaign) anyReplica(ctx context.Context) (addresses, error) {
	for ; ctx.Err() == nil; clock.Sleep(ctx, 50*time.Millisecond) {
		if all := c.serving(); len(all) > 0 {
			return all[rand.N(len(all))], nil
		}
	}
	return addresses{}, ctx.Err()
}

func (c *campaign) request(ctx context.Context, secret string, do func(context.Context, *client.Client) error) error {
	at, err := c.anyReplica(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return do(ctx, &client.Client{URL: at.api, Secret: secret})
}

func (c *campaign) post(ctx context.Context, secret, path string, in, out any) error {
	return c.request(ctx, secret, func(ctx context.Context, server *client.Client) error {
		return server.Do(ctx, http.MethodPost, path, in, out)
	})
}

// inDoubt reports whether a request may be worth repeating.
func inDoubt(err error) bool { return err != nil && client.StatusOf(err)/100 != 4 }

// review is a person who works through the queue.
func (c *campaign) review(ctx context.Context, user string) {
	var secret string
	for clock.Sleep(ctx, 250*time.Millisecond) {
		var queue []dossier.Summary
		err := c.request(ctx, secret, func(ctx context.Context, server *client.Client) (err error) {
			queue, err = client.All[dossier.Summary](ctx, server, "/queue", url.Values{})
			if client.StatusOf(err) == http.StatusUnauthorized {
				_, err = server.SignIn(ctx, user, gatetest.Password)
				secret = server.Secret
			}
			return err
		})
		for _, waiting := range queue {
			if err == nil && slices.ContainsFunc(waiting.Needed,
				func(a verdict.Approver) bool { return a.AcceptsAny(roles[user]) }) {
				err = c.sign(ctx, user, secret, c.sim.Truth(waiting.ID))
			}
		}
		if err != nil {
			c.note("%s: %v", user, err)
		}
	}
}

// sign repeats the same statement for as long as its fate is in doubt.
func (c *campaign) sign(ctx context.Context, user, secret string, t simulator.Truth) error {
	var authority api.Authority
	err := c.request(ctx, secret, func(ctx context.Context, server *client.Client) (err error) {
		authority, err = client.Get[api.Authority](ctx, server, "/authority", url.Values{
			"act": {string(evidence.ActDecide)}, "session_id": {t.Session}, "call_id": {t.ID},
		})
		return err
	})
	if err != nil || authority.NoSigning != "" {
		return err
	}
	draft := api.Draft{
		Act: evidence.ActDecide, Subject: authority.Subject, Decision: cmp.Or(kindOf(t).signers[user], evidence.Allow),
		Reason: "As planned.",
	}
	draft.Subject.InputDigest = wire.Digest([]byte(t.Input))
	var prepared api.Prepared
	if err := c.post(ctx, secret, "/statements", draft, &prepared); err != nil {
		return err
	}
	c.locked(func() {
		if key := (signer{t.ID, user}); c.submitted[key].IsZero() {
			c.submitted[key] = time.Now()
		}
	})
	for {
		var signature evidence.Signature
		err := c.post(ctx, secret, "/signatures", api.Signing{Encoded: prepared.Encoded, User: user, Password: gatetest.Password},
			&signature)
		if err == nil {
			c.locked(func() { c.acknowledged = append(c.acknowledged, signature) })
		}
		if !inDoubt(err) || !clock.Sleep(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// execute has two workers race for a custom call, and then gives the platform its result.
func (c *campaign) execute(ctx context.Context, t simulator.Truth, tokens []string) {
	var workers sync.WaitGroup
	for _, token := range tokens {
		workers.Go(func() { c.claim(ctx, t, token) })
	}
	workers.Wait()
	var failed bool
	c.locked(func() { failed = len(c.granted[t.ID]) == 0 })
	result := fmt.Sprintf(`{"type": "user.custom_tool_result", "custom_tool_use_id": %q, "is_error": %t}`, t.ID, failed)
	session := c.directSession(t.Session)
	for ; session == nil && ctx.Err() == nil && waits(c.sim.Truth(t.ID)); clock.Sleep(ctx, time.Second) {
		c.sendViaProxy(ctx, t.Session, result)
	}
	for session != nil && ctx.Err() == nil && session.Send(result) != nil { // an ask takes none until it is confirmed
		clock.Sleep(ctx, 100*time.Millisecond)
	}
}

// claim tries for longer than a real worker does, and gives up only on a refusal.
func (c *campaign) claim(ctx context.Context, t simulator.Truth, token string) {
	for ctx.Err() == nil {
		var x api.Execution
		err := c.post(ctx, token, "/executions", protocol.Claim{Session: t.Session, Call: t.ID, Wait: 30}, &x)
		switch {
		case x.Status == "granted":
			c.locked(func() { c.granted[t.ID] = append(c.granted[t.ID], time.Now()) })
			c.reportOutcome(ctx, t, token)
			return
		case client.StatusOf(err) == http.StatusForbidden, client.StatusOf(err) == http.StatusConflict:
			c.note("a claim of %s: %v", t.ID, err)
			return
		}
		clock.Sleep(ctx, 300*time.Millisecond)
	}
}

func (c *campaign) reportOutcome(ctx context.Context, t simulator.Truth, token string) {
	for ctx.Err() == nil {
		err := c.post(ctx, token, "/executions/outcomes", protocol.Outcome{Session: t.Session, Call: t.ID}, nil)
		if !inDoubt(err) {
			return
		}
		clock.Sleep(ctx, 100*time.Millisecond)
	}
}

// deck deals its cards in a random order, and shuffles them when all have been dealt.
type deck[T any] struct {
	cards, left []T
	dealt       int
}

func (d *deck[T]) draw(random *rand.Rand) (card T) {
	if len(d.left) == 0 {
		d.left = slices.Clone(d.cards)
		random.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
	}
	card, d.left, d.dealt = d.left[0], d.left[1:], d.dealt+1
	return card
}
