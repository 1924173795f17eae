package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

// inForce is what governs a store at one moment.
type inForce struct {
	state  *service.State
	policy *policy.Policy
}

func readInForce(ctx context.Context, s *store.Store) (inForce, error) {
	state, stateErr := s.Service(ctx)
	p, policyErr := policies.Present(ctx, s.Reader)
	return inForce{state, p}, errors.Join(stateErr, policyErr)
}

// logInForce says what is in force, which under change control is not what the file says, and warns
// of a change that a slip could be behind.
func (c *serveCommand) logInForce(ctx context.Context, n *node.Node, before inForce, log *slog.Logger) {
	now, err := readInForce(ctx, n.Store)
	if err != nil {
		log.Error("the store failed", "error", err)
		return
	}
	if now.policy.IsNone() {
		log.Warn("there is no policy, so every paused call waits for a person")
	} else {
		log.Info("the policy in force",
			"policy", now.policy.Summary(), "version", now.policy.Version(), "change_control", now.state.Controlled)
	}
	if narrowing := now.policy.NarrowingWarning(before.policy); narrowing != "" && !before.policy.IsNone() {
		log.Warn("the new policy governs fewer sessions", "warning", narrowing)
	}
	if ending := now.policy.ControlWarning(before.policy); ending != "" {
		log.Warn("the new policy has no change control", "warning", ending)
	}
	for _, shortage := range authority.Shortages(now.policy, now.state, n.Store.Now()) {
		log.Warn("the policy needs more people; add them with holdpoint user add or grant", "warning", shortage)
	}
	for _, typo := range authority.Typos(now.policy, now.state, n.Store.Now()) {
		log.Warn("a grant may be mistyped; mend it with holdpoint user grant and revoke", "warning", typo)
	}
	for _, missing := range authority.MissingStatements(now.policy, now.state) {
		log.Warn("writes are denied; state the criticality in the console, under Evidence", "warning", missing)
	}
	if now.policy.RequiresProxy() && c.ProxyListen == "" {
		log.Warn("the policy requires the proxy, which this process does not serve; give --proxy-listen, unless another replica has it")
	}
	c.warnOfSystems(now, log)
	if before.state.Observing && !now.state.Observing {
		log.Warn("the store was observing, and is now live")
	}
	if n.PolicyDiffers(now.state) {
		log.Warn("this replica's --policy is not the one in force, and a replica that joins others takes none back; SIGHUP loads its file")
	}
	if now.state.Proposal != nil {
		warnOfProposal(ctx, n.Store, now, log)
	}
}

// warnOfProposal says that a proposal waits, and what its signers should know.
func warnOfProposal(ctx context.Context, s *store.Store, now inForce, log *slog.Logger) {
	log.Warn("a changed policy is only proposed, and takes effect once two people sign it in the console",
		"version", now.state.Proposal.Version)
	proposed, err := policies.At(ctx, s.Reader, now.state.Proposal.Entry)
	if err != nil {
		log.Error("the proposed policy could not be read", "error", err)
		return
	}
	for _, warning := range append(proposed.ChangeWarnings(now.policy), authority.Shortages(proposed, now.state, s.Now())...) {
		log.Warn("check the proposed policy before it is signed", "warning", warning)
	}
}

// warnOfSystems says what would keep this process from reaching the policy's systems.
func (c *serveCommand) warnOfSystems(now inForce, log *slog.Logger) {
	for _, s := range now.policy.Systems() {
		if err := system.CheckCredential(s.Credential); err != nil {
			log.Warn("a system has no credential, so nothing is sent to it", "system", s.Name, "error", err)
		}
	}
	hasSystems, listens := len(now.policy.Gatewayed()) > 0, c.GatewayListen != ""
	switch {
	case hasSystems && !listens:
		log.Warn("the policy has a system with mcp, but no gateway runs here; give --gateway-listen, unless another replica has it")
	case listens && !hasSystems:
		log.Warn("the policy in force has no system with mcp, so the gateway refuses every request")
	case listens && now.state.Observing:
		log.Warn("while Holdpoint observes, the gateway refuses every call that needs a grant")
	}
}
