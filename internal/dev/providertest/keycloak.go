package providertest

import (
	"maps"
	"net/url"
	"time"
)

// Keycloak is a confidential client in a realm. The zero value is a new one, whose roles are only in the access token.
// It follows the Server Administration Guide, "Client scopes".
type Keycloak struct {
	GroupsScope bool // the realm has a scope of that name, which is another client's
	GroupMapper bool // the client has a Group Membership mapper, with full paths
}

func (k Keycloak) describe(_ string, discovery object) string {
	scopes := []string{"openid", "basic", "acr", "profile", "email", "roles", "web-origins", "microprofile-jwt", "offline_access"}
	if k.GroupsScope {
		scopes = append(scopes, "groups")
	}
	discovery["scopes_supported"], discovery["acr_values_supported"] = scopes, []string{"0", "1"}
	discovery["code_challenge_methods_supported"] = []string{"plain", "S256"}
	return "/realms/company"
}

func (Keycloak) refuses(request url.Values) (code, description string) {
	if (login{request: request}).asked("groups") {
		return "invalid_scope", "Invalid scopes: " + request.Get("scope")
	}
	return "", ""
}

func (Keycloak) prompts(request url.Values, _ time.Duration) bool {
	return request.Get("prompt") == "login"
}

func (k Keycloak) claims(l login) said {
	userinfo := object{"name": l.Name, "preferred_username": l.Login, "email": l.Email, "email_verified": l.Verified}
	if k.GroupMapper && len(l.Groups) > 0 {
		var paths []string
		for _, group := range l.Groups {
			paths = append(paths, "/"+group)
		}
		userinfo["groups"] = paths
	}
	id := object{"typ": "ID", "azp": ClientID, "acr": "1", "auth_time": l.authTime.Unix()}
	access := object{
		"typ": "Bearer", "azp": ClientID, "aud": "account",
		"realm_access":    object{"roles": append([]string{"default-roles-company", "offline_access"}, l.Roles...)},
		"resource_access": object{"account": object{"roles": []string{"manage-account", "view-profile"}}},
	}
	if len(l.Roles) > 0 { // the directory has each as a role of the realm and of the client
		access["resource_access"] = object{ClientID: object{"roles": l.Roles}}
	}
	maps.Copy(id, userinfo)
	maps.Copy(access, userinfo)
	return said{id, access, userinfo}
}
