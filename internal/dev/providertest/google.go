package providertest

import (
	"net/url"
	"strings"
	"time"
)

// Google sends no groups, and cannot be asked for a new login. It follows developers.google.com/identity/openid-connect/reference.
type Google struct{}

func (Google) describe(_ string, discovery object) string {
	discovery["scopes_supported"] = []string{"openid", "email", "profile"}
	discovery["code_challenge_methods_supported"] = []string{"plain", "S256"}
	return ""
}

func (Google) refuses(url.Values) (code, description string) { return "", "" }
func (Google) prompts(url.Values, time.Duration) bool        { return false }

func (Google) claims(l login) said {
	_, domain, _ := strings.Cut(l.Email, "@")
	id := object{"azp": ClientID, "name": l.Name, "email": l.Email, "email_verified": l.Verified, "hd": domain}
	return said{id: id, userinfo: object{"name": l.Name, "email": l.Email, "email_verified": l.Verified, "hd": domain}}
}
