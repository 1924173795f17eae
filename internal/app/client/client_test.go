package client_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
)

func TestOnlyProtectedAddressesMakeAClient(t *testing.T) {
	for address, want := range map[string]string{
		"https://Holdpoint.example.org/":       "https://holdpoint.example.org",
		"http://127.0.0.1:8420":                "http://127.0.0.1:8420",
		"http://[::1]:8420":                    "http://[::1]:8420",
		"http://localhost:8420":                "http://localhost:8420",
		"http://holdpoint.example.org":         "",
		"http://127.0.0.1.example.org":         "",
		"http://localhost.example.org":         "",
		"http://192.0.2.1":                     "",
		"https://qa:hunter2@example.org":       "",
		"https://qa:hunter2@example.org:port/": "",
		"https://example.org/calls":            "",
		"example.org":                          "",
	} {
		switch c, err := client.New(address); {
		case err == nil && c.URL != want:
			t.Errorf("%s gave %s, want %q", address, c.URL, want)
		case err != nil && (want != "" || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestAPasswordFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	c := &client.Client{URL: server.URL}
	_, signIn := c.SignIn(t.Context(), "qa", "a password")
	for _, err := range []error{signIn, c.Do(t.Context(), http.MethodPost, "/signatures", api.Signing{Password: "a password"}, nil)} {
		if err == nil || !strings.Contains(err.Error(), elsewhere.URL) {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestAKeptSignInIsOnlyForItsURL(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	if err := (&client.Client{URL: "https://example.org", Secret: "kept"}).SaveSignIn(); err != nil {
		t.Fatal(err)
	}
	if same := (&client.Client{URL: "https://example.org"}); same.LoadSignIn() != nil || same.Secret != "kept" {
		t.Errorf("recalled %q", same.Secret)
	}
	if err := (&client.Client{URL: "https://example.org:8443"}).LoadSignIn(); !errors.Is(err, client.ErrSignedOut) {
		t.Errorf("another port gave %v", err)
	}
}
