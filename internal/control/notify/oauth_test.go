package notify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/dev/providertest"
)

func microsoft(x *providertest.Exchange) notify.SMTP {
	return notify.SMTP{
		URL: x.URL, TLS: notify.TLSRequired, CA: x.CA, From: providertest.Mailbox, Fallback: "fallback@example.org",
		OAuth: notify.OAuth{URL: x.TokenURL, ClientID: providertest.ClientID, Secret: providertest.ClientSecret},
	}
}

func TestATokenIsKeptUntilItEndsOrIsRefused(t *testing.T) {
	x := providertest.StartExchange(t)
	config := microsoft(x)
	config.EHLO = "holdpoint.example.org"
	channel, err := notify.Email(config)
	for _, step := range []struct {
		tenant providertest.Tenant
		want   string
		tokens int
	}{
		{providertest.Tenant{NoConsent: true}, "did not take the OAuth token", 1},
		{providertest.Tenant{ShortTokens: true}, "sent", 2},
		{providertest.Tenant{SecretExpired: true}, "the secret has expired (AADSTS7000222)", 2},
		{providertest.Tenant{}, "sent", 3},
		{providertest.Tenant{SecretExpired: true}, "sent", 3},
	} {
		x.SetUp(step.tenant)
		if got := outcome(t, channel, err); !strings.Contains(got, step.want) || x.Tokens() != step.tokens {
			t.Errorf("%+v: got %q after %d tokens", step, got, x.Tokens())
		}
	}
	if letters := x.Take(); len(letters) != 3 || letters[0].EHLO != config.EHLO {
		t.Errorf("the letters are %+v", letters)
	}
}

func TestWhatIsWrongWithOAuthIsNamed(t *testing.T) {
	x, plain, gone := providertest.StartExchange(t), newMailServer(t, startTLS), newHookServer(t)
	gone.Close()
	moved := newHookServer(t)
	moved.refuses(307, "Location", x.TokenURL)
	for want, edit := range map[string]func(*notify.SMTP){
		"and not its id (AADSTS7000215)":             func(c *notify.SMTP) { c.OAuth.Secret = "SECRET-id" },
		"no application with that client id":         func(c *notify.SMTP) { c.OAuth.ClientID = "other" },
		"the tenant in the URL was not found":        func(c *notify.SMTP) { c.OAuth.URL = strings.Replace(x.TokenURL, "0a/", "0b/", 1) },
		"the scope was refused (AADSTS70011)":        func(c *notify.SMTP) { c.OAuth.Scope = "mail" },
		"given: the connection was refused":          func(c *notify.SMTP) { c.OAuth.URL = gone.url },
		"its server answered 307":                    func(c *notify.SMTP) { c.OAuth.URL = moved.url },
		"did not take the OAuth token for that user": func(c *notify.SMTP) { c.URL = strings.Replace(x.URL, "holdpoint", "other", 1) },
		"does not offer OAuth":                       func(c *notify.SMTP) { c.URL, c.CA = "smtp://holdpoint@"+plain.addr, plain.ca },
		"takes no passwords, so set up OAuth":        func(c *notify.SMTP) { c.OAuth, c.Password = notify.OAuth{}, smtpPassword },
	} {
		config := microsoft(x)
		edit(&config)
		channel, err := notify.Email(config)
		if got := outcome(t, channel, err); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSettingsOfOAuthThatCannotWorkAreRefusedAtOnce(t *testing.T) {
	x := providertest.StartExchange(t)
	for want, edit := range map[string]func(*notify.SMTP){
		"a password or OAuth, and not both": func(c *notify.SMTP) { c.Password = smtpPassword },
		"names the mailbox":                 func(c *notify.SMTP) { c.URL = "smtp://mail.invalid" },
		"needs --smtp-oauth-url":            func(c *notify.SMTP) { c.OAuth.Secret = "" },
		"must use https":                    func(c *notify.SMTP) { c.OAuth.URL = "http://login.invalid/token" },
		"nor is a token":                    func(c *notify.SMTP) { c.URL, c.TLS = "smtp://a@mail.invalid", notify.TLSOff },
		"--smtp-ehlo must be a host name":   func(c *notify.SMTP) { c.EHLO = "host\r\nQUIT" },
	} {
		config := microsoft(x)
		edit(&config)
		if _, err := notify.Email(config); !strings.Contains(fmt.Sprint(err), want) { // which connects to nothing
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
