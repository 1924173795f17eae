package policy

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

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
		switch {
		case leadsTo == endpoint(s.MCP):
			return p.misroute(s, "reaches the system "+s.Name+" directly, and not through the gateway", true)
		case p.isRouteTo(s, leadsTo) && server.Name != s.Name:
			return p.misroute(s, "reaches the system "+s.Name+" under another name, so the gateway finds none of its calls", true)
		}
	}
	if namesake := p.systems[server.Name]; namesake.MCP != "" && !p.isRouteTo(namesake, leadsTo) {
		return p.misroute(namesake, "has the name of a system behind the gateway, and leads somewhere else", p.gateway != "")
	}
	return nil
}

func (p *Policy) misroute(s System, why string, certain bool) *Misroute {
	right := cmp.Or(p.gateway, "https://GATEWAY") + s.route()
	return &Misroute{s.Name, why, fmt.Sprintf("Name the server %s, and set its url to %s.", s.Name, right), certain}
}

// route is the system's path at the gateway.
func (s System) route() string { return "/mcp/" + s.Name }

// isRouteTo reports whether an endpoint is the gateway's for s. If the policy does not say where the gateway is, the path decides.
func (p *Policy) isRouteTo(s System, leadsTo string) bool {
	if p.gateway == "" {
		return strings.HasSuffix(leadsTo, s.route())
	}
	return leadsTo == endpoint(p.gateway+s.route())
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
	return host + ":" + port + path.Clean("/"+u.Path)
}

// gateway reads the gateway's URL, once the systems are known.
func (l *loader) gateway(n node) {
	p := l.policy
	p.gateway = strings.TrimRight(l.address(n), "/")
	if p.gateway == "" {
		return
	}
	const onlyTheBase = "give the gateway's URL with no query, and without the /mcp/NAME that agents add to it"
	if strings.Contains(p.gateway, "?") || strings.HasSuffix(endpoint(p.gateway), "/mcp") {
		l.Failf(n, onlyTheBase)
	}
	for _, s := range p.Gatewayed() {
		if strings.HasSuffix(p.gateway, s.route()) {
			l.Failf(n, onlyTheBase)
		}
		if p.isRouteTo(s, endpoint(s.MCP)) {
			l.Failf(n, "the mcp URL of the system %s leads to this gateway; give the system's own URL there", s.Name)
		}
	}
}
