package notify_test

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/go-json-experiment/json"
)

const (
	smtpPassword = "SECRET-password"
	hookPath     = "/hooks/SECRET-path"
	hookSecret   = "whsec_SECRETSECRETSECRETSECRETSECRETSECRETSECRETAA"
)

// received collects what a server was sent.
type received[T any] struct {
	mu  sync.Mutex
	all []T
}

func (r *received[T]) add(item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = append(r.all, item)
}

// take returns what has come since it was last called.
func (r *received[T]) take() (all []T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all, r.all = r.all, nil
	return all
}

type letter struct {
	to, subject, body string
	header            mail.Header
	raw               string
	encrypted         bool
}

// mailServer knows every mailbox but gone@. Its refusals repeat the password, as a careless server's might.
type mailServer struct {
	received[letter]
	addr string
	ca   []byte
}

type encryption int

const (
	noTLS encryption = iota
	startTLS
	implicitTLS
)

func newMailServer(t testing.TB, how encryption) *mailServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m := &mailServer{addr: listener.Addr().String()}
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &mailSession{server: m, conn: c}, nil }))
	server.AllowInsecureAuth, server.ErrorLog = true, log.New(io.Discard, "", 0)
	if how != noTLS {
		donor := httptest.NewTLSServer(nil) // for its certificate
		donor.Close()
		server.TLSConfig = &tls.Config{Certificates: donor.TLS.Certificates}
		m.ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})
	}
	if how == implicitTLS {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		server.Close()
		listener.Close()
	})
	return m
}

type mailSession struct {
	server *mailServer
	conn   *smtp.Conn
	known  bool
	to     string
}

func (*mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }
func (*mailSession) Reset()                   {}
func (*mailSession) Logout() error            { return nil }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.known = user == "holdpoint" && password == smtpPassword; !s.known {
			return errors.New("not " + password)
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(string, *smtp.MailOptions) error {
	if !s.known {
		return &smtp.SMTPError{Code: 530, Message: "who are you?"}
	}
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.to = to; strings.HasPrefix(to, "gone@") {
		return &smtp.SMTPError{Code: 550, Message: "no such mailbox, " + smtpPassword}
	}
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	m, err := mail.ReadMessage(strings.NewReader(string(raw)))
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(m.Body))
	_, encrypted := s.conn.TLSConnectionState()
	s.server.add(letter{s.to, m.Header.Get("Subject"), string(body), m.Header, string(raw), encrypted})
	return err
}

type post struct {
	header http.Header
	body   []byte
}

func (p post) id() string { return p.header.Get("Webhook-Id") }

type payload struct {
	Type string `json:"type"`
	Data struct {
		Title string `json:"title"`
		URL   string `json:"url"`
		Count int    `json:"count"`
	} `json:"data"`
}

func decode[T any](t testing.TB, p post) (v T) {
	t.Helper()
	if err := json.Unmarshal(p.body, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// hookServer takes posts, and accepts them until told otherwise.
type hookServer struct {
	received[post]
	*httptest.Server
	url    string
	answer http.HandlerFunc
}

func newHookServer(t testing.TB) *hookServer {
	h := &hookServer{}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		h.add(post{r.Header, body})
		h.mu.Lock()
		answer := h.answer
		h.mu.Unlock()
		if answer != nil {
			answer(w, r)
		}
	}))
	t.Cleanup(h.Close)
	h.url = h.URL + hookPath
	return h
}

func (h *hookServer) answers(answer http.HandlerFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answer = answer
}

// refuses makes the server answer with a status, headers in pairs, and the path that was asked for.
func (h *hookServer) refuses(status int, headers ...string) {
	h.answers(func(w http.ResponseWriter, r *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		http.Error(w, r.URL.Path, status)
	})
}
