package platform

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Probed is what the headers of an answer say, be it a refusal. A field is zero if they do not.
type Probed struct {
	Date      time.Time // the platform's time, to the second
	Workspace string
	URL       string // the base URL that the request went to, without any password
}

// Probe makes the smallest read that needs the workspace's key.
func (c *Client) Probe(ctx context.Context) (p Probed, err error) {
	var response *http.Response
	err = list[wire.Snapshot]{1, wire.ParseSnapshot, func(ctx context.Context, q pageQuery) error {
		one := anthropic.BetaSessionListParams{Limit: q.limit}
		_, err := c.sdk.Beta.Sessions.List(ctx, one, append(q.options, option.WithResponseInto(&response))...)
		return err
	}}.read(ctx, c, &Pager{}, func([]wire.Snapshot) error { return nil })
	if response != nil {
		p.Date, _ = http.ParseTime(response.Header.Get("Date"))
		p.Workspace = c.confinement.workspaceOf(response)
		asked := response.Request.URL
		p.URL = asked.Scheme + "://" + asked.Host + strings.TrimSuffix(asked.Path, "/v1/sessions")
	}
	return p, err
}
