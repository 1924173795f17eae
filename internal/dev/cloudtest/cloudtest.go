// Package cloudtest puts a loopback door in front of a simulator, which takes the credentials of each
// platform as that platform would, and issues their tokens.
package cloudtest

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"

	"github.com/holdpoint/holdpoint/simulator"
)

// Secret is a part of every credential here, so that a test can look for it in what was printed.
const Secret = "canary"

// What the door accepts.
const (
	Workspace = simulator.DefaultWorkspaceID
	APIKey    = Secret + "-key"
	Identity  = Secret + "-identity"

	issued       = Secret + "-issued"
	awsKeyID     = "AKIDEXAMPLE"
	awsSecretKey = Secret + "-aws"
	awsSession   = Secret + "-session"
	awsRegion    = "eu-west-1"
)

// Door stands in for the platform's front, the issuers of tokens and the metadata servers. Like a cloud
// that does not tell, it names no workspace in its responses.
type Door struct {
	URL string

	// IssuerStatus, unless it is 0, is the answer to each request for a token. Disconnect gives none.
	IssuerStatus atomic.Int64
	// Issued counts the tokens given out.
	Issued atomic.Int64

	t      testing.TB
	inside *httputil.ReverseProxy
}

// Disconnect is an IssuerStatus that closes the connection.
const Disconnect = -1

// Open starts a door.
func Open(t testing.TB, sim *simulator.Simulator) *Door {
	target, _ := url.Parse(sim.URL()) // it is well formed
	d := &Door{t: t, inside: &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(target)
			p.Out.Header.Set("Authorization", "Bearer "+simulator.DefaultAPIKey)
		},
		ModifyResponse: func(r *http.Response) error {
			r.Header.Del("Anthropic-Workspace-Id")
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}}
	mux := http.NewServeMux() // whose 404 is the answer of a metadata server with no account
	mux.HandleFunc("/v1/", d.byBearer)
	mux.HandleFunc("/aws/", d.bySignature)
	mux.HandleFunc("/google/workspaces/{workspace}/invoke/", d.onGoogle)
	mux.HandleFunc("POST /v1/oauth/token", d.issuer(d.exchange))
	mux.HandleFunc("POST /google/token", d.issuer(d.googleToken))
	mux.HandleFunc("POST /sts/", d.issuer(d.assumeRole))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != "" {
			t.Errorf("a request was meant for %s", r.URL.Host)
			panic(http.ErrAbortHandler)
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	d.URL = server.URL
	return d
}

// Env returns the variables that keep every platform's SDK on the door, and no credentials.
func (d *Door) Env() []string {
	return []string{
		"ANTHROPIC_BASE_URL=" + d.URL, "ANTHROPIC_AWS_BASE_URL=" + d.URL + "/aws", "AWS_REGION=" + awsRegion,
		"ANTHROPIC_GOOGLE_CLOUD_BASE_URL=" + d.URL + "/google/workspaces/" + Workspace + "/invoke",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL_STS=" + d.URL + "/sts/", "AWS_MAX_ATTEMPTS=1",
		"GCE_METADATA_HOST=" + strings.TrimPrefix(d.URL, "http://"),
		"HTTPS_PROXY=" + d.URL, "HTTP_PROXY=" + d.URL, // so that a request for any other host ends here too
	}
}

// File returns the path of a new file.
func (d *Door) File(content string) string {
	path := filepath.Join(d.t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		d.t.Fatal(err)
	}
	return path
}

// Federation returns the variables for an exchange of tokens.
func (d *Door) Federation() []string {
	return []string{
		"ANTHROPIC_FEDERATION_RULE_ID=fdrl_1", "ANTHROPIC_ORGANIZATION_ID=org", "ANTHROPIC_IDENTITY_TOKEN_FILE=" + d.File(Identity+"\n"),
	}
}

// AWSKeys returns the variables for AWS, with access keys.
func (d *Door) AWSKeys() []string {
	return []string{
		"HOLDPOINT_PLATFORM=aws", "ANTHROPIC_AWS_WORKSPACE_ID=" + Workspace, "AWS_ACCESS_KEY_ID=" + awsKeyID,
		"AWS_SECRET_ACCESS_KEY_FILE=" + d.File(awsSecretKey+"\r\n"), "AWS_SESSION_TOKEN=" + awsSession,
	}
}

// AWSRole returns the variables for AWS, with a role as a pod has it.
func (d *Door) AWSRole() []string {
	return []string{
		"HOLDPOINT_PLATFORM=aws", "ANTHROPIC_AWS_WORKSPACE_ID=" + Workspace,
		"AWS_ROLE_ARN=arn:aws:iam::123456789012:role/holdpoint", "AWS_WEB_IDENTITY_TOKEN_FILE=" + d.File(Identity),
	}
}

var googleKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // it fails only on a size that is too small
	return key
})

// Google returns the variables for Google Cloud, with a service account's key.
func (d *Door) Google() []string {
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(googleKey())})
	account, _ := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "holdpoint@example.org", "private_key": string(key),
		"token_uri": d.URL + "/google/token",
	})
	return []string{"HOLDPOINT_PLATFORM=google-cloud", "GOOGLE_APPLICATION_CREDENTIALS=" + d.File(string(account))}
}

// refuse quotes the request's credentials, as a careless server might.
func refuse(w http.ResponseWriter, r *http.Request, status int, why string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	quoted := r.Header.Get("Authorization") + r.Header.Get("X-Amz-Security-Token")
	_ = json.MarshalWrite(w, map[string]string{"message": why + ": " + quoted})
}

func (d *Door) byBearer(w http.ResponseWriter, r *http.Request) {
	switch strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") {
	case APIKey, issued:
		d.inside.ServeHTTP(w, r)
	case Secret + "-old":
		refuse(w, r, http.StatusUnauthorized, "the key has expired")
	default:
		refuse(w, r, http.StatusUnauthorized, "unknown key")
	}
}

func (d *Door) onGoogle(w http.ResponseWriter, r *http.Request) {
	workspace := r.PathValue("workspace")
	r.Header.Set("Anthropic-Workspace-Id", cmp.Or(r.Header.Get("Anthropic-Workspace-Id"), workspace))
	http.StripPrefix("/google/workspaces/"+workspace+"/invoke", http.HandlerFunc(d.byBearer)).ServeHTTP(w, r)
}

// issuer serves a request for a token by issue, which returns "" to refuse it.
func (d *Door) issuer(issue func(*http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, answer := int(d.IssuerStatus.Load()), issue(r)
		switch {
		case status == Disconnect:
			panic(http.ErrAbortHandler)
		case status == 0 && answer != "":
			d.Issued.Add(1)
		case strings.HasPrefix(r.URL.Path, "/sts"):
			w.WriteHeader(cmp.Or(status, http.StatusBadRequest))
			answer = `<ErrorResponse><Error><Code>InvalidIdentityToken</Code><Message>` + Identity + `</Message></Error></ErrorResponse>`
		default:
			w.WriteHeader(cmp.Or(status, http.StatusBadRequest))
			answer = `{"error": "invalid_grant", "error_description": "` + Identity + `"}`
		}
		_, _ = io.WriteString(w, answer)
	}
}

const token = `{"access_token": "` + issued + `", "token_type": "Bearer", "expires_in": 3600}`

func (d *Door) exchange(r *http.Request) string {
	var request map[string]string
	if json.UnmarshalRead(r.Body, &request) != nil || request["assertion"] != Identity || request["workspace_id"] != Workspace {
		return ""
	}
	return token
}

func (d *Door) googleToken(r *http.Request) string {
	if _, err := jwt.Parse(r.FormValue("assertion"), func(*jwt.Token) (any, error) { return googleKey().Public(), nil }); err != nil {
		return ""
	}
	return token
}

func (d *Door) assumeRole(r *http.Request) string {
	if r.FormValue("WebIdentityToken") != Identity {
		return ""
	}
	return fmt.Sprintf(`<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>`+
		`<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken>`+
		`<Expiration>2099-01-01T00:00:00Z</Expiration>`+
		`</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, awsKeyID, awsSecretKey, awsSession)
}
