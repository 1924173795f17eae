package notify_test

import (
	"fmt"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/notify"
)

func TestAProbeSignsInAndSendsNothing(t *testing.T) {
	for _, c := range []struct {
		server                 encryption
		scheme, mode, password string
		trusted                bool
		want                   string
	}{
		{noTLS, "smtp", notify.TLSAuto, smtpPassword, false, "false <nil>"},
		{startTLS, "smtp", notify.TLSRequired, smtpPassword, true, "true <nil>"},
		{implicitTLS, "smtps", notify.TLSAuto, smtpPassword, true, "true <nil>"},
		{noTLS, "smtp", notify.TLSRequired, smtpPassword, false, "false the server does not offer TLS"},
		{startTLS, "smtp", notify.TLSRequired, smtpPassword, false, "false the server's certificate is not trusted"},
		{startTLS, "smtp", notify.TLSRequired, "SECRET-wrong", true, "false the server did not take the user and password"},
	} {
		server := newMailServer(t, c.server)
		config := notify.SMTP{
			URL: c.scheme + "://holdpoint@" + server.addr, Password: c.password, TLS: c.mode, From: "holdpoint@example.org",
			Fallback: "it@example.org",
		}
		if c.trusted {
			config.CA = server.ca
		}
		channel, err := notify.Email(config)
		if err != nil {
			t.Fatal(err)
		}
		if got, sent := fmt.Sprint(channel.Probe(t.Context())), len(server.take()); got != c.want || sent > 0 {
			t.Errorf("%+v: got %q, and %d letters", c, got, sent)
		}
	}
}
