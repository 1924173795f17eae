package qms

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdpoint/holdpoint/grant"
)

// MCPHandler serves the system over MCP: in the 2026-07-28 protocol if stateless is set, and otherwise
// with sessions. Every request needs token as its bearer token.
//
//	get_deviation     gives a [Record]
//	update_deviation  needs a grant, and gives a [Receipt]
//	get_batch         gives the same answer for every batch
//	release_batch     needs a grant that a person approved, and stores nothing
func (s *System) MCPHandler(token string, checker *grant.Checker, stateless bool) http.Handler {
	t, reads := tools{s, checker}, &mcp.ToolAnnotations{ReadOnlyHint: true}
	server := mcp.NewServer(&mcp.Implementation{Name: "qms", Version: "1"}, nil)
	// The SDK holds the arguments to a schema of the handler's input type, which allows no other key.
	// So "Deviation_ID" cannot name another record than the one that was judged.
	mcp.AddTool(server, &mcp.Tool{Name: "get_deviation", Description: "Reads a deviation.", Annotations: reads}, t.getDeviation)
	mcp.AddTool(server, &mcp.Tool{Name: "update_deviation", Description: "Sets some of a deviation's fields."}, t.updateDeviation)
	mcp.AddTool(server, &mcp.Tool{Name: "get_batch", Description: "Reads a batch's status.", Annotations: reads}, t.getBatch)
	mcp.AddTool(server, &mcp.Tool{Name: "release_batch", Description: "Releases a batch."}, t.releaseBatch)

	options := &mcp.StreamableHTTPOptions{Stateless: stateless}
	next := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !bears(r, token) {
			http.Error(w, "every request needs the token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

type tools struct {
	system  *System
	checker *grant.Checker
}

type deviationInput struct {
	ID string `json:"deviation_id"`
}

type updateInput struct {
	ID              string            `json:"deviation_id"`
	ExpectedVersion int               `json:"expected_version"`
	Changes         map[string]string `json:"changes"`
}

type batchInput struct {
	ID string `json:"batch_id"`
}

type batch struct {
	ID     string `json:"id"`
	Status string `json:"status"`
}

func (t tools) getDeviation(_ context.Context, _ *mcp.CallToolRequest, in deviationInput) (*mcp.CallToolResult, Record, error) {
	record, ok := t.system.Records()[in.ID]
	if !ok {
		return nil, Record{}, ErrNotFound
	}
	return nil, record, nil
}

func (t tools) updateDeviation(ctx context.Context, req *mcp.CallToolRequest, in updateInput) (*mcp.CallToolResult, Receipt, error) {
	g, err := t.checker.Check(ctx, req.Extra.Header, req.Params.Name, req.Params.Arguments)
	if err != nil {
		return nil, Receipt{}, err
	}
	change := Change{ExpectedVersion: in.ExpectedVersion, Fields: in.Changes, By: "An agent", Reference: g.CallID}
	if g.Session != "" {
		change.By = "The agent of session " + g.Session
	}
	if g.Requester != "" {
		change.By += ", for " + g.Requester
	}
	for _, a := range g.Approvers {
		change.Approvers = append(change.Approvers, fmt.Sprintf("%s (%s), as %s", a.Name, a.User, a.Role))
	}
	// The key comes from the grant, since nothing signs the Idempotency-Key header.
	receipt, err := t.system.Apply(in.ID, g.IdempotencyKey, change)
	return nil, receipt, err
}

func (tools) getBatch(_ context.Context, _ *mcp.CallToolRequest, in batchInput) (*mcp.CallToolResult, batch, error) {
	return nil, batch{in.ID, "quarantined"}, nil
}

func (t tools) releaseBatch(ctx context.Context, req *mcp.CallToolRequest, in batchInput) (*mcp.CallToolResult, batch, error) {
	g, err := t.checker.Check(ctx, req.Extra.Header, req.Params.Name, req.Params.Arguments)
	if err != nil {
		return nil, batch{}, err
	}
	if g.DecidedBy != "human" || len(g.Approvers) == 0 {
		return nil, batch{}, errors.New("a batch is released only when a person has approved")
	}
	return nil, batch{in.ID, "released"}, nil
}
