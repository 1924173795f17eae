package providertest

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Entra is an app registration in Microsoft Entra ID, on the v2.0 endpoint. The zero value is a new one.
// It follows learn.microsoft.com/entra/identity-platform: id-token-claims-reference, optional-claims-reference and userinfo.
type Entra struct {
	Groups    bool     // the groups claim is added
	Optional  []string // of the claims auth_time and xms_edov
	NoConsent bool     // to User.Read
	Lenient   bool     // it does not prompt twice within five minutes
}

const (
	tenant       = "00000000-0000-0000-0000-00000000000a"
	overageLimit = 200
)

func (Entra) describe(origin string, discovery object) string {
	discovery["scopes_supported"] = []string{"openid", "profile", "email", "offline_access"}
	discovery["msgraph_host"] = origin[len("http://"):]
	return "/" + tenant + "/v2.0"
}

func (Entra) refuses(request url.Values) (code, description string) {
	if (login{request: request}).asked("groups") {
		return "invalid_client", "AADSTS650053: The application asked for scope 'groups' that doesn't exist on the resource."
	}
	return "", ""
}

func (e Entra) prompts(request url.Values, since time.Duration) bool {
	return request.Get("prompt") == "login" && (!e.Lenient || since > 5*time.Minute)
}

func (e Entra) claims(l login) said {
	id := object{"ver": "2.0", "tid": tenant, "oid": "object-of-" + l.Subject, "name": l.Name, "preferred_username": l.Login}
	if l.Email != "" {
		id["email"] = l.Email
	}
	if len(l.Roles) > 0 {
		id["roles"] = l.Roles
	}
	switch {
	case e.Groups && len(l.Groups) > overageLimit:
		id["_claim_names"] = object{"groups": "src1"}
		id["_claim_sources"] = object{"src1": object{"endpoint": "/retired/users/" + l.Subject + "/getMemberObjects"}}
	case e.Groups && len(l.Groups) > 0:
		id["groups"] = l.Groups
	}
	if slices.Contains(e.Optional, "auth_time") {
		id["auth_time"] = l.authTime.Unix()
	}
	if slices.Contains(e.Optional, "xms_edov") && l.Email != "" {
		id["xms_edov"] = l.Verified
	}
	return said{id: id, userinfo: object{"name": l.Name, "email": l.Email}}
}

// memberships is Microsoft Graph's list of the caller's groups, in pages. See learn.microsoft.com/graph/api/user-list-transitivememberof.
func (p *Provider) memberships(w http.ResponseWriter, r *http.Request) {
	l, ok := p.bearer(w, r)
	if !ok {
		return
	}
	if entra, _ := p.product.(Entra); entra.NoConsent {
		answer(w, http.StatusForbidden, object{"error": object{
			"code": "Authorization_RequestDenied", "message": "Insufficient privileges to complete the operation.",
		}})
		return
	}
	const pageSize = 100
	from, _ := strconv.Atoi(r.FormValue("$skiptoken"))
	groups, page := []object{}, object{}
	for _, id := range l.Groups[from:min(from+pageSize, len(l.Groups))] {
		groups = append(groups, object{"@odata.type": "#microsoft.graph.group", "id": id})
	}
	page["value"] = groups
	if from+pageSize < len(l.Groups) {
		page["@odata.nextLink"] = p.origin + r.URL.Path + "?$skiptoken=" + strconv.Itoa(from+pageSize)
	}
	answer(w, http.StatusOK, page)
}
