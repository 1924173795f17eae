package simulator_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdpoint/holdpoint/simulator"
)

// A qms is a server of the official MCP SDK. Its tool "wait" answers when the test releases it.
type qms struct {
	url       string
	stateless bool
	server    *mcp.Server
	front     atomic.Pointer[http.HandlerFunc] // if set, it answers in the server's place

	waiting, release, cancelled chan struct{}

	mu      sync.Mutex
	methods []string
	calls   []string // tool, arguments and Authorization header
	version string   // of the protocol, in the latest call
}

// inBothGenerations runs a test against a stateless server and one with sessions. The rig's session has the
// server as "qms", whose tools do not ask, and as "guarded", whose tools do.
func inBothGenerations(t *testing.T, opts simulator.Options, test func(*testing.T, *rig, *qms)) {
	t.Parallel()
	for name, stateless := range map[string]bool{"stateless": true, "sessions": false} {
		t.Run(name, func(t *testing.T) {
			q := startQMS(t, stateless)
			r := newRig(t, opts)
			r.agent = r.sim.AddAgent(mcpAgent("clerk", q.url))
			r.session = r.agent.Start(simulator.SessionOptions{MCPTokens: map[string]string{q.url: "s3"}})
			test(t, r, q)
		})
	}
}

func mcpAgent(name, url string) string {
	return fmt.Sprintf(`{"name": %q,
		"mcp_servers": [{"type": "url", "name": "qms", "url": %[2]q}, {"type": "url", "name": "guarded", "url": %[2]q}],
		"tools": [{"type": "agent_toolset_20260401"}, {"type": "mcp_toolset", "mcp_server_name": "guarded"},
			{"type": "mcp_toolset", "mcp_server_name": "qms", "default_config": {"permission_policy": {"type": "always_allow"}}}]}`,
		name, url)
}

func startQMS(t *testing.T, stateless bool) *qms {
	q := &qms{
		stateless: stateless, server: mcp.NewServer(&mcp.Implementation{Name: "qms"}, &mcp.ServerOptions{PageSize: 2}),
		waiting: make(chan struct{}, 16), release: make(chan struct{}, 16), cancelled: make(chan struct{}, 16),
	}
	for _, name := range []string{"echo", "fail", "refuse", "wait"} {
		q.server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, q.tool)
	}
	q.server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			q.mu.Lock()
			q.methods = append(q.methods, method)
			q.mu.Unlock()
			return next(ctx, method, request)
		}
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return q.server },
		&mcp.StreamableHTTPOptions{Stateless: stateless, PropagateRequestCancellation: true})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if front := q.front.Load(); front != nil {
			(*front)(w, r)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(func() { close(q.release) })
	q.url = server.URL + "/mcp"
	return q
}

func (q *qms) tool(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	name, arguments, header := request.Params.Name, string(request.Params.Arguments), request.Extra.Header
	q.mu.Lock()
	q.calls = append(q.calls, name+" "+arguments+" "+header.Get("Authorization"))
	q.version = header.Get("Mcp-Protocol-Version")
	q.mu.Unlock()
	switch name {
	case "refuse":
		return nil, &jsonrpc.Error{Code: -32005, Message: "not today"}
	case "wait":
		q.waiting <- struct{}{}
		select {
		case <-q.release:
		case <-ctx.Done():
			q.cancelled <- struct{}{}
		}
	}
	return &mcp.CallToolResult{IsError: name == "fail", Content: []mcp.Content{
		&mcp.TextContent{Text: name}, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("x")}, &mcp.TextContent{Text: arguments},
	}}, nil
}

func (q *qms) answerWith(front http.HandlerFunc) { q.front.Store(&front) }

func (q *qms) called() []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.calls)
}

func (q *qms) count(method string) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(q.methods), func(m string) bool { return m != method }))
}

func (r *rig) receive(signal <-chan struct{}) {
	r.t.Helper()
	select {
	case <-signal:
	case <-r.ctx.Done():
		r.t.Fatal("the MCP server gave no signal")
	}
}

// finish makes a call that does not ask, and returns its truth once the session has nothing left to do.
func (r *rig) finish(call simulator.Call) simulator.Truth {
	r.t.Helper()
	id := r.session.Attempt(call)[0]
	r.ok(r.session.Wait(r.ctx))
	return r.sim.Truth(id)
}
