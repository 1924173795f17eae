package platform

import (
	"context"
	"net/http"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/wire"
)

// Probe makes the smallest read that needs the workspace's key. date is the platform's time, to the
// second, which a refusal gives too. It is zero if there was no answer, or none with a date.
func (c *Client) Probe(ctx context.Context) (date time.Time, err error) {
	var response *http.Response
	_, err = list(ctx, wire.ParseSnapshot, func(ctx context.Context, raw option.RequestOption) error {
		_, err := c.sdk.Beta.Sessions.List(ctx, anthropic.BetaSessionListParams{Limit: anthropic.Int(1)}, raw, option.WithResponseInto(&response))
		return err
	})
	if response != nil {
		date, _ = http.ParseTime(response.Header.Get("Date"))
	}
	return date, err
}
