package platform

import (
	"context"
	"fmt"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Agent reads one version of an agent, or the latest for 0.
func (c *Client) Agent(ctx context.Context, id string, version int) ([]byte, error) {
	body, err := c.fetch(ctx, readTimeout, func(ctx context.Context, raw ...option.RequestOption) error {
		_, err := c.sdk.Beta.Agents.Get(ctx, id, anthropic.BetaAgentGetParams{Version: optional(int64(version))}, raw...)
		return err
	})
	if err == nil && wire.ParseSnapshot(body).ID != id {
		err = fmt.Errorf("the platform's answer is not the agent %s: %.100q", id, body)
	}
	return body, err
}
