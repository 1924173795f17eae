package identity

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/loopback"
)

// ProviderConfig names an OpenID Connect identity provider, and says what its groups stand for.
type ProviderConfig struct {
	Issuer       string // empty if there is no provider
	ClientID     string
	ClientSecret string   // empty for a public client
	Groups       []string // each GROUP=ROLE or GROUP=ROLE:WORKFLOW
	GroupsClaim  string   // a name or a path; empty means "groups"
	MailDomains  []string // where mail goes even to an address that is not verified

	// A signing login must show one of each of these, where an empty list keeps what the log has.
	ACR, AMR []string

	// RequesterAudiences are the other clients whose ID tokens can say who asked for a session.
	RequesterAudiences []string
}

// Provider signs people in, and authenticates their signatures, at an identity provider. It does
// not contact the provider until someone needs it.
type Provider struct {
	config   ProviderConfig
	people   *Service
	callback string
	grants   map[string][]service.RoleGrant // by group
	client   *http.Client
	remote   atomic.Pointer[remote]

	noGroupsScope atomic.Bool // the provider refuses that scope, and has given groups without it
}

// Provider checks config. callback is the URL to which the provider sends people back.
func (s *Service) Provider(config ProviderConfig, callback string) (*Provider, error) {
	switch {
	case !validIssuer(config.Issuer):
		return nil, errors.New("--oidc-issuer must be an https URL")
	case config.ClientID == "":
		return nil, errors.New("--oidc-issuer needs --oidc-client-id")
	case len(config.Groups) == 0:
		return nil, errors.New("--oidc-issuer needs at least one --oidc-group, or nobody could sign in")
	}
	for _, domain := range config.MailDomains {
		if !validEmail("someone@" + domain) {
			return nil, fmt.Errorf("--oidc-mail-domain %q is not a domain such as example.com", domain)
		}
	}
	p := &Provider{
		config: config, people: s, callback: callback,
		grants: map[string][]service.RoleGrant{}, client: &http.Client{Timeout: 10 * time.Second},
	}
	for _, mapping := range config.Groups {
		i := strings.LastIndex(mapping, "=") // a directory's group names have their own
		if i < 1 {
			return nil, fmt.Errorf("--oidc-group %q is not GROUP=ROLE or GROUP=ROLE:WORKFLOW", mapping)
		}
		role, workflow, scoped := strings.Cut(mapping[i+1:], ":")
		g := service.RoleGrant{Role: role, Workflow: workflow}
		if scoped && workflow == "" {
			return nil, fmt.Errorf("--oidc-group %q names no workflow after its colon", mapping)
		}
		if err := checkGrant(g, false); err != nil {
			return nil, fmt.Errorf("--oidc-group %q: %w", mapping, err)
		}
		p.grants[mapping[:i]] = append(p.grants[mapping[:i]], g)
	}
	return p, nil
}

func validIssuer(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil {
		return false
	}
	return u.Scheme == "https" || (u.Scheme == "http" && loopback.Is(u.Hostname()))
}

// ErrProvider is wrapped by the errors that belong in the server's log.
const ErrProvider Refusal = "the identity provider could not be reached, or its answer was not valid"
