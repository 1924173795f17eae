package simulator

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An mcpServer is what a session keeps one connection to. So a new token makes a new connection.
type mcpServer struct{ name, url, token string }

// An mcpConnection is shared by the threads of a session. Its methods do I/O, so they run without the lock.
type mcpConnection struct {
	server mcpServer
	stop   context.CancelFunc
	users  sync.WaitGroup

	ready  chan struct{} // closed once client and err are set
	client *mcp.ClientSession
	err    error
}

// connection returns the session's connection to a server, which may still be opening. The caller must
// call users.Done when it has finished with it.
func (s *Session) connection(server mcpServer) *mcpConnection {
	if conn := s.connections[server]; conn != nil && !conn.failedToOpen() {
		conn.users.Add(1)
		return conn
	}
	s.disconnect(s.connections[server])
	ctx, stop := context.WithCancel(s.sim.ctx)
	conn := &mcpConnection{server: server, stop: stop, ready: make(chan struct{})}
	conn.users.Add(1)
	s.connections[server] = conn
	s.sim.workers.Go(func() { conn.keep(ctx) })
	return conn
}

// disconnect lets no further call use conn, which closes when its calls have ended. A nil conn is ignored.
func (s *Session) disconnect(conn *mcpConnection) {
	if conn != nil && s.connections[conn.server] == conn {
		delete(s.connections, conn.server)
		conn.stop()
	}
}

func (conn *mcpConnection) failedToOpen() bool {
	select {
	case <-conn.ready:
		return conn.err != nil
	default:
		return false
	}
}

// keep opens the connection, and closes it once ctx has ended and no call uses it.
func (conn *mcpConnection) keep(ctx context.Context) {
	transport := newMCPTransport(conn.server.token)
	defer transport.base.CloseIdleConnections()
	conn.err = conn.open(ctx, transport)
	close(conn.ready)
	<-ctx.Done()
	conn.users.Wait()
	if conn.client != nil {
		conn.client.Close()
	}
}

func (conn *mcpConnection) open(ctx context.Context, transport http.RoundTripper) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "simulator", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}, // it would repeat a tools/call
	})
	client.AddSendingMiddleware(errorsAsResults)
	conn.client, err = client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: conn.server.url, HTTPClient: &http.Client{Transport: transport}, MaxRetries: -1, DisableStandaloneSSE: true,
	}, nil)
	if err != nil {
		return err
	}
	for _, err := range conn.client.Tools(ctx, nil) {
		if err != nil {
			return err
		}
	}
	return nil
}

// errorsAsResults makes an error result of a server's JSON-RPC error to a tools/call. That is an answer
// and not a failed connection. It also keeps the SDK from repeating the call, as it does for one code.
func errorsAsResults(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		refusal, isRPC := errors.AsType[*jsonrpc.Error](err)
		if method != "tools/call" || !isRPC || raisedByClient(refusal) {
			return result, err
		}
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: refusal.Message}}}, nil
	}
}

// raisedByClient recognises the SDK's own failures. It does not export them, and a server may use their codes.
func raisedByClient(err *jsonrpc.Error) bool {
	return err.Message == "rejected by transport" || err.Message == "connection is closing"
}

// await returns nil once the connection is open.
func (conn *mcpConnection) await(ctx context.Context) error {
	select {
	case <-conn.ready:
		return errors.Join(conn.err, ctx.Err())
	case <-ctx.Done():
		return ctx.Err()
	}
}

// An mcpAnswer is what a server returned for a tools/call, or else why it did not.
type mcpAnswer struct {
	texts   []string
	isError bool
	err     error
}

// call sends one tools/call on an open connection.
func (conn *mcpConnection) call(ctx context.Context, tool, input string) mcpAnswer {
	result, err := conn.client.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(input)})
	if err != nil {
		return mcpAnswer{err: err}
	}
	if result.NeedsInput() {
		return mcpAnswer{texts: []string{"The server asked for more input, which the platform cannot give."}, isError: true}
	}
	answer := mcpAnswer{isError: result.IsError}
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			answer.texts = append(answer.texts, text.Text)
		}
	}
	return answer
}
