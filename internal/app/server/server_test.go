package server

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestPasswordsNeverCrossANetworkInClear(t *testing.T) {
	const local, open, public = "127.0.0.1:8420", ":8420", "https://holdpoint.example.com"
	for a, want := range map[Address]string{
		{Listen: local}: "",
		{Listen: "[::1]:8420", PublicURL: "http://localhost:9000/"}:  "",
		{Listen: open, PublicURL: public, BehindProxy: true}:         "",
		{Listen: open, PublicURL: public, TLSCert: "c", TLSKey: "k"}: "",
		{Listen: open}: "in clear",
		{Listen: "0.0.0.0:8420", PublicURL: public}:                        "in clear",
		{Listen: local, TLSCert: "c"}:                                      "go together",
		{Listen: local, BehindProxy: true}:                                 "give --public-url",
		{Listen: local, PublicURL: public}:                                 "--behind-proxy",
		{Listen: open, PublicURL: "http://example.com", BehindProxy: true}: "https://",

		{Listen: local, ProxyListen: "127.0.0.1:8422"}: "",
		{Listen: local, ProxyListen: ":8422"}:          "in clear",
		{Listen: local, ProxyListen: local}:            "the console's address",
		{Listen: local, ProxyListen: "8422"}:           "such as 127.0.0.1:8422",
	} {
		if err := a.Check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", a, err, want)
		}
	}
}

func TestPublicURLIsAnOrigin(t *testing.T) {
	for _, typo := range []string{
		"example.com", "htps://example.com", "https:/example.com", "https://",
		"https://example.com/console", "https://example.com?", "https://example.com#top",
		"https://qa:secret@example.com", "https://example..com", "https://example.com:",
		"https://example.com:84200", "https://example.com ", "https://https://example.com",
	} {
		if u, err := (Address{PublicURL: typo}).public(); err == nil {
			t.Errorf("%q was taken as %s", typo, u)
		}
	}
	u, err := (Address{PublicURL: "HTTPS://Holdpoint.Example.com:443/"}).public()
	if err != nil || u.String() != "https://holdpoint.example.com" {
		t.Errorf("the origin is %s: %v", u, err)
	}
}

func TestSignInsAreBoundedForEachClient(t *testing.T) {
	for _, viaProxy := range []bool{false, true} {
		now := time.Now()
		g := &guard{next: http.NotFoundHandler(), viaProxy: viaProxy, now: func() time.Time { return now }}
		limited := func(path, forwarded string) bool {
			r, w := httptest.NewRequest(http.MethodPost, path, nil), httptest.NewRecorder()
			r.Header.Set("X-Forwarded-For", forwarded)
			g.ServeHTTP(w, r)
			return w.Code == http.StatusTooManyRequests
		}
		for range signInBurst {
			if limited("/signin", "2001:db8::1") {
				t.Fatal("a sign-in within the burst was refused")
			}
		}
		if !limited("/api/v1/sign-in", "198.51.100.7, 2001:db8::2") || limited("/sign", "2001:db8::1") {
			t.Error("the limit must cover the client's whole network, and nothing but sign-ins")
		}
		if limited("/signin", "198.51.100.7") == viaProxy {
			t.Errorf("with a proxy %t, the header was not treated accordingly", viaProxy)
		}
		if now = now.Add(signInEvery); limited("/signin", "2001:db8::1") {
			t.Error("the limit never lifts")
		}
	}
}

func TestServesTLSWhileTheProviderIsDown(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t))
	f.Person("reviewer", "QA reviewer")
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	address, roots := certified(t, f)
	ctx, stop := context.WithCancel(t.Context())
	s, err := Start(ctx, Config{
		Config: node.Config{
			Store: f.Store, Platform: platform.New(sim.ClientOptions()...), Logger: slog.New(slog.DiscardHandler), Policy: policy.None(),
		},
		Address: address, Provider: identity.ProviderConfig{Issuer: down.URL, ClientID: "holdpoint", Groups: []string{"quality=qa"}},
	})
	f.Must(err)
	ended := make(chan error)
	go func() { ended <- s.Run(ctx) }()
	client := &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	defer func() {
		client.CloseIdleConnections()
		stop()
		if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}()

	for path, want := range map[string]int{"/signin/provider": http.StatusForbidden, "/signin": http.StatusSeeOther} {
		response, err := client.PostForm(s.URL+path, url.Values{"user": {"reviewer"}, "password": {gatetest.Password}})
		f.Must(err)
		f.Must(response.Body.Close())
		if response.StatusCode != want || response.Header.Get("Strict-Transport-Security") == "" {
			t.Errorf("%s answered %s with %v", path, response.Status, response.Header)
		}
		cookies := response.Cookies()
		exposed := func(c *http.Cookie) bool { return !c.Secure || !strings.HasPrefix(c.Name, "__Host-") }
		if want == http.StatusSeeOther && (len(cookies) == 0 || slices.ContainsFunc(cookies, exposed)) {
			t.Errorf("the cookies are %v", cookies)
		}
	}
}

// certified returns a loopback address with a new certificate for localhost.
func certified(t *testing.T, f *gatetest.Stage) (Address, *x509.CertPool) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	f.Must(err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	f.Must(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	f.Must(err)
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	both := slices.Concat(chain, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	file, roots := filepath.Join(t.TempDir(), "tls.pem"), x509.NewCertPool()
	f.Must(os.WriteFile(file, both, 0o600))
	roots.AppendCertsFromPEM(both)
	return Address{Listen: "127.0.0.1:0", TLSCert: file, TLSKey: file}, roots
}
