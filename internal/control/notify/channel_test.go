package notify_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

// outcome is "sent", or why a channel could not be set up or send.
func outcome(t *testing.T, c notify.Channel, err error) string {
	t.Helper()
	if err == nil {
		err = c.Test(t.Context(), consoleURL, "")
	}
	if err == nil {
		return "sent"
	}
	if strings.Contains(strings.ReplaceAll(err.Error(), "OAUTH_SECRET", ""), "SECRET") {
		t.Errorf("the error holds a secret: %v", err)
	}
	return err.Error()
}

func TestTheWebhookIsSigned(t *testing.T) {
	d := hookDesk(t, storetest.SQLite(t))
	c := d.Ask("other", `{}`)
	p := d.posts(0, waits)[0]
	want := `{"data":{"count":1,"text":"The agent is paused until people decide.","title":"A call waits for a signature",` +
		`"url":"` + consoleURL + "/calls/" + c.Session + "/" + c.ID + `"},"timestamp":"2027-01-12T09:30:01Z","type":"call.waiting"}`
	if string(p.body) != want {
		t.Errorf("got  %s\nwant %s", p.body, want)
	}
	verifier, err := standardwebhooks.NewWebhook(hookSecret)
	d.Must(err)
	d.Must(verifier.Verify(p.body, p.header))
	if verifier.Verify(append(p.body, ' '), p.header) == nil {
		t.Error("the signature fits another body")
	}
}

func TestChatFormats(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t))
	d.Start("", false)
	c := d.Ask("other", `{}`)
	link := consoleURL + "/calls/" + c.Session + "/" + c.ID
	for want, channel := range map[string]notify.Channel{
		`{"text":"*A call waits for a signature*\nThe agent is paused until people decide.\n<` + link + `|Open in Holdpoint>",` +
			`"unfurl_links":false,"unfurl_media":false}`: d.must(notify.Slack(d.hook.url)),
		`{"attachments":[{"content":{"$schema":"http://adaptivecards.io/schemas/adaptive-card.json",` +
			`"actions":[{"title":"Open in Holdpoint","type":"Action.OpenUrl","url":"` + link + `"}],` +
			`"body":[{"size":"Medium","text":"A call waits for a signature","type":"TextBlock","weight":"Bolder","wrap":true},` +
			`{"text":"The agent is paused until people decide.","type":"TextBlock","wrap":true}],"type":"AdaptiveCard","version":"1.2"},` +
			`"contentType":"application/vnd.microsoft.card.adaptive",` +
			`"contentUrl":null}],"type":"message"}`: d.must(notify.Teams(d.hook.url)),
	} {
		d.on(channel)
		if p := d.hook.take()[0]; string(p.body) != want || p.header.Get("Content-Type") != "application/json" {
			t.Errorf("got  %s\nwant %s", p.body, want)
		}
	}
}

func TestWebhookFaults(t *testing.T) {
	moved, elsewhere, garbled, untrusted := newHookServer(t), newHookServer(t), newHookServer(t), httptest.NewTLSServer(nil)
	defer untrusted.Close()
	moved.refuses(http.StatusTemporaryRedirect, "Location", elsewhere.url)
	garbled.answers(func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = conn.Write([]byte(r.URL.Path + "\r\n\r\n"))
			conn.Close()
		}
	})
	for target, want := range map[string]string{
		moved.url:                "the server answered 307 Temporary Redirect, and redirects are not followed",
		garbled.url:              "the connection failed, or the answer made no sense",
		untrusted.URL + hookPath: "the server's certificate is not trusted",
	} {
		c, err := notify.Slack(target)
		if got := outcome(t, c, err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if len(elsewhere.take()) > 0 {
		t.Error("a redirect was followed")
	}
}

func TestMailTransports(t *testing.T) {
	smtps := func(c *notify.SMTP) { c.URL = strings.Replace(c.URL, "smtp:", "smtps:", 1) }
	for _, test := range []struct {
		name   string
		server encryption
		edit   func(*notify.SMTP)
		want   string
	}{
		{"loopback", noTLS, func(*notify.SMTP) {}, "sent"},
		{"STARTTLS", startTLS, func(c *notify.SMTP) { c.TLS = notify.TLSRequired }, "sent"},
		{"implicit TLS", implicitTLS, smtps, "sent"},
		{"no STARTTLS on offer", noTLS, func(c *notify.SMTP) { c.TLS = notify.TLSRequired }, "the server does not offer TLS"},
		{"no TLS on the port", noTLS, smtps, "the server does not speak TLS on that port"},
		{
			"unknown issuer", startTLS, func(c *notify.SMTP) { c.TLS, c.CA = notify.TLSRequired, nil },
			"the server's certificate is not trusted",
		},
		{"wrong password", noTLS, func(c *notify.SMTP) { c.Password = "SECRET-wrong" }, "the server did not take the user and password"},
		{
			"no password", noTLS, func(c *notify.SMTP) { c.URL, c.Password = strings.Replace(c.URL, "holdpoint@", "", 1), "" },
			"the server refused the sender with 530",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := newMailServer(t, test.server)
			config := smtpOf(server)
			config.CA = server.ca
			test.edit(&config)
			c, err := notify.Email(config)
			if got := outcome(t, c, err); got != test.want {
				t.Fatalf("got %q, want %q", got, test.want)
			}
			letters := server.take()
			if (len(letters) == 1) != (test.want == "sent") {
				t.Fatalf("%d messages arrived", len(letters))
			}
			for _, l := range letters {
				if l.encrypted != (test.server != noTLS) || l.header.Get("Auto-Submitted") == "" ||
					!strings.HasPrefix(l.header.Get("Message-Id"), "<msg_") {
					t.Errorf("encrypted: %t; message: %s", l.encrypted, l.raw)
				}
			}
		})
	}
}

// Setting a channel up connects to nothing.
func TestMisconfigurationsAreNamed(t *testing.T) {
	email := func(edit func(*notify.SMTP)) error {
		config := smtpOf(&mailServer{addr: "mail.invalid"})
		edit(&config)
		_, err := notify.Email(config)
		return err
	}
	failure := func(_ notify.Channel, err error) error { return err }
	for want, err := range map[string]error{
		"must use https":         failure(notify.Slack("http://chat.invalid" + hookPath)),
		"like https://host/path": failure(notify.Teams("https://%" + hookPath)),
		"at least 24 bytes":      failure(notify.Webhook("https://hook.invalid", "whsec_SECRETAA")),
		"in base64":              failure(notify.Webhook("https://hook.invalid", "SECRET!")),
		"like smtp://":           email(func(c *notify.SMTP) { c.URL = "mail.invalid:587" }),
		"port must be":           email(func(c *notify.SMTP) { c.URL += ":70000" }),
		"must not be in":         email(func(c *notify.SMTP) { c.URL = "smtp://user:SECRET@mail.invalid" }),
		"go together":            email(func(c *notify.SMTP) { c.Password = "" }),
		"never sent without TLS": email(func(c *notify.SMTP) { c.TLS = notify.TLSOff }),
		"the sender must":        email(func(c *notify.SMTP) { c.From = "a@example.org\r\nBcc: b@example.org" }),
		"the fallback must":      email(func(c *notify.SMTP) { c.Fallback = "" }),
		"no PEM certificate":     email(func(c *notify.SMTP) { c.CA = []byte("text") }),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
