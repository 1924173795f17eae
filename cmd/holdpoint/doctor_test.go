package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestDoctorFailsOnATokenForAKeyAndSendsItNowhere(t *testing.T) {
	t.Parallel()
	m := terminal{t: t, home: t.TempDir()}
	token, _ := m.secret("token", "add", "portal", "--role", "application")
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was made") }))
	defer upstream.Close()
	m.env = []string{"ANTHROPIC_API_KEY=" + token, "ANTHROPIC_BASE_URL=" + upstream.URL}
	said := m.run(1, "", "doctor", "--proxy-listen", "8422")
	said.has("--proxy-listen takes", "ANTHROPIC_API_KEY holds a Holdpoint token")
	if strings.Contains(said.text, token) {
		t.Errorf("it showed the token: %s", said.text)
	}
}
