package store

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// ToolsCalled lists, in order, the tools of the calls that are within reach.
func (r Reader) ToolsCalled(ctx context.Context) (tools []string, _ error) {
	reach := ReachOf(ctx)
	// Within a reach, the query could not step through the index.
	seen, err := r.dimensions(Unlimited(ctx), func(d call.ReportDimensions) bool { return reach.Has(d.Workflow) })
	for _, d := range seen {
		tools = append(tools, d.Tool)
	}
	slices.Sort(tools)
	return slices.Compact(tools), err
}

// ToolOf returns the name of a call's tool. It is empty if the call's own event has not arrived.
func (r Reader) ToolOf(ctx context.Context, key CallKey) (string, error) {
	tools, err := column[string](ctx, r.q, `SELECT tool FROM calls WHERE session = $1 AND id = $2 AND class <> ''`, key.Session, key.ID)
	if len(tools) == 0 {
		return "", err
	}
	return tools[0], err
}
