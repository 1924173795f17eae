package identity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// GroupsClaimName is GroupsClaim, or its default.
func (c ProviderConfig) GroupsClaimName() string { return cmp.Or(c.GroupsClaim, "groups") }

// errNoClaim is how most providers say that a person is in no group.
var errNoClaim = errors.New("there is no such claim")

// groups reads the person's groups wherever the provider keeps them: in the ID token, at Microsoft
// Graph, at userinfo (Okta), or in the access token (Keycloak). It returns errNoClaim only if every
// place could be read.
func (p *Provider) groups(ctx context.Context, r *redeemed) ([]string, error) {
	name := p.config.GroupsClaimName()
	if groups, err := r.claims.groups(name); !errors.Is(err, errNoClaim) {
		return groups, err
	}
	leftOut := p.leftOut(r.claims)
	if leftOut && r.IsEntra() {
		return p.graphGroups(ctx, r)
	}
	info, infoErr := r.userinfo()
	if groups, err := info.groups(name); !errors.Is(err, errNoClaim) {
		return groups, err
	}
	groups, err := r.accessClaims(ctx).groups(name)
	switch {
	case !errors.Is(err, errNoClaim):
		return groups, err
	case infoErr != nil:
		return nil, fmt.Errorf("its userinfo endpoint failed: %w", infoErr)
	case leftOut:
		return nil, errors.New("it left them out of the ID token, as too many")
	}
	return nil, errNoClaim
}

// leftOut reports whether an ID token says that the person has groups which it does not list.
func (p *Provider) leftOut(c claims) bool {
	name := p.config.GroupsClaimName()
	elsewhere, _ := c["_claim_names"].(map[string]any)
	overage := elsewhere["groups"] != nil || c["hasgroups"] == true
	mapsGroups := name == "groups" || p.MapsObjectIDs() // Entra ID can put groups under roles
	return elsewhere[name] != nil || (overage && mapsGroups)
}

func (c claims) groups(name string) ([]string, error) {
	if name == "email" && c.text(name) != "" && c.emailStanding() != verified {
		return nil, errors.New("an address that it has not verified gives no role")
	}
	switch claim := c.find(name).(type) {
	case nil:
		return nil, errNoClaim
	case string:
		return texts(claim), nil
	case []any:
		if groups := texts(claim); len(groups) == len(claim) {
			return groups, nil
		}
	}
	return nil, fmt.Errorf("the claim %q is not a list of names", name)
}

// find returns the claim at a path such as realm_access.roles, or nil. A part of the path may have dots of its own.
func (c claims) find(path string) any {
	if whole := c[path]; whole != nil {
		return whole
	}
	for i, r := range path {
		inner, isObject := c[path[:i]].(map[string]any)
		if r != '.' || !isObject {
			continue
		}
		if found := claims(inner).find(path[i+1:]); found != nil {
			return found
		}
	}
	return nil
}

// texts reads a claim that is a string or a list of them.
func texts(claim any) (all []string) {
	list, ok := claim.([]any)
	if !ok {
		list = []any{claim}
	}
	for _, item := range list {
		if s, ok := item.(string); ok {
			all = append(all, s)
		}
	}
	return all
}

// otherGroupClaims lists the claims of a login that would do for --oidc-groups-claim.
func (r *redeemed) otherGroupClaims(ctx context.Context) []string {
	access := r.accessClaims(ctx)
	usual := []string{"groups", "roles", "realm_access.roles", "resource_access." + r.oauth.ClientID + ".roles"}
	return slices.DeleteFunc(usual, func(name string) bool { return r.claims.find(name) == nil && access.find(name) == nil })
}

// grantsOf maps groups to grants. A role that cannot approve replaces all that can.
func (p *Provider) grantsOf(groups []string) (all []service.RoleGrant) {
	for _, group := range slices.Sorted(slices.Values(groups)) {
		for _, g := range p.grants[group] {
			if !slices.Contains(all, g) {
				all = append(all, g)
			}
		}
	}
	for _, only := range []string{service.Auditor, service.Admin} {
		kept := slices.DeleteFunc(slices.Clone(all), func(g service.RoleGrant) bool { return g.Role != only })
		if len(kept) > 0 {
			return kept
		}
	}
	return all
}
