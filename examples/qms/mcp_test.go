package qms_test

import (
	"crypto/ed25519"
	"encoding/base64"
	stdjson "encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/grant"
)

// gateway stands in for Holdpoint's: it serves a key, and adds the token and a grant to requests.
type gateway struct {
	key   ed25519.PrivateKey
	grant atomic.Value
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	x := base64.RawURLEncoding.EncodeToString(g.key.Public().(ed25519.PublicKey))
	fmt.Fprintf(w, `{"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": "k1", "x": %q}]}`, x)
}

func (g *gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer secret")
	if token, _ := g.grant.Load().(string); token != "" {
		r.Header.Set(grant.Header, token)
	}
	return http.DefaultTransport.RoundTrip(r)
}

// allow sets the grant of the next calls, or takes it away if decision is nil.
func (g *gateway) allow(t *testing.T, tool, arguments string, decision jwt.MapClaims) {
	if decision == nil {
		g.grant.Store("")
		return
	}
	digest, err := grant.CanonicalDigest([]byte(arguments))
	if err != nil {
		t.Fatal(err)
	}
	claims := jwt.MapClaims{"aud": "qms", "exp": time.Now().Add(grant.Life).Unix(), "tool": tool, "canonical_digest": digest}
	maps.Copy(claims, decision)
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
	token.Header["kid"], token.Header["typ"] = "k1", grant.Type
	signed, err := token.SignedString(g.key)
	if err != nil {
		t.Fatal(err)
	}
	g.grant.Store(signed)
}

func TestMCPChangesNeedAGrantAndNameItsSigners(t *testing.T) {
	t.Run("stateless", func(t *testing.T) { testMCP(t, true) })
	t.Run("sessions", func(t *testing.T) { testMCP(t, false) })
}

func testMCP(t *testing.T, stateless bool) {
	gateway := &gateway{key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	keys := httptest.NewServer(gateway)
	defer keys.Close()
	system := qms.New(qms.Record{ID: "DEV-1", Version: 3, Fields: map[string]string{"status": "open"}})
	server := httptest.NewServer(system.MCPHandler("secret", &grant.Checker{KeysURL: keys.URL + grant.KeysPath, System: "qms"}, stateless))
	defer server.Close()

	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	if session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: server.URL}, nil); err == nil {
		session.Close()
		t.Error("a client with no token connected")
	}
	transport := &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: &http.Client{Transport: gateway}}
	session, err := client.Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if version := session.InitializeResult().ProtocolVersion; (version == "2026-07-28") != stateless || (session.ID() == "") != stateless {
		t.Errorf("the protocol is %s, with the session %q", version, session.ID())
	}
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil || (tool.Annotations != nil && tool.Annotations.ReadOnlyHint) != strings.HasPrefix(tool.Name, "get_") {
			t.Errorf("listed %+v: %v", tool, err)
		}
	}

	const (
		closing = `{"deviation_id": "DEV-1", "expected_version": 3, "changes": {"status": "closed"}}`
		batch   = `{"batch_id": "B-1"}`
	)
	rule := jwt.MapClaims{"jti": "b", "decided_by": "rule"}
	person := jwt.MapClaims{
		"jti": "a", "decided_by": "human", "session_id": "sesn_1", "call_id": "call_1", "requester": "operator",
		"approvals": []grant.Approver{{User: "qa", Name: "QA reviewer", Role: "quality"}},
	}
	for _, step := range []struct {
		tool, arguments string
		decision        jwt.MapClaims
		refused         bool
		want            string
	}{
		{"get_deviation", `{"deviation_id": "DEV-1"}`, nil, false, `"version":3`},
		{"get_deviation", `{"deviation_id": "DEV-2"}`, nil, true, "no such record"},
		{"get_deviation", `{"Deviation_ID": "DEV-1"}`, nil, true, "Deviation_ID"},
		{"update_deviation", closing, nil, true, "no Holdpoint-Grant"},
		{"update_deviation", closing, jwt.MapClaims{"tool": "release_batch"}, true, "for the tool"},
		{"update_deviation", `{"Deviation_ID": "DEV-2", ` + closing[1:], person, true, "Deviation_ID"},
		{"update_deviation", closing, person, false, "AUD-0001"},
		{"update_deviation", closing, person, false, "AUD-0001"},
		{"update_deviation", closing, rule, true, "at version 4"},
		{"update_deviation", strings.Replace(closing, "3", "4.0", 1), rule, false, "AUD-0002"},
		{"get_batch", batch, nil, false, "quarantined"},
		{"release_batch", batch, nil, true, "no Holdpoint-Grant"},
		{"release_batch", batch, rule, true, "a person"},
		{"release_batch", batch, person, false, "released"},
	} {
		gateway.allow(t, step.tool, step.arguments, step.decision)
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: stdjson.RawMessage(step.arguments)})
		if err != nil {
			t.Fatal(err)
		}
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError != step.refused || (result.StructuredContent == nil) != step.refused || !strings.Contains(text, step.want) {
			t.Errorf("%+v gave %s", step, text)
		}
	}

	closed := map[string]string{"status": "closed"}
	want := map[string]qms.Change{
		"a": {
			ExpectedVersion: 3, Fields: closed, By: "The agent of session sesn_1, for operator",
			Approvers: []string{"QA reviewer (qa), as quality"}, Reference: "call_1",
		},
		"b": {ExpectedVersion: 4, Fields: closed, By: "An agent"},
	}
	got := map[string]qms.Change{}
	for _, entry := range system.Trail() {
		got[entry.Key] = entry.Change
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
