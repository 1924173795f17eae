package simulator_test

import (
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint/simulator"
)

const (
	qmsURL = "https://qms.example.org/mcp"
	bearer = `{"type": "static_bearer", "mcp_server_url": "` + qmsURL + `", "token": "SECRET"}`
)

func (r *rig) createVault() string {
	r.t.Helper()
	v, err := r.api.Vaults.New(r.ctx, anthropic.BetaVaultNewParams{DisplayName: "quality"})
	return shaped(r, v, err).get("id").(string)
}

func (r *rig) createCredential(vault, auth string) (*anthropic.BetaManagedAgentsCredential, error) {
	return r.api.Vaults.Credentials.New(r.ctx, vault, anthropic.BetaVaultCredentialNewParams{}, body(`{"auth": `+auth+`}`))
}

func (r *rig) token(vaults ...string) string {
	token, found := r.sim.MCPToken(qmsURL, vaults...)
	equal(r.t, "found", found, token != "")
	return token
}

func TestCredentialsNeverShowTheirSecrets(t *testing.T) {
	r := newRig(t, simulator.Options{})
	for _, c := range []struct{ auth, update, shown, token string }{
		{bearer, `{"type": "static_bearer", "token": "SECRET-2"}`, "mcp_server_url", "SECRET-2"},
		{
			`{"type": "mcp_oauth", "mcp_server_url": "` + qmsURL + `", "access_token": "SECRET", "refresh": {"client_id": "qms",
				"refresh_token": "SECRET", "token_endpoint": "https://example.org/token",
				"token_endpoint_auth": {"type": "client_secret_post", "client_secret": "SECRET"}}}`,
			`{"type": "mcp_oauth", "refresh": {"refresh_token": "SECRET-2"}}`, "refresh.client_id", "SECRET",
		},
		{
			`{"type": "environment_variable", "secret_name": "KEY", "secret_value": "SECRET", "networking": {"type": "unrestricted"}}`,
			`{"type": "environment_variable", "secret_value": "SECRET-2"}`, "injection_location.header", "",
		},
	} {
		vault, api := r.createVault(), r.api.Vaults.Credentials
		credential, err := r.createCredential(vault, c.auth)
		created, id := shaped(r, credential, err), credential.ID
		credential, err = api.Update(r.ctx, id, anthropic.BetaVaultCredentialUpdateParams{VaultID: vault}, body(`{"auth": `+c.update+`}`))
		updated := shaped(r, credential, err)
		credential, err = api.Get(r.ctx, id, anthropic.BetaVaultCredentialGetParams{VaultID: vault})
		got := shaped(r, credential, err)
		page, err := api.List(r.ctx, vault, anthropic.BetaVaultCredentialListParams{})
		r.ok(err)
		for _, answer := range []event{created, updated, got, event(page.Data[0].RawJSON())} {
			equal(t, "a secret is in "+string(answer), strings.Contains(string(answer), "SECRET"), false)
			equal(t, c.shown+" is shown", answer.get("auth."+c.shown) != nil, true)
		}
		equal(t, "token", r.token("vlt_never_created", vault), c.token)
	}
}

func TestCredentialKeepsItsServerUntilItIsArchived(t *testing.T) {
	r := newRig(t, simulator.Options{})
	vault, api := r.createVault(), r.api.Vaults.Credentials
	first, err := r.createCredential(vault, bearer)
	r.ok(err)
	for auth, want := range map[string]int{bearer: 409, `null`: 400, `{"type": "static_bearer", "token": "SECRET"}`: 400} {
		_, err = r.createCredential(vault, auth)
		equal(t, auth, status(err), want)
	}
	_, err = api.Update(r.ctx, first.ID, anthropic.BetaVaultCredentialUpdateParams{VaultID: vault},
		body(`{"auth": {"type": "static_bearer", "mcp_server_url": "https://example.org"}}`))
	equal(t, "another server", status(err), 400)
	_, err = api.Get(r.ctx, first.ID, anthropic.BetaVaultCredentialGetParams{VaultID: r.createVault()})
	equal(t, "through another vault", status(err), 404)

	_, err = api.Archive(r.ctx, first.ID, anthropic.BetaVaultCredentialArchiveParams{VaultID: vault})
	r.ok(err)
	equal(t, "token once archived", r.token(vault), "")
	second, err := r.createCredential(vault, bearer)
	r.ok(err)
	equal(t, "live", ids(r, api.ListAutoPaging(r.ctx, vault, anthropic.BetaVaultCredentialListParams{})), []any{second.ID})
	deleted, err := api.Delete(r.ctx, second.ID, anthropic.BetaVaultCredentialDeleteParams{VaultID: vault})
	equal[any](t, "deleted", shaped(r, deleted, err).get("vault_credential_id"), second.ID)
	all := anthropic.BetaVaultCredentialListParams{IncludeArchived: anthropic.Bool(true)}
	equal(t, "all", ids(r, api.ListAutoPaging(r.ctx, vault, all)), []any{first.ID})
}

func TestVaultIsUpdatedArchivedAndDeleted(t *testing.T) {
	r := newRig(t, simulator.Options{})
	other, id := r.createVault(), r.createVault()
	_, err := r.createCredential(id, bearer)
	r.ok(err)
	v, err := r.api.Vaults.Update(r.ctx, id, anthropic.BetaVaultUpdateParams{Metadata: map[string]string{"site": "cork"}})
	r.ok(err)
	equal(t, "name and site", []string{v.DisplayName, v.Metadata["site"]}, []string{"quality", "cork"})

	_, err = r.api.Vaults.Archive(r.ctx, id, anthropic.BetaVaultArchiveParams{})
	r.ok(err)
	equal(t, "token once archived", r.token(id), "")
	_, err = r.createCredential(id, bearer)
	equal(t, "a new credential", status(err), 400)
	equal(t, "live", ids(r, r.api.Vaults.ListAutoPaging(r.ctx, anthropic.BetaVaultListParams{})), []any{other})

	deleted, err := r.api.Vaults.Delete(r.ctx, id, anthropic.BetaVaultDeleteParams{})
	equal[any](t, "deleted", shaped(r, deleted, err).get("vault_id"), id)
	_, err = r.api.Vaults.Get(r.ctx, id, anthropic.BetaVaultGetParams{})
	equal(t, "get", status(err), 404)
}
