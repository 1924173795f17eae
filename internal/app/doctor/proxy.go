package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// proxy checks that the proxy and its tokens suit the policy that would be in force after a start.
func (e *examination) proxy(context.Context) []Finding {
	c, p, skipped := e.afterStart()
	if skipped != nil {
		return skipped
	}
	found := []Finding{e.proxyListener(p)}
	if c.Proxy.Sessions > 0 {
		found = append(found, e.proxyShare(c.Proxy))
	}
	if c.Service != nil {
		found = append(found, tokensWithoutWorkflow(c.Service, p)...)
	}
	return found
}

func (e *examination) proxyListener(p *policy.Policy) Finding {
	switch {
	case e.ProxyListen == "" && p.RequiresProxy():
		return warn("the policy requires the proxy, and these settings have no --proxy-listen").
			then("Give it, unless another replica has it. A session that starts another way is a bypass.")
	case e.ProxyListen == "":
		return ok("these settings have no --proxy-listen, and the policy does not require it")
	case e.Settings() != nil:
		return warn("its address is not checked, since serve would refuse the settings").then("Fix those first.")
	}
	return ok("serve would offer it on %s", e.ProxyListen)
}

func (e *examination) proxyShare(share store.ProxyShare) Finding {
	said := fmt.Sprintf("%d of %s (%d%%) came through it in the last %d days",
		share.Proxied, prose.Count(share.Sessions, "session"), share.Percent(), store.ShareDays)
	if e.ProxyListen == "" || share.Proxied == share.Sessions {
		return ok("%s", said)
	}
	return warn("%s", said).then("Move the other programs to the proxy, and revoke their API keys.")
}

func tokensWithoutWorkflow(state *service.State, p *policy.Policy) (found []Finding) {
	for _, a := range identity.Sorted(state) {
		workflow, _ := a.AsToken(service.Application, time.Now())
		if err := p.CheckWorkflow(workflow); err != nil {
			found = append(found, warn("the token %s can start no session: %v", a.User, err).
				then("Add the workflow to the policy, or give the application another token."))
		}
	}
	return found
}
