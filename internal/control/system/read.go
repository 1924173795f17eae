package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// LookUp returns a system's answer to the query for a record. signedGrant goes with a query by a tool.
func LookUp(ctx context.Context, s policy.System, q policy.Query, signedGrant string) (answer []byte, err error) {
	token, err := TokenFor(s.Credential)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, LookupTime)
	defer cancel()
	if q.Tool == "" {
		answer, err = get(ctx, q.URL, token)
	} else {
		answer, err = callTool(ctx, q, token, signedGrant)
	}
	if err == nil && len(answer) > MaxAnswer {
		err = errTooLarge
	}
	if err != nil {
		token.Rejected() // which may be why
		return nil, token.Explain(err, LookupTime)
	}
	return token.Mask(answer), nil
}

func get(ctx context.Context, address string, token Token) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Cache-Control", "no-cache")
	token.AddTo(request.Header)
	response, err := clientOver(lookups).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, StatusError(response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, MaxAnswer+1))
}

func callTool(ctx context.Context, q policy.Query, token Token, signedGrant string) ([]byte, error) {
	session, err := connect(ctx, q.URL, token, http.Header{grant.Header: {signedGrant}})
	if err != nil {
		return nil, err
	}
	defer leave(session)
	decoded, err := session.CallTool(ctx, &mcp.CallToolParams{Name: q.Tool, Arguments: json.RawMessage(q.Arguments)})
	if err != nil {
		return nil, err
	}
	raw, err := json.Marshal(decoded)
	if err != nil {
		return nil, err
	}
	result, err := mcpwire.ReadResult(raw)
	if result.Failed {
		return nil, fmt.Errorf("the tool %s failed: %s", q.Tool, result.Output)
	}
	return result.Output, err
}

// Limits on a system's list of tools.
const (
	listTime = 15 * time.Second
	MaxTools = 2000
)

// Tools returns the list of a system that is behind the gateway, by name.
func Tools(ctx context.Context, s policy.System) ([]mcpwire.Tool, error) {
	token, err := TokenFor(s.Credential)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	raw, err := listTools(ctx, s.MCP, token)
	if err != nil {
		return nil, token.Explain(err, listTime)
	}
	return mcpwire.ReadTools(token.Mask(raw))
}

func listTools(ctx context.Context, address string, token Token) ([]byte, error) {
	session, err := connect(ctx, address, token, http.Header{})
	if err != nil {
		return nil, err
	}
	defer leave(session)
	var tools []*mcp.Tool
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if len(tools) == MaxTools {
			return nil, errors.New("the system lists more tools than Holdpoint takes")
		}
		tools = append(tools, tool)
	}
	return json.Marshal(tools)
}

func connect(ctx context.Context, address string, token Token, header http.Header) (*mcp.ClientSession, error) {
	token.AddTo(header)
	options := &mcp.ClientOptions{MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}}
	client := mcp.NewClient(&mcp.Implementation{Name: "holdpoint", Version: "1"}, options)
	transport := &mcp.StreamableClientTransport{
		Endpoint: address, HTTPClient: clientOver(mcpTransport(header)), MaxRetries: -1, DisableStandaloneSSE: true,
	}
	return client.Connect(ctx, transport, nil)
}

// leave ends a session without waiting for a system that hangs.
func leave(session *mcp.ClientSession) { go session.Close() }
