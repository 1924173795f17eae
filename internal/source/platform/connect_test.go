package platform_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/dev/cloudtest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/simulator"
)

// openDoor leaves in the environment a door's addresses, and no credentials.
func openDoor(t *testing.T) *cloudtest.Door {
	sim := simulator.Start(simulator.Options{})
	t.Cleanup(sim.Close)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "ANTHROPIC_") || strings.HasPrefix(name, "AWS_") || name == "HOLDPOINT_PLATFORM" {
			t.Setenv(name, "") // which puts it back afterwards
			os.Unsetenv(name)
		}
	}
	door := cloudtest.Open(t, sim)
	setenv(t, append(door.Env(), "HOME="+t.TempDir(), "ANTHROPIC_CONFIG_DIR="+t.TempDir())...)
	return door
}

func setenv(t *testing.T, variables ...string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func connect(t *testing.T, choice platform.Choice, options ...option.RequestOption) *platform.Client {
	t.Helper()
	c, err := platform.Connect(t.Context(), choice, options...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// causeOf returns why a client's credentials would stop a start, or "".
func causeOf(t *testing.T, c *platform.Client) string {
	_, err := c.Probe(t.Context())
	if failure, found := c.Diagnose(err); found && !failure.Outage {
		return failure.Cause
	}
	return ""
}

func TestAProgramsOwnCredentialReplacesTheEnvironments(t *testing.T) {
	setenv(t, "ANTHROPIC_API_KEY_FILE="+openDoor(t).File("stale"))
	if _, err := connect(t, platform.Choice{}, option.WithAuthToken(cloudtest.APIKey)).Probe(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestOnlyAnAnswerAboutTheCredentialsStopsAStart(t *testing.T) {
	openDoor(t)
	for _, c := range []struct {
		status                int
		from, message, chosen string
		want                  string
	}{
		{200, "wrkspc_b", "", "wrkspc_a", `the credentials are of the workspace "wrkspc_b", and the chosen one is "wrkspc_a"`},
		{200, "wrkspc_b", "", "default", ""},
		{400, "", "anthropic-workspace-id must be a valid workspace ID", "a", `the platform has no workspace "a" for the API key`},
		{400, "wrkspc_a", "You have reached your workspace API usage limits.", "wrkspc_a", ""},
		{404, "", "", "wrkspc_a", ""},
		{503, "", "the workspace has expired", "wrkspc_a", ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Anthropic-Workspace-Id", c.from)
			w.WriteHeader(c.status)
			fmt.Fprintf(w, `{"data": [], "error": {"message": %q}}`, c.message)
		}))
		setenv(t, "ANTHROPIC_API_KEY=some-key", "ANTHROPIC_BASE_URL="+server.URL)
		if got := causeOf(t, connect(t, platform.Choice{Workspace: c.chosen})); got != c.want {
			t.Errorf("%v gave %q", c, got)
		}
		server.Close()
	}
}

func TestAProfileWorksUntilItExpires(t *testing.T) {
	door := openDoor(t)
	configs := filepath.Join(os.Getenv("ANTHROPIC_CONFIG_DIR"), "configs")
	t.Setenv("ANTHROPIC_PROFILE", "site")
	for expiry, want := range map[int64]string{1 << 32: "", 1: "the profile's credentials are missing, incomplete or expired"} {
		path := door.File(fmt.Sprintf(`{"type": "oauth_token", "access_token": %q, "expires_at": %d}`, cloudtest.APIKey, expiry))
		profile := fmt.Appendf(nil, `{"authentication": {"type": "user_oauth", "credentials_path": %q}}`, path)
		if err := errors.Join(os.MkdirAll(configs, 0o700), os.WriteFile(filepath.Join(configs, "site.json"), profile, 0o600)); err != nil {
			t.Fatal(err)
		}
		if got := causeOf(t, connect(t, platform.Choice{})); got != want {
			t.Errorf("with the expiry %d, the cause is %q", expiry, got)
		}
	}
}

func TestASendThatGotNoTokenIsNoAttempt(t *testing.T) {
	door := openDoor(t)
	setenv(t, door.Federation()...)
	door.IssuerStatus.Store(cloudtest.Disconnect)
	err := connect(t, platform.Choice{}).Instruct(t.Context(), "sesn_1", "")
	if got := platform.Outcome(err); got != call.Postponed {
		t.Errorf("%v is %v", err, got)
	}
}

func TestABodyTooLargeToSignIsRefusedUnread(t *testing.T) {
	setenv(t, openDoor(t).AWSKeys()...)
	body := strings.NewReader("a file")
	request := platform.Request{Method: http.MethodPost, Target: "/v1/files", Body: body, Length: platform.MaxUpload + 1}
	_, err := connect(t, platform.Choice{}).Forward(t.Context(), request) //nolint:bodyclose // there is none
	if !errors.Is(err, platform.ErrTooLarge) || body.Len() != len("a file") {
		t.Errorf("it gave %v, with %d bytes unread", err, body.Len())
	}
}

func TestAnErrorThatQuotesAGatewaysHeaderIsMasked(t *testing.T) {
	openDoor(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error": {"message": "bad pass %s for %s"}}`, r.Header.Get("Gateway-Pass"), r.Header.Get("Anthropic-Workspace-Id"))
	}))
	defer server.Close()
	setenv(t, "ANTHROPIC_API_KEY=some-key", "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_CUSTOM_HEADERS=gateway-pass: some-key-of-its-own")
	_, err := connect(t, platform.Choice{Workspace: "wrkspc_a"}).Probe(t.Context())
	if err == nil || !strings.Contains(err.Error(), "bad pass *** for wrkspc_a") {
		t.Errorf("the error is %v", err)
	}
}

// Connect sends nothing, so this stays on loopback even if it fails.
func TestAShellThatIsSetUpForTheSimulatorReachesNoCloud(t *testing.T) {
	openDoor(t)
	setenv(t, "ANTHROPIC_AWS_BASE_URL=", "ANTHROPIC_AWS_API_KEY=some-key")
	_, err := platform.Connect(t.Context(), platform.Choice{Platform: platform.AWS, Workspace: cloudtest.Workspace})
	if err == nil || !strings.Contains(err.Error(), "ANTHROPIC_BASE_URL is set") {
		t.Errorf("the error is %v", err)
	}
}
