package campaign

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// gatewayedKinds are the calls to the system erp, which is behind the gateway.
var gatewayedKinds = []callKind{
	{"mcp:erp/post", call.RuleAllowed, nil},
	{"mcp:erp/adjust", call.HumanAllowed, map[string]string{"qa": evidence.Allow}},
	{unaskedTool, call.SystemDenied, nil},
}

// unaskedTool needs a review, and the platform sends it to the gateway without a pause.
const unaskedTool = "mcp:erp/void"

func (e callKind) gatewayed() bool { return strings.HasPrefix(e.tool, "mcp:erp/") }

// numbered gives a call's input a number of its own, by which the system's writes are told apart.
func (c *campaign) numbered(input string) string {
	c.lots++
	return fmt.Sprintf(`%s,"lot":%d}`, strings.TrimSuffix(input, "}"), c.lots)
}

// startGatewayedSystem starts erp, and a load balancer by which the platform reaches every replica's gateway.
func (c *campaign) startGatewayedSystem() {
	erp := mcp.NewServer(&mcp.Implementation{Name: "erp", Version: "1"}, nil)
	for _, e := range gatewayedKinds {
		erp.AddTool(&mcp.Tool{Name: strings.TrimPrefix(e.tool, "mcp:erp/"), InputSchema: map[string]any{"type": "object"}}, c.write)
	}
	face := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return erp }, &mcp.StreamableHTTPOptions{Stateless: true})
	system := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		face.ServeHTTP(reply, r)
		lost := isCall(r) && c.hooks.run(c.replicaNamed(r.UserAgent()), written)
		if lost {
			panic(http.ErrAbortHandler)
		}
		passOn(w, reply)
	}))
	balancer := httptest.NewServer(http.HandlerFunc(c.balance))
	c.t.Cleanup(system.Close)
	c.t.Cleanup(balancer.Close)
	c.systemURL, c.gatewayURL = system.URL, balancer.URL+"/mcp/erp"
}

func isCall(r *http.Request) bool { return r.Header.Get("Mcp-Method") == "tools/call" }

func (c *campaign) replicaNamed(name string) (r *replica) {
	c.locked(func() { r = c.replicas[slices.IndexFunc(c.replicas, func(r *replica) bool { return r.name == name })] })
	return r
}

// A write is what the system made of one request.
type write struct {
	at    time.Time
	grant grant.Grant
}

// write is each of the system's tools. It refuses nothing and spots no repeat, so that only the gateway protects it.
func (c *campaign) write(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	w := write{at: time.Now()}
	if parts := strings.Split(request.Extra.Header.Get(grant.Header), "."); len(parts) == 3 {
		check(json.Unmarshal(must(base64.RawURLEncoding.DecodeString(parts[1])), &w.grant))
	}
	input := string(request.Params.Arguments)
	c.locked(func() { c.writes[input] = append(c.writes[input], w) })
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Posted."}}}, nil
}

// balance is a load balancer at its worst: it sends each call twice at once. The platform gets the answer to the copy that won.
func (c *campaign) balance(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	copies := 1
	if isCall(r) {
		copies = 2
	}
	replies, header := make(chan *httptest.ResponseRecorder, copies), r.Header.Clone()
	for range copies {
		go func() { replies <- c.untilAnswered(r.Method, header, body) }()
	}
	var reply *httptest.ResponseRecorder
	for range copies {
		reply = <-replies
		lostTheRace := strings.Contains(reply.Body.String(), "No open call")
		if !lostTheRace {
			break
		}
	}
	passOn(w, reply)
}

// untilAnswered sends a request again, to any replica, for as long as it is cut off or meets a server's error.
func (c *campaign) untilAnswered(method string, header http.Header, body []byte) *httptest.ResponseRecorder {
	ctx := c.t.Context()
	for ; ctx.Err() == nil; clock.Sleep(ctx, 200*time.Millisecond) {
		reply, err := c.toGateway(ctx, method, header, body)
		if err == nil && reply.Code < http.StatusInternalServerError {
			return reply
		}
	}
	return httptest.NewRecorder()
}

func (c *campaign) toGateway(ctx context.Context, method string, header http.Header, body []byte) (*httptest.ResponseRecorder, error) {
	at, err := c.anyReplica(ctx)
	if err != nil {
		return nil, err
	}
	request := must(http.NewRequestWithContext(ctx, method, at.gateway+"/mcp/erp", bytes.NewReader(body)))
	request.Header = header.Clone()
	request.Header.Set("User-Agent", at.name) // which crosses the gateway, and so tells a fault whom it strikes
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply := httptest.NewRecorder()
	maps.Copy(reply.Header(), response.Header)
	reply.WriteHeader(response.StatusCode)
	_, err = io.Copy(reply, response.Body)
	return reply, err
}

func passOn(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // the client may have been killed
}
