package identity

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
)

// finish reads the provider's answer to a login. If it returns no error, who's groups are known, though there may be none.
func (p *Provider) finish(ctx context.Context, l *Login, answer url.Values) (person, error) {
	switch {
	case answer.Has("error") || answer.Get("code") == "":
		return person{}, p.turnedDown(ctx, l, answer)
	case p.people.store.Now().Sub(l.Began) > loginLife:
		return person{}, Refusal("the login at the identity provider took too long")
	}
	r, err := p.redeem(ctx, l, answer.Get("code"))
	if err != nil {
		noted := p.note(ctx, answerStage, "", LoginTrouble{Fault: LoginFailed, Detail: err.Error()})
		return person{}, cmp.Or(noted, err)
	}
	who := p.person(r.id, r.claims)
	var trouble LoginTrouble
	if r.IsEntra() && who.AuthTime.IsZero() { // an optional claim there, so the first signer need not be the one to find out
		trouble.Fault = NoAuthTime
	}
	if err := p.note(ctx, answerStage, "", trouble); err != nil {
		return person{}, err
	}
	if r.claims.emailStanding() == unstated {
		info, _ := r.userinfo() // mail is no reason to refuse a login
		p.readAddress(&who, info)
		who.aliases = append(who.aliases, info.text("email"))
	}
	err = p.readGrants(ctx, l, r, &who)
	return who, err
}

var errorCode = regexp.MustCompile(`^[a-z_]{1,40}$`)

// turnedDown is the refusal for an answer that has no code. That came through a browser, perhaps a
// stranger's, so only a plain error code is kept.
func (p *Provider) turnedDown(ctx context.Context, l *Login, answer url.Values) error {
	const words = "the login at the identity provider was cancelled or turned down"
	code := answer.Get("error")
	if code == "" {
		return Refusal(words)
	}
	if errorCode.MatchString(code) && code != "access_denied" { // which is about one person, or is their own choice
		if err := p.note(ctx, answerStage, "", LoginTrouble{Fault: LoginFailed, Detail: words + ": " + code}); err != nil {
			return err
		}
	}
	return providerFault("%s: %s", words, p.quote(code+": "+answer.Get("error_description"), answer.Get("code"), l.Verifier))
}

// readGrants gives who the grants for their groups. If those cannot be read, it refuses the login and leaves the account as it is.
func (p *Provider) readGrants(ctx context.Context, l *Login, r *redeemed, who *person) error {
	groups, err := p.groups(ctx, r)
	who.grants = p.grantsOf(groups)
	if l.NoGroupsScope {
		p.noGroupsScope.Store(err == nil)
	}
	var trouble LoginTrouble
	var unread error
	switch {
	case errors.Is(err, errNoClaim):
		who.noAccess = refuse("none of your groups at the identity provider gives access here, since it sent no claim %q for you",
			p.config.GroupsClaimName())
		trouble = LoginTrouble{Fault: GroupsAbsent, Detail: strings.Join(r.otherGroupClaims(ctx), ", ")}
	case err != nil:
		trouble = LoginTrouble{Fault: GroupsUnread, Detail: p.quote(err.Error(), r.tokens.AccessToken)}
		unread = providerFault("your groups could not be read from the identity provider: %s", trouble.Detail)
		unread = cmp.Or(p.logRefusal(*who, unread), unread)
	case len(who.grants) == 0:
		who.noAccess = Refusal("none of your groups at the identity provider gives access here")
		trouble = LoginTrouble{Fault: GroupsUnmapped, Detail: p.quote(prose.Some(groups))}
	}
	return cmp.Or(p.note(ctx, groupsStage, who.Subject, trouble), unread)
}

// logRefusal logs a refusal under who's account, if they have one. It is no failed attempt of theirs.
func (p *Provider) logRefusal(who person, refusal error) error {
	return p.people.store.Update(func(tx *store.Tx) error {
		user := who.account(tx.Service()).User
		if tx.Service().Accounts[user] == nil {
			return nil
		}
		return editIn(tx, user, func(k *keyring) error {
			k.record(service.Access{Act: service.LoginRefused, Cause: refusal.Error()})
			return nil
		})
	})
}
