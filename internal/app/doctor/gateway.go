package doctor

import (
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

// gateway checks the gateway, its tokens and its systems, under the policy that would be in force after a start.
func (e *examination) gateway(ctx context.Context) []Finding {
	c, err := e.condition()
	if err != nil {
		return unchecked("database")
	}
	p, err := e.policyAfterStart(c)
	if err != nil {
		return unchecked("policy")
	}
	found, systems := []Finding{e.gatewayListener(p)}, p.Gatewayed()
	if len(systems) == 0 {
		return found
	}
	if e.Observe {
		found = append(found, warn("under --observe, it refuses every call that needs a grant").
			then("Point agents at the gateway only once Holdpoint is live."))
	}
	found = append(found, connectors(c.Service, p)...)
	lists := make([]func() ([]mcpwire.Tool, error), len(systems))
	for i, s := range systems {
		lists[i] = start(ctx, func() ([]mcpwire.Tool, error) { return system.Tools(context.WithoutCancel(ctx), s) })
	}
	for i, s := range systems {
		found = append(found, e.gatewayed(p, s, lists[i])...)
	}
	return found
}

func (e *examination) gatewayListener(p *policy.Policy) Finding {
	hasSystems := len(p.Gatewayed()) > 0
	switch {
	case e.GatewayListen == "" && hasSystems:
		return warn("the policy has a system with mcp, and these settings have no --gateway-listen").
			then("Give it, unless another replica has it.")
	case e.GatewayListen == "":
		return ok("these settings have no --gateway-listen, and the policy has no system with mcp")
	case !hasSystems:
		return warn("the policy has no system with mcp, so the gateway would refuse every request").
			then("Add one under systems, or leave out --gateway-listen.")
	case e.Settings() != nil:
		return warn("its address is not checked, since serve would refuse the settings").then("Fix those first.")
	}
	return ok("serve would offer it on %s", e.GatewayListen)
}

// connectors checks the tokens with which the platform reaches the gateway. state is nil before the first start.
func connectors(state *service.State, p *policy.Policy) (found []Finding) {
	var accounts []*service.Account
	if state != nil {
		accounts = identity.Sorted(state)
	}
	var working []string
	for _, a := range accounts {
		workflow, isConnector := a.AsToken(service.Connector, time.Now())
		if err := p.CheckWorkflow(workflow); err != nil {
			found = append(found, warn("the token %s can get no grant: %v", a.User, err).
				then("Add the workflow to the policy, or put another token in the vault."))
		} else if isConnector {
			working = append(working, a.User)
		}
	}
	if len(working) == 0 {
		return append(found, warn("no connector token works, so no agent can use the gateway").
			then("Make one with holdpoint token add NAME --role connector, and put it in the sessions' vault."))
	}
	return append(found, ok("agents can use it with the token of %s", prose.Some(working)))
}

// gatewayed checks one system, whose tools list waits for.
func (e *examination) gatewayed(p *policy.Policy, s policy.System, list func() ([]mcpwire.Tool, error)) []Finding {
	if err := system.CheckCredential(s.Credential); err != nil {
		return []Finding{fail("the system %s has no credential: %v", s.Name, err).
			then("Put it in " + s.Credential.Env + ", or name its file in " + s.Credential.Env + "_FILE.")}
	}
	tools, err := list()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return []Finding{fail("the system %s did not list its tools within %s", s.Name, e.Limit).
			then("See whether it is up, or raise --timeout.")}
	case err != nil:
		return []Finding{fail("the system %s did not list its tools: %v", s.Name, err).
			then("Check its mcp URL in the policy, and its credential.")}
	case len(tools) == 0:
		return []Finding{warn("the system %s answers, and lists no tools", s.Name).then("Check what its credential may do there.")}
	}
	found := []Finding{ok("the system %s answers, and lists %s", s.Name, prose.Count(len(tools), "tool"))}
	if names := inspect.Unclassified(p, s.Name, tools); len(names) > 0 {
		found = append(found, warn("no rule classifies these tools of %s: %q", s.Name, prose.Some(names)).
			then("Give each a rule. Until then its calls get the unmatched review."))
	}
	return found
}
