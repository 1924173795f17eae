package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/providertest"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestTheSettingsOfAProviderAndOfMicrosoft365ReachThem(t *testing.T) {
	t.Parallel()
	m := terminal{t: t, home: t.TempDir()}
	x, provider := providertest.StartExchange(t), providertest.Start(t, providertest.Okta{}, time.Now)
	ca, secretFile := filepath.Join(m.home, "ca.pem"), filepath.Join(m.home, "secret")
	for path, content := range map[string][]byte{ca: x.CA, secretFile: []byte("\ufeff" + providertest.ClientSecret + "\r\n")} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	m.env = []string{
		"HOLDPOINT_SMTP=" + x.URL, "HOLDPOINT_SMTP_TLS=required", "HOLDPOINT_SMTP_CA=" + ca, "HOLDPOINT_SMTP_EHLO=holdpoint.example.org",
		"HOLDPOINT_SMTP_OAUTH_URL=" + x.TokenURL, "HOLDPOINT_SMTP_OAUTH_CLIENT_ID=holdpoint",
		"HOLDPOINT_SMTP_OAUTH_SECRET_FILE=" + secretFile,
		"HOLDPOINT_MAIL_FROM=" + providertest.Mailbox, "HOLDPOINT_MAIL_FALLBACK=fallback@example.org",
		"HOLDPOINT_OIDC_ISSUER=" + provider.Issuer, "HOLDPOINT_OIDC_CLIENT_ID=holdpoint", "HOLDPOINT_OIDC_GROUPS=quality=qa",
		"HOLDPOINT_OIDC_CLIENT_SECRET_FILE=" + secretFile,
	}
	m.run(0, "", "notify", "test").has("email    sent")
	if letters := x.Take(); len(letters) != 1 || letters[0].EHLO != "holdpoint.example.org" {
		t.Errorf("the letters are %+v", letters)
	}

	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	m.env = append(m.env, sim.Env()...)
	m.run(0, "", "doctor", "--timeout", "2m").has("the provider answers", "the server took the connection")
	x.SetUp(providertest.Tenant{SecretExpired: true})
	m.run(1, "", "doctor", "--timeout", "2m", "--oidc-mail-domain", "@example.org").has("is not a domain", "the secret has expired")
}
