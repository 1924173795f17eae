package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

const googleIssuer = "https://accounts.google.com"

// provider checks what the identity provider publishes, and what recent logins there showed.
func (e *examination) provider(ctx context.Context) []Finding {
	if e.Provider.Issuer == "" {
		return nil
	}
	p, err := new(identity.Service).Provider(e.Provider, "http://localhost/") // no login is made, so no callback matters
	if err != nil {
		return unchecked("--oidc flags")
	}
	d, refusal, err := p.Probe(ctx)
	if err != nil {
		return []Finding{undiscovered(ctx, err)}
	}
	found := []Finding{ok("the provider answers as this issuer")}
	if refusal != "" {
		found = append(found, fail("it refuses the client: %s", refusal).then("Check --oidc-client-id and HOLDPOINT_OIDC_CLIENT_SECRET."))
	}
	found = append(found, judgeDiscovery(e.Provider, d, p.MapsObjectIDs())...)
	if _, err := e.condition(); err != nil {
		return append(found, unchecked("database")...)
	}
	return append(found, judgeLogins(e.Provider, e.logins)...)
}

func undiscovered(ctx context.Context, err error) Finding {
	const check = "Check --oidc-issuer, and that this host can reach it."
	other, mismatch := errors.AsType[*oidc.IssuerMismatchError](err)
	_, unreached := errors.AsType[*url.Error](err)
	switch {
	case mismatch && strings.Contains(other.Discovered, "{tenantid}"):
		return fail("that issuer stands for every tenant of Entra ID").then("Put your tenant's id in --oidc-issuer.")
	case mismatch:
		return fail("the provider calls itself %s", visible.Line(fmt.Sprintf("%.200q", other.Discovered))).
			then("Give --oidc-issuer exactly that, with or without a last slash.")
	case unreached:
		return fail("the provider gave no answer: %s", notify.Unreached(ctx, err)).then(check)
	}
	return fail("there is no OpenID configuration under that issuer").then(check)
}

func judgeDiscovery(config identity.ProviderConfig, d identity.Discovery, mapsObjectIDs bool) (found []Finding) {
	lacks := func(offered []string, wanted ...string) bool {
		return len(offered) > 0 && !slices.ContainsFunc(wanted, func(w string) bool { return slices.Contains(offered, w) })
	}
	if lacks(d.ResponseTypes, "code") {
		found = append(found, fail("it does not offer the authorization code flow").then("Switch that on at the provider."))
	}
	if lacks(d.Challenges, "S256") {
		found = append(found, warn("it does not offer PKCE with S256, which every login uses").then("Switch that on at the provider."))
	}
	if demands(config.ACR) && lacks(d.ACR, config.ACR...) {
		found = append(found, warn("it lists no value of --oidc-acr, so no login may sign; it lists %s", visible.Line(prose.Some(d.ACR))).
			then("Give --oidc-acr one of those, or set that level up at the provider."))
	}
	readsGroups := config.GroupsClaimName() == "groups"
	if d.IsEntra() && readsGroups && !mapsObjectIDs {
		found = append(found, warn("Entra ID lists groups by their object ids, in lower case, and --oidc-group has something else").
			then("Map the object ids, or map app roles with --oidc-groups-claim roles."))
	}
	if config.Issuer != googleIssuer {
		return found
	}
	if readsGroups {
		found = append(found, fail("Google sends no groups, so nobody can sign in").then("Map addresses, with --oidc-groups-claim email."))
	}
	return append(found, warn("Google cannot be asked for a new login, so its users sign only with passkeys").
		then("To add those, "+sendPasskeyLinks))
}

func demands(values []string) bool { return len(values) > 0 && !slices.Contains(values, "any") }

const sendPasskeyLinks = "give each signer a link from holdpoint user passkey-link."

// judgeLogins has a finding for each kind of trouble, with the details of its latest case.
func judgeLogins(config identity.ProviderConfig, troubles []identity.LoginTrouble) (found []Finding) {
	cases := map[identity.LoginFault]int{}
	for _, t := range troubles {
		cases[t.Fault]++
	}
	for _, t := range troubles {
		if n := cases[t.Fault]; n > 0 {
			what, next := explainLogin(config, t)
			found = append(found, warn("in %s, last at %s: %s", prose.Count(n, "recent login"), prose.UTC(t.Time), what).then(next))
			delete(cases, t.Fault)
		}
	}
	return found
}

func explainLogin(config identity.ProviderConfig, t identity.LoginTrouble) (what, next string) {
	switch t.Fault {
	case identity.GroupsUnread:
		return "the groups could not be read: " + t.Detail,
			"Let this host reach the provider's userinfo or, at Entra ID, consent to User.Read."
	case identity.GroupsAbsent:
		what = fmt.Sprintf("there was no claim %q", config.GroupsClaimName())
		if t.Detail != "" {
			return what + ", but there was " + t.Detail, "If that has the roles, name it with --oidc-groups-claim."
		}
		return what, "Have the provider send that claim, unless these people are in no group."
	case identity.GroupsUnmapped:
		return "no group gave a role, of [" + t.Detail + "]", "Add one with --oidc-group, unless these people should have no access."
	case identity.NoAuthTime:
		return "there was no auth_time, without which a login cannot sign",
			"At Entra ID, add it as an optional claim. Or else " + sendPasskeyLinks
	case identity.NotFresh:
		return "the provider did not ask a signer to log in again", "Have it honour prompt=login. Or else " + sendPasskeyLinks
	case identity.ClockAhead:
		return "the provider's clock was ahead of this host's", "Synchronise both clocks."
	case identity.WrongKind:
		return "a signer's login lacked the acr or amr that a signature needs",
			"Have the provider demand it and send the claim, or change --oidc-acr and --oidc-amr."
	}
	return t.Detail, "The server's log has the provider's own words."
}
