package policy

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/loopback"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// System is a system of record, and the ways to reach it. It is not to be changed.
type System struct {
	Name       string
	MCP        string        // the URL to which the gateway forwards; empty if the system is not behind it
	Timeout    time.Duration // for which the gateway lets the system be silent
	Credential Credential
	Lookup     *Lookup // nil for none
}

// Credential says where Holdpoint finds its credential for a system. The zero value is none.
type Credential struct {
	Env string // the variable with a bearer token or, if there is a TokenURL, with an OAuth client's secret

	TokenURL, ClientID, Scope, Resource string
}

const (
	// defaultTimeout lets the agent hear of a silent system, since MCP clients give up after about a minute.
	defaultTimeout = 50 * time.Second
	// MaxTimeout also bounds a whole call, however much progress its system reports.
	MaxTimeout = 9 * time.Minute
)

var (
	// credentialEnv confines a policy to the variables that the host has set aside for systems.
	credentialEnv = regexp.MustCompile(`^HOLDPOINT_(SYSTEM|LOOKUP)_[A-Z0-9_]+$`)
	// routeName is a name that can stand in the gateway's path as it is.
	routeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
)

// System returns the named system. It is the zero System if the policy has none of that name.
func (p *Policy) System(name string) System { return p.systems[name] }

// Systems lists the systems by name.
func (p *Policy) Systems() []System {
	return slices.SortedFunc(maps.Values(p.systems), func(a, b System) int { return cmp.Compare(a.Name, b.Name) })
}

// Gatewayed lists, by name, the systems that are behind the gateway.
func (p *Policy) Gatewayed() []System {
	return slices.DeleteFunc(p.Systems(), func(s System) bool { return s.MCP == "" })
}

func (l *loader) systems(n node) map[string]System {
	systems, names := map[string]System{}, map[string]int{}
	for _, item := range l.List(n) {
		f := l.Fields(item, []string{"name"}, "mcp", "timeout", "lookup", "version", "values", "token_env", "oauth")
		s := System{Name: l.name(f["name"], names), MCP: l.address(f["mcp"])}
		s.Timeout = cmp.Or(l.duration(f["timeout"]), defaultTimeout)
		s.Credential = l.credential(f)
		s.Lookup = l.lookup(item, f, s.MCP)
		l.checkSystem(s, f)
		systems[s.Name] = s
	}
	return systems
}

func (l *loader) checkSystem(s System, f map[string]node) {
	switch {
	case s.MCP != "" && !routeName.MatchString(s.Name):
		l.Failf(f["name"], "a system with mcp needs a name of up to 64 letters, digits, dots, dashes and underscores")
	case s.MCP == "" && f["timeout"].Present():
		l.Failf(f["timeout"], "timeout has no effect on a system with no mcp")
	case s.Timeout > MaxTimeout:
		l.Failf(f["timeout"], "timeout can be %.0fm at most", MaxTimeout.Minutes())
	}
	for _, key := range []string{"token_env", "oauth"} {
		if f[key].Present() && s.MCP == "" && s.Lookup == nil {
			l.Failf(f[key], "%s has no effect on a system with no lookup or mcp", key)
		}
	}
}

func (l *loader) credential(f map[string]node) Credential {
	if !f["oauth"].Present() {
		return Credential{Env: l.variable(f["token_env"])}
	}
	if f["token_env"].Present() {
		l.Failf(f["token_env"], "a system has one credential, so give token_env or oauth")
	}
	oauth := l.Fields(f["oauth"], []string{"token_url", "client_id", "secret_env"}, "scope", "resource")
	return Credential{
		Env: l.variable(oauth["secret_env"]), TokenURL: l.address(oauth["token_url"]),
		ClientID: l.Text(oauth["client_id"]), Scope: l.Text(oauth["scope"]), Resource: l.Text(oauth["resource"]),
	}
}

// variable reads the name of the variable that holds a credential.
func (l *loader) variable(n node) string {
	name := l.Text(n)
	if n.Present() && !credentialEnv.MatchString(name) {
		l.Failf(n, "%s must name an environment variable that starts with HOLDPOINT_SYSTEM_ or HOLDPOINT_LOOKUP_, "+
			"and never holds the secret itself", n.Key)
	}
	return name
}

// address reads a URL that a credential is sent to.
func (l *loader) address(n node) string {
	address := l.Text(n)
	if err := checkAddress(address); n.Present() && err != nil {
		l.Failf(n, "the %s URL cannot be used: %v", n.Key, err)
	}
	return address
}

func checkAddress(address string) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || readAddress(address).doubt != nil || strings.ContainsAny(address, "#{}"):
		return errors.New("write a plain URL that begins with https://, with no user name or fragment")
	case secret.Find(address) != "":
		return errors.New("it holds a secret, and the policy is kept in the log; use token_env")
	case u.Scheme != "https" && !loopback.Is(u.Hostname()):
		return errors.New("it must be https, unless it is on loopback")
	}
	return nil
}
