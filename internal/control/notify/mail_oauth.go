package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// MicrosoftScope is the scope of a token for Exchange Online.
const MicrosoftScope = "https://outlook.office365.com/.default"

// OAuth says how to get the tokens that take the place of a mail server's password.
type OAuth struct {
	URL              string // the token endpoint
	ClientID, Secret string
	Scope            string // empty means MicrosoftScope
}

// mailTokens gets tokens by the client credentials grant, and keeps the latest while it lasts.
type mailTokens struct {
	config clientcredentials.Config
	client *http.Client

	mu     sync.Mutex
	latest *oauth2.Token
}

func newMailTokens(config OAuth) (*mailTokens, error) {
	if config.URL == "" || config.ClientID == "" || config.Secret == "" {
		return nil, errors.New("OAuth needs --smtp-oauth-url, --smtp-oauth-client-id and HOLDPOINT_SMTP_OAUTH_SECRET")
	}
	if err := checkURL(config.URL); err != nil {
		return nil, fmt.Errorf("--smtp-oauth-url: %w", err)
	}
	return &mailTokens{client: newClient(), config: clientcredentials.Config{
		TokenURL: config.URL, ClientID: config.ClientID, ClientSecret: config.Secret,
		Scopes: []string{cmp.Or(config.Scope, MicrosoftScope)}, AuthStyle: oauth2.AuthStyleInParams,
	}}, nil
}

func (t *mailTokens) get(ctx context.Context) (string, *fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.latest.Valid() {
		token, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
		if err != nil {
			return "", &fault{cause: "no OAuth token was given: " + whyNoToken(ctx, err)}
		}
		t.latest = token
	}
	return t.latest.AccessToken, nil
}

// forget drops a token that the server refused. One from before a consent lacks that permission for as long as it lasts.
func (t *mailTokens) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latest = nil
}

// tokenRefusals has our words for Microsoft's codes, and for those of OAuth itself.
var tokenRefusals = map[string]string{
	"AADSTS7000215":       "the secret is wrong; give its value, and not its id",
	"AADSTS7000222":       "the secret has expired",
	"AADSTS700016":        "the tenant has no application with that client id",
	"AADSTS90002":         "the tenant in the URL was not found",
	"invalid_client":      "the client id or the secret is wrong",
	"unauthorized_client": "that client may not ask for one",
	"invalid_scope":       "the scope was refused",
}

var microsoftCode = regexp.MustCompile(`^AADSTS[0-9]{1,9}`)

func whyNoToken(ctx context.Context, err error) string {
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return Unreached(ctx, err)
	}
	code := microsoftCode.FindString(refused.ErrorDescription)
	why := cmp.Or(tokenRefusals[code], tokenRefusals[refused.ErrorCode], fmt.Sprintf("its server answered %d", refused.Response.StatusCode))
	if code != "" {
		why += " (" + code + ")"
	}
	return why
}
