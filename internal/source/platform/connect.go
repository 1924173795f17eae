package platform

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// The places where the platform runs. A self-hosted one is Anthropic, with a base URL of its own.
const (
	Anthropic   = "anthropic"
	AWS         = "aws"
	GoogleCloud = "google-cloud"
)

// Choice says where to work. An empty field is taken from the environment.
type Choice struct {
	Platform  string // or HOLDPOINT_PLATFORM, or Anthropic
	Workspace string // or the cloud's own variable, or ANTHROPIC_WORKSPACE_ID, or that of the credentials
}

// Place returns the platform that is chosen, which may be unknown.
func (c Choice) Place() string { return cmp.Or(c.Platform, os.Getenv("HOLDPOINT_PLATFORM"), Anthropic) }

// workspace returns the workspace that is chosen, or "". A cloud has a variable of its own for it.
func (c Choice) workspace(variable string) (string, error) {
	id := strings.TrimSpace(cmp.Or(c.Workspace, os.Getenv(variable), os.Getenv("ANTHROPIC_WORKSPACE_ID")))
	if id != "" && (!workspaceID.MatchString(id) || secret.Contains(id)) {
		return "", CredentialError{
			Cause: "the chosen workspace is not an id, such as wrkspc_01…", Remedy: "check --workspace and " + variable,
		}
	}
	return id, nil
}

var workspaceID = regexp.MustCompile(`^[\w-]{1,100}$`)

// access is a way in to one platform.
type access struct {
	key       option.RequestOption // nil if the credential is in the options, or left to the SDK
	options   []option.RequestOption
	workspace string // empty if it is left to the credentials
	signer    signer // nil unless a request's body is signed

	credential string // what to call it, as in "the API key"
	remedy     string // for when it is refused
}

// Connect returns a client for a choice, with credentials from the environment and options on top of
// them. It sends nothing to the platform, so only a request shows whether the credentials are good.
// Its error is a CredentialError.
func Connect(ctx context.Context, choice Choice, options ...option.RequestOption) (*Client, error) {
	if option.HasWithoutEnvironmentDefaults(options) && cmp.Or(choice.Platform, Anthropic) == Anthropic {
		return byKey.in(choice.Workspace).client(options), nil
	}
	places := map[string]func(context.Context, Choice) (access, error){Anthropic: atAnthropic, AWS: onAWS, GoogleCloud: onGoogleCloud}
	open, known := places[choice.Place()]
	if !known {
		return nil, CredentialError{
			Cause:  fmt.Sprintf("there is no platform %.40q", choice.Place()),
			Remedy: "set --platform or HOLDPOINT_PLATFORM to anthropic, aws or google-cloud",
		}
	}
	webhookKey, err := readKey("ANTHROPIC_WEBHOOK_SIGNING_KEY")
	if err != nil {
		return nil, err
	}
	a, err := open(ctx, choice)
	if err != nil {
		return nil, err
	}
	a.options = append(a.options, option.WithWebhookKey(webhookKey))
	return a.client(options), nil
}

func (a access) client(options []option.RequestOption) *Client {
	var base []option.RequestOption
	if a.key != nil { // as a client's own, it gives way to a credential in the options, which the SDK would refuse beside it
		base = New(a.key).sdk.Options
	}
	c := New(slices.Concat(base, a.options, options)...)
	c.access, c.confinement.chosen = a, a.workspace
	return c
}

// Workspace returns the workspace that was chosen, or "" if that is left to the credentials.
func (c *Client) Workspace() string { return c.access.workspace }

// readKey reads a secret that goes into a header, from its variable or its file. It is empty if neither is set.
func readKey(variable string) (string, error) {
	key, err := secret.FromEnv(variable)
	if err != nil {
		return "", CredentialError{Cause: err.Error()}
	}
	key = strings.TrimSpace(key)
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", CredentialError{Cause: fmt.Sprintf("%s or its file must hold only the secret, on one line", variable)}
	}
	return key, nil
}

// checkBaseURL refuses an address that no request could reach, which would otherwise look like an outage.
func checkBaseURL(variable string) error {
	address := os.Getenv(variable)
	u, err := url.Parse(address)
	usable := err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
	switch {
	case address != "" && !usable:
		return CredentialError{Cause: variable + " is not a URL that begins with https:// or http://"}
	case address == "" && os.Getenv("ANTHROPIC_BASE_URL") != "": // a rehearsal on the simulator would reach the real cloud
		return CredentialError{
			Cause:  "ANTHROPIC_BASE_URL is set, and a cloud's platform does not use it",
			Remedy: "give --platform anthropic, or unset it, or set " + variable,
		}
	}
	return nil
}
