package platform

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

var byKey = access{
	credential: "the API key",
	remedy:     "set ANTHROPIC_API_KEY to a key of the workspace to watch, and check ANTHROPIC_BASE_URL",
}

// in has each request name a workspace, unless that is empty.
func (a access) in(workspace string) access {
	if workspace != "" && workspace != "default" { // which only an exchange of tokens understands
		a.workspace, a.options = workspace, append(a.options, option.WithHeader(workspaceHeader, workspace))
	}
	return a
}

// atAnthropic opens Anthropic's own platform, or a self-hosted one.
func atAnthropic(_ context.Context, choice Choice) (access, error) {
	if err := checkBaseURL("ANTHROPIC_BASE_URL"); err != nil {
		return access{}, err
	}
	workspace, err := choice.workspace("ANTHROPIC_WORKSPACE_ID")
	if err != nil {
		return access{}, err
	}
	a, err := firstCredential(workspace)
	if err != nil {
		return access{}, err
	}
	headers, err := secret.FromEnv("ANTHROPIC_CUSTOM_HEADERS") // a gateway in between may want a secret of its own
	if err != nil {
		return access{}, CredentialError{Cause: err.Error()}
	}
	for line := range strings.Lines(headers) {
		if name, value, found := strings.Cut(line, ":"); found {
			a.options = append(a.options, option.WithHeader(strings.TrimSpace(name), strings.TrimSpace(value)))
		}
	}
	return a.in(workspace), nil
}

// firstCredential looks in the SDK's order. The SDK itself would read no key from a file, and
// would not exchange a token for the chosen workspace. Profiles are left to it.
func firstCredential(workspace string) (a access, err error) {
	key, err := readKey("ANTHROPIC_API_KEY")
	if err != nil {
		return a, err
	}
	token, err := readKey("ANTHROPIC_AUTH_TOKEN")
	if err != nil {
		return a, err
	}
	federation := option.FederationOptions{
		FederationRuleID: os.Getenv("ANTHROPIC_FEDERATION_RULE_ID"), OrganizationID: os.Getenv("ANTHROPIC_ORGANIZATION_ID"),
		ServiceAccountID: os.Getenv("ANTHROPIC_SERVICE_ACCOUNT_ID"), WorkspaceID: workspace,
	}
	hasIdentity := os.Getenv(identityVariable)+os.Getenv(identityVariable+"_FILE") != ""
	federated := federation.FederationRuleID != "" && federation.OrganizationID != "" && hasIdentity
	switch {
	case key != "":
		a = byKey
		a.key = option.WithAPIKey(key)
	case token != "":
		a = access{credential: "the auth token", remedy: "check ANTHROPIC_AUTH_TOKEN and ANTHROPIC_BASE_URL"}
		a.key = option.WithAuthToken(token)
	case federated && os.Getenv("ANTHROPIC_PROFILE") == "":
		a = access{credential: "the federated token", remedy: "check the federation rule's scope and workspaces"}
		a.key = option.WithFederationTokenProvider(identityToken, federation)
	default:
		a = access{credential: "the credentials", remedy: checkProfile}
	}
	return a, nil
}

const (
	identityVariable = "ANTHROPIC_IDENTITY_TOKEN"
	checkProfile     = "check ANTHROPIC_PROFILE and ANTHROPIC_CONFIG_DIR, or set ANTHROPIC_API_KEY"
)

// identityToken reads the token anew for each exchange, since its file is rotated.
func identityToken(context.Context) (string, error) { return readKey(identityVariable) }

// credentialErrorIn returns a CredentialError if err says that no credential was to be had, and otherwise err.
// The SDK keeps the types of these errors private, so they are told by their text.
func credentialErrorIn(err error) error {
	text := err.Error()
	exchange := strings.HasPrefix(text, "failed to get credentials token")
	ours, isOurs := asCredentialError(err)
	switch {
	case isOurs:
		return ours
	case strings.Contains(text, "no Anthropic credentials found"):
		return noCredentials(text)
	case strings.HasPrefix(text, "ANTHROPIC_PROFILE="):
		cause := fmt.Sprintf("the profile %.40q is missing or cannot be read", secret.Mask(os.Getenv("ANTHROPIC_PROFILE")))
		return CredentialError{Cause: cause, Remedy: checkProfile}
	case strings.HasPrefix(text, "credential resolution error"), exchange && strings.Contains(text, "credentials file"):
		return CredentialError{Cause: "the profile's credentials are missing, incomplete or expired", Remedy: checkProfile}
	case exchange:
		const remedy = "check the identity token, ANTHROPIC_FEDERATION_RULE_ID, ANTHROPIC_ORGANIZATION_ID and --workspace, or the profile"
		return tokenFailure("the token exchange", err, statusIn(text), remedy)
	}
	return err
}

// noCredentials explains the SDK's list of the places where it has looked.
func noCredentials(tried string) error {
	e := CredentialError{Cause: "no API key was found", Remedy: byKey.remedy}
	_, missing, partial := strings.Cut(tried, "partial configuration, missing: ")
	switch {
	case partial:
		missing, _, _ = strings.Cut(missing, "\n")
		e.Cause += ", and federation lacks " + missing
	case strings.Contains(tried, "load failed"):
		e.Cause += ", and the default profile cannot be read"
	case os.Getenv(awsWorkspaceVariable) != "":
		e.Remedy = "for AWS, give --platform aws"
	case os.Getenv(googleWorkspaceVariable) != "":
		e.Remedy = "for Google Cloud, give --platform google-cloud"
	}
	return e
}
