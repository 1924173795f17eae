package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

// systems checks each system's credential, and asks those behind the gateway for their tools.
func (e *examination) systems(ctx context.Context) (found []Finding) {
	_, p, skipped := e.afterStart()
	if skipped != nil {
		return skipped
	}
	lists := map[string]func() ([]mcpwire.Tool, error){}
	for _, s := range p.Gatewayed() {
		lists[s.Name] = start(ctx, func() ([]mcpwire.Tool, error) { return system.Tools(context.WithoutCancel(ctx), s) })
	}
	for _, s := range p.Systems() {
		if err := system.CheckCredential(s.Credential); err != nil {
			found = append(found, fail("%s has no credential: %v", s.Name, err).
				then("Put it in "+s.Credential.Env+", or name its file in "+s.Credential.Env+"_FILE."))
		} else if s.MCP != "" {
			found = append(found, e.listed(p, s, lists[s.Name])...)
		}
	}
	return found
}

// listed checks the tools of one system, which list waits for.
func (e *examination) listed(p *policy.Policy, s policy.System, list func() ([]mcpwire.Tool, error)) []Finding {
	tools, err := list()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return []Finding{fail("%s did not list its tools within %s", s.Name, e.Limit).then("See whether it is up, or raise --timeout.")}
	case err != nil:
		return []Finding{fail("%s did not list its tools: %s", s.Name, visible.Line(err.Error())).
			then("Check its mcp URL in the policy, and its credential.")}
	case len(tools) == 0:
		return []Finding{warn("%s answers, and lists no tools", s.Name).then("Check what its credential may do there.")}
	}
	found := []Finding{ok("%s answers, and lists %s", s.Name, prose.Count(len(tools), "tool"))}
	isLookups := func(t mcpwire.Tool) bool { return t.Name == s.Lookup.Tool() }
	if s.Lookup.Tool() != "" && !slices.ContainsFunc(tools, isLookups) {
		found = append(found, fail("%s does not list %q, which its lookup calls", s.Name, s.Lookup.Tool()).
			then("Correct the lookup's tool in the policy."))
	}
	if names := inspect.Unclassified(p, s.Name, tools); len(names) > 0 {
		found = append(found, warn("no rule classifies these tools of %s: %s", s.Name, visible.Line(prose.Some(names))).
			then("Give each a rule. Until then its calls need the unmatched review."))
	}
	return found
}
