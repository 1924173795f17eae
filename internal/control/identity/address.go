package identity

import (
	"fmt"
	"slices"
	"strings"
)

// standing is what a provider says of an e-mail address.
type standing int

const (
	unstated standing = iota
	unverified
	verified
)

// emailStanding reads the standard claim, or the optional one that Entra ID has in its place.
func (c claims) emailStanding() standing {
	for _, name := range []string{"email_verified", "xms_edov"} {
		switch {
		case slices.Contains([]string{"true", "1"}, fmt.Sprint(c[name])):
			return verified
		case c[name] != nil:
			return unverified
		}
	}
	return unstated
}

// readAddress takes who's address from c. One that is not verified is only for their own notices.
// It must be in one of the mail domains or, if there are none, one that the provider does not call unverified.
func (p *Provider) readAddress(who *person, c claims) {
	email, said := c.text("email"), c.emailStanding()
	if !validEmail(email) {
		return
	}
	domain := email[strings.LastIndex(email, "@")+1:]
	inDomain := slices.ContainsFunc(p.config.MailDomains, func(ours string) bool { return strings.EqualFold(ours, domain) })
	who.email, who.unverifiedEmail = "", ""
	switch {
	case said == verified:
		who.email = email
	case inDomain, said == unstated && len(p.config.MailDomains) == 0:
		who.unverifiedEmail = email
	}
}
