package platform

import (
	"context"
	"fmt"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// Agent reads one version of an agent, or the latest for 0.
func (c *Client) Agent(ctx context.Context, id string, version int) ([]byte, error) {
	body, err := c.fetch(ctx, func(ctx context.Context, raw ...option.RequestOption) error {
		_, err := c.sdk.Beta.Agents.Get(ctx, id, anthropic.BetaAgentGetParams{Version: optional(int64(version))}, raw...)
		return err
	})
	if err == nil && wire.ParseSnapshot(body).ID != id {
		err = fmt.Errorf("the platform's answer is not the agent %s: %.100q", id, body)
	}
	return body, err
}

const agentsPerPage = 100

// ListedAgent is the latest version of an agent.
type ListedAgent struct {
	ID      string `json:"id"` // empty if Raw is not an agent
	Version int    `json:"version"`
	Raw     []byte `json:"-"`
}

// Agents reads a page of the workspace's agents, without the archived ones.
func (c *Client) Agents(ctx context.Context, p *Pager, take func([]ListedAgent) error) error {
	parse := func(raw []byte) ListedAgent {
		a := ListedAgent{Raw: raw}
		_ = json.Unmarshal(raw, &a, rawjson.Lenient) // the caller sees what is missing
		return a
	}
	return list[ListedAgent]{agentsPerPage, parse, func(ctx context.Context, q pageQuery) error {
		_, err := c.sdk.Beta.Agents.List(ctx, anthropic.BetaAgentListParams{Limit: q.limit, Page: q.page}, q.options...)
		return err
	}}.read(ctx, c, p, take)
}
