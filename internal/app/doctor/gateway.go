package doctor

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// gateway checks the gateway and its tokens, under the policy that would be in force after a start.
func (e *examination) gateway(context.Context) []Finding {
	c, p, skipped := e.afterStart()
	if skipped != nil {
		return skipped
	}
	found := []Finding{e.gatewayListener(p)}
	if len(p.Gatewayed()) == 0 {
		return found
	}
	if e.Observe {
		found = append(found, warn("under --observe, it refuses every call that needs a grant").
			then("Point agents at the gateway only once Holdpoint is live."))
	}
	return append(found, connectors(c.Service, p)...)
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
