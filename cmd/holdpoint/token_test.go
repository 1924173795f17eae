package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/identity"
)

// secret runs a command whose standard output must be one secret, and returns it with the standard error.
func (m terminal) secret(args ...string) (string, screen) {
	m.t.Helper()
	var said strings.Builder
	cmd := m.command(m.t.Context(), args...)
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil || !identity.IsToken(string(out)) {
		m.t.Fatalf("%v gave %v, printed %q and said %q", args, err, out, said.String())
	}
	return strings.TrimSpace(string(out)), screen{m.t, said.String()}
}

func TestATokenIsAddedReplacedAndListed(t *testing.T) {
	t.Parallel()
	m := terminal{t: t, home: t.TempDir()}
	first, said := m.secret("token", "add", "portal", "--role", "application", "--workflow", "deviations", "--until", "2999-01-31")
	if strings.Contains(said.text, "Warning") {
		t.Errorf("with no policy to check the workflow against, it said %s", said.text)
	}
	m.run(1, "", "user", "add", "deputy", "--role", "admin", "--workflow", "deviations").has("cannot be limited to a workflow")
	m.run(1, "", "token", "add", "reporting", "--role", "auditor", "--until", "2001-01-01").has("already passed")
	m.secret("token", "add", "reporting", "--role", "auditor", "--until", "2999-02-28")
	m.run(1, "", "user", "add", "owner", "--role", "application").has("not for a person")

	next, said := m.secret("token", "replace", "portal", "--until", "2999-06-30", "--overlap", "2d")
	said.has("The old secret works until")
	if next == first {
		t.Error("the secret is the same")
	}
	_, said = m.secret("token", "replace", "reporting", "--overlap", "0")
	said.has("no longer works")
	m.run(0, "", "token", "disable", "reporting")
	m.run(0, "", "token", "list").has("portal", "active", "never used", "application in deviations until 2999-06-30",
		"an old secret, until", "reporting", "disabled", "auditor until 2999-02-28")
}

func TestATokenInPlaceOfTheWorkspaceKeyBeginsNoStore(t *testing.T) {
	t.Parallel()
	token, _ := terminal{t: t, home: t.TempDir()}.secret("token", "add", "portal", "--role", "application")
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was made") }))
	defer upstream.Close()
	for _, variable := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		for _, args := range [][]string{{"serve", "--listen", "127.0.0.1:0"}, {"sync"}} {
			m := terminal{t: t, home: t.TempDir(), env: []string{variable + "=" + token, "ANTHROPIC_BASE_URL=" + upstream.URL}}
			said := m.run(1, "", args...)
			said.has(variable+" holds a Holdpoint token", "needs the workspace key")
			if _, err := os.Stat(filepath.Join(m.home, defaultData)); err == nil || strings.Contains(said.text, token) {
				t.Errorf("%v began a store, or showed the token: %s", args, said.text)
			}
		}
	}
}
