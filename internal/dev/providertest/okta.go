package providertest

import (
	"net/url"
	"time"
)

// Okta is an app at Okta's organisation server, with a filter for the groups claim. The code flow gets a thin
// ID token, and the rest is at userinfo. It follows developer.okta.com/docs/reference/api/oidc, "Scope-Dependent Claims".
type Okta struct {
	Unassigned bool // nobody is assigned to the app
}

func (Okta) describe(_ string, discovery object) string {
	discovery["scopes_supported"] = []string{"openid", "email", "profile", "address", "phone", "offline_access", "groups"}
	discovery["code_challenge_methods_supported"] = []string{"S256"}
	return ""
}

func (o Okta) refuses(url.Values) (code, description string) {
	if o.Unassigned {
		return "access_denied", "User is not assigned to the client application."
	}
	return "", ""
}

func (Okta) prompts(request url.Values, _ time.Duration) bool {
	return request.Get("prompt") == "login"
}

func (Okta) claims(l login) said {
	id := object{
		"ver": 1, "amr": []string{"pwd"}, "auth_time": l.authTime.Unix(), "name": l.Name, "preferred_username": l.Login, "email": l.Email,
	}
	userinfo := object{"name": l.Name, "preferred_username": l.Login, "email": l.Email, "email_verified": l.Verified}
	if l.asked("groups") && len(l.Groups) > 0 {
		userinfo["groups"] = l.Groups
	}
	return said{id: id, userinfo: userinfo}
}
