package simulator

import "slices"

type credential struct {
	resource
	vault *vault
	name  string
	auth  object // with its secrets
}

// An authKind names two members of a credential's auth.
type authKind struct {
	key    string // what the credential is for: fixed, and unique in its vault
	secret string
}

var authKinds = map[string]authKind{
	"static_bearer":        {"mcp_server_url", "token"},
	"mcp_oauth":            {"mcp_server_url", "access_token"},
	"environment_variable": {"secret_name", "secret_value"},
}

func kindOf(auth object) authKind { return authKinds[member[string](auth, "type")] }

// MCPToken returns the bearer token for the MCP server at exactly that URL, from the first of the vaults
// that holds one. Archived credentials and unknown vaults hold none.
func (sim *Simulator) MCPToken(serverURL string, vaultIDs ...string) (token string, found bool) {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	return sim.mcpToken(serverURL, vaultIDs)
}

func (sim *Simulator) mcpToken(serverURL string, vaultIDs []string) (token string, found bool) {
	for _, id := range vaultIDs {
		v := sim.vaults[id]
		if v == nil {
			continue
		}
		if c := v.liveCredential("mcp_server_url", serverURL); c != nil {
			return member[string](c.auth, kindOf(c.auth).secret), true
		}
	}
	return "", false
}

func (v *vault) liveCredential(key, value string) *credential {
	for _, c := range v.credentials {
		if c.archived.IsZero() && c.auth[key] == value {
			return c
		}
	}
	return nil
}

func (c *credential) json() []byte {
	return c.fields("vault_credential").text("vault_id", c.vault.id).textOrNull("display_name", c.name).
		value("auth", withoutSecrets(c.auth)).object()
}

// changeCredential applies the body of a create or an update, or else changes nothing.
func (sim *Simulator) changeCredential(c *credential, body []byte) error {
	changes, err := decodeObject(body)
	if err != nil {
		return err
	}
	changed := patched(object{"display_name": c.name, "auth": c.auth}, changes)
	auth := member[object](changed, "auth")
	if err := c.checkAuth(auth); err != nil {
		return err
	}
	if auth["type"] == "environment_variable" {
		auth = patched(object{"type": auth["type"], "injection_location": object{"header": true, "body": true}}, auth)
	}
	if err := c.change(changes, sim.now()); err != nil {
		return err
	}
	c.name, c.auth = member[string](changed, "display_name"), auth
	return nil
}

func (c *credential) checkAuth(auth object) error {
	kind, isNew := kindOf(auth), c.auth == nil
	key := member[string](auth, kind.key)
	switch {
	case kind == authKind{}:
		return invalid("auth: type must be static_bearer, mcp_oauth or environment_variable")
	case !isNew && (kind != kindOf(c.auth) || c.auth[kind.key] != key):
		return invalid("auth: the type and %s cannot change", kindOf(c.auth).key)
	case key == "" || member[string](auth, kind.secret) == "":
		return invalid("auth: needs %s and %s", kind.key, kind.secret)
	case auth["type"] == "environment_variable" && auth["networking"] == nil:
		return invalid("auth: needs networking")
	case isNew && c.vault.liveCredential(kind.key, key) != nil:
		return conflict("auth: the vault already has a credential for %q", key)
	}
	return nil
}

// withCredential makes a handler from one that needs the credential that the path names.
func (sim *Simulator) withCredential(h func(*request, *credential) ([]byte, error)) handler {
	return withItem("vault", sim.vaults, func(r *request, v *vault) ([]byte, error) {
		id := r.http.PathValue("credential")
		i := slices.IndexFunc(v.credentials, func(c *credential) bool { return c.id == id })
		if i < 0 {
			return nil, notFound("credential", id)
		}
		return h(r, v.credentials[i])
	})
}

func (sim *Simulator) createCredential(r *request, v *vault) ([]byte, error) {
	if err := v.checkLive(); err != nil {
		return nil, err
	}
	c := &credential{resource: sim.newResource("vcrd"), vault: v}
	if err := sim.changeCredential(c, r.body); err != nil {
		return nil, err
	}
	v.credentials.insert(c)
	return c.json(), nil
}

func (sim *Simulator) listCredentials(r *request, v *vault) ([]byte, error) {
	return v.credentials.page(r.Query, paging{limit: 20, maxLimit: 100, descending: true}, sim.quirks,
		func(c *credential) bool { return c.listedFor(r) })
}

func (sim *Simulator) updateCredential(r *request, c *credential) ([]byte, error) {
	if err := sim.changeCredential(c, r.body); err != nil {
		return nil, err
	}
	return c.json(), nil
}

func (sim *Simulator) archiveCredential(_ *request, c *credential) ([]byte, error) {
	c.archive(sim.now())
	return c.json(), nil
}

func (sim *Simulator) deleteCredential(_ *request, c *credential) ([]byte, error) {
	c.vault.credentials.remove(c)
	return fields{}.text("type", "vault_credential_deleted").text("id", c.id).text("vault_credential_id", c.id).object(), nil
}
