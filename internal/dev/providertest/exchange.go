package providertest

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// Mailbox is the one that the application may send from.
const Mailbox = "holdpoint@example.org"

// Exchange is Microsoft 365's SMTP server, and its tenant's token endpoint. It takes no password. It follows
// "Authenticate an IMAP, POP or SMTP connection using OAuth" at learn.microsoft.com. Like a relay, it also refuses gone@.
type Exchange struct {
	URL      string // for --smtp
	TokenURL string
	CA       []byte // PEM, of its STARTTLS

	mu       sync.Mutex
	tenant   Tenant
	tokens   map[string]bool // whether each has SMTP.SendAsApp
	received []Letter
}

// Tenant is what can be amiss at Microsoft 365. The zero value works.
type Tenant struct {
	SecretExpired bool
	NoConsent     bool // to SMTP.SendAsApp
	ShortTokens   bool // they last a second, and not an hour
}

// Letter is a message that the server took.
type Letter struct{ EHLO, To, Text string }

// StartExchange runs the two servers until the test ends.
func StartExchange(t testing.TB) *Exchange {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	x := &Exchange{URL: "smtp://" + url.QueryEscape(Mailbox) + "@" + listener.Addr().String(), tokens: map[string]bool{}}
	login := httptest.NewServer(http.HandlerFunc(x.token))
	x.TokenURL = login.URL + "/" + tenant + "/oauth2/v2.0/token"

	donor := httptest.NewTLSServer(nil) // for its certificate
	donor.Close()
	x.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &submission{x: x, conn: c}, nil }))
	server.TLSConfig, server.ErrorLog = &tls.Config{Certificates: donor.TLS.Certificates}, log.New(io.Discard, "", 0)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		login.Close()
		server.Close()
		listener.Close()
	})
	return x
}

// SetUp changes the tenant's settings. A token keeps the permissions that it was given with.
func (x *Exchange) SetUp(t Tenant) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.tenant = t
}

// Tokens counts those that were given out.
func (x *Exchange) Tokens() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.tokens)
}

// Take returns the letters that have come since it was last called.
func (x *Exchange) Take() (all []Letter) {
	x.mu.Lock()
	defer x.mu.Unlock()
	all, x.received = x.received, nil
	return all
}

func (x *Exchange) token(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	refuse := func(status int, code, description string) {
		answer(w, status, object{"error": code, "error_description": description + "\r\nTrace ID: " + clientSecret(r)})
	}
	switch {
	case !strings.HasPrefix(r.URL.Path, "/"+tenant+"/"):
		refuse(http.StatusBadRequest, "invalid_request", "AADSTS90002: Tenant not found.")
	case r.PostFormValue("grant_type") != "client_credentials":
		refuse(http.StatusBadRequest, "unsupported_grant_type", "AADSTS70003: The app requested an unsupported grant type.")
	case r.PostFormValue("client_id") != ClientID:
		refuse(http.StatusBadRequest, "unauthorized_client", "AADSTS700016: Application was not found in the directory.")
	case clientSecret(r) != ClientSecret:
		refuse(http.StatusUnauthorized, "invalid_client", "AADSTS7000215: Invalid client secret provided.")
	case x.tenant.SecretExpired:
		refuse(http.StatusUnauthorized, "invalid_client", "AADSTS7000222: The provided client secret keys are expired.")
	case r.PostFormValue("scope") != "https://outlook.office365.com/.default":
		refuse(http.StatusBadRequest, "invalid_scope", "AADSTS70011: The provided value for the input parameter 'scope' is not valid.")
	default:
		token, life := "SECRET"+strings.Repeat(rand.Text(), 50), 3599 // about as long as a real one
		if x.tenant.ShortTokens {
			life = 1
		}
		x.tokens[token] = !x.tenant.NoConsent
		answer(w, http.StatusOK, object{"token_type": "Bearer", "expires_in": life, "access_token": token})
	}
}

// submission is one SMTP connection.
type submission struct {
	x        *Exchange
	conn     *smtp.Conn
	admitted bool
	to       string
}

func smtpError(code int, enhanced smtp.EnhancedCode, text string) error {
	return &smtp.SMTPError{Code: code, EnhancedCode: enhanced, Message: text}
}

func (*submission) AuthMechanisms() []string { return []string{sasl.Login, "XOAUTH2"} }
func (*submission) Reset()                   {}
func (*submission) Logout() error            { return nil }

func (s *submission) Auth(mechanism string) (sasl.Server, error) {
	if mechanism != "XOAUTH2" {
		return nil, smtpError(535, smtp.EnhancedCode{5, 7, 139}, "Authentication unsuccessful, basic authentication is disabled.")
	}
	return s, nil
}

// Next is the server's side of XOAUTH2.
func (s *submission) Next(response []byte) (challenge []byte, done bool, err error) {
	if response == nil {
		return nil, false, nil
	}
	s.x.mu.Lock()
	defer s.x.mu.Unlock()
	token, isMailbox := strings.CutPrefix(string(response), "user="+Mailbox+"\x01auth=Bearer ")
	token, ends := strings.CutSuffix(token, "\x01\x01")
	s.admitted = isMailbox && ends && s.x.tokens[token]
	if !s.admitted {
		return nil, true, smtpError(535, smtp.EnhancedCode{5, 7, 3}, "Authentication unsuccessful")
	}
	return nil, true, nil
}

func (s *submission) Mail(string, *smtp.MailOptions) error {
	if !s.admitted {
		return smtpError(530, smtp.EnhancedCode{5, 7, 57}, "Client not authenticated to send mail.")
	}
	return nil
}

func (s *submission) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to = to
	if strings.HasPrefix(to, "gone@") {
		return smtpError(550, smtp.EnhancedCode{5, 1, 10}, "Recipient not found")
	}
	return nil
}

func (s *submission) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	s.x.mu.Lock()
	defer s.x.mu.Unlock()
	s.x.received = append(s.x.received, Letter{s.conn.Hostname(), s.to, string(text)})
	return err
}
