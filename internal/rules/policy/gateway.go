package policy

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// AllowsOutright reports whether the policy allows a call whichever session it is of, and with no
// lookup. Of its input, only secrets can matter.
func (p *Policy) AllowsOutright(t agentconfig.Tool, input []byte) (allowed bool) {
	c := p.parseCall(Call{Tool: t, Input: input})
	for _, r := range p.rulesAbout(t) {
		switch {
		case r.secrets && c.secrets().answer == no:
			continue
		case r.then != verdict.Allow, r.record != nil && r.record.lookup != nil:
			return false
		}
		allowed = allowed || p.alwaysMatches(r, "")
	}
	return allowed && len(c.doubts) == 0
}

// Reserves reports whether a reserved rule denies every call of a tool, in one workflow or, if that is empty, in all.
func (p *Policy) Reserves(t agentconfig.Tool, workflow string) bool {
	return slices.ContainsFunc(p.rulesAbout(t), func(r *rule) bool { return r.tier == verdict.Reserved && p.alwaysMatches(r, workflow) })
}

// alwaysMatches reports whether r matches every call of its tools, in one workflow or, if that is empty, in all.
func (p *Policy) alwaysMatches(r *rule, in string) bool {
	missesOne := slices.ContainsFunc(p.workflows, func(w workflow) bool { return !slices.Contains(r.workflows, w.name) })
	applies := r.workflows == nil || !missesOne || slices.Contains(r.workflows, in)
	return applies && r.when == nil && r.matcher == nil && !r.secrets
}

// Misroute is an agent's MCP server that does not lead to a system through the gateway, under the system's own name.
type Misroute struct {
	System  string
	Why     string // a clause about the server, such as "reaches the system qms directly"
	Fix     string
	Certain bool // otherwise its URL merely does not look like the gateway's
}

// Misroute holds one of an agent's MCP servers against the systems that are behind the gateway. It
// returns nil if nothing is wrong.
func (p *Policy) Misroute(server agentconfig.Server) *Misroute {
	leadsTo := endpoint(server.Address())
	for _, s := range p.Gatewayed() {
		route := "/mcp/" + s.Name
		right := cmp.Or(p.gateway, "https://GATEWAY") + route
		viaGateway := strings.HasSuffix(leadsTo, route) && (p.gateway == "" || leadsTo == endpoint(right))
		m := &Misroute{System: s.Name, Fix: fmt.Sprintf("Name the server %s, and set its url to %s.", s.Name, right), Certain: true}
		switch {
		case leadsTo == endpoint(s.MCP):
			m.Why = "reaches the system " + s.Name + " directly, and not through the gateway"
		case viaGateway && server.Name != s.Name:
			m.Why = "reaches the system " + s.Name + " under another name, so the gateway finds none of its calls"
		case !viaGateway && server.Name == s.Name:
			m.Why, m.Certain = "has the name of a system behind the gateway, and leads somewhere else", p.gateway != ""
		default:
			continue
		}
		return m
	}
	return nil
}

// endpoint is a URL without what makes no difference to where it leads.
func endpoint(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	host, port := strings.ToLower(strings.TrimSuffix(u.Hostname(), ".")), u.Port()
	if host == "127.0.0.1" || host == "::1" {
		host = "localhost"
	}
	if port == "443" || port == "80" {
		port = ""
	}
	return host + ":" + port + strings.TrimRight(u.Path, "/")
}
