package console

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// notice is a statement that stands out from its page.
type notice struct {
	Tone        tone
	Title, Text string
}

var warningTones = map[health.Level]tone{health.Stopped: bad, health.Impaired: warn, health.Chosen: info}

// warnings lists the reasons not to take the pages at face value.
func (c *console) warnings(ctx context.Context, state *service.State, reader *service.Account) (all []notice, err error) {
	h, err := health.Read(ctx, c.Store.Reader, state, c.Store.Now())
	if err != nil {
		return nil, err
	}
	for _, w := range h.Warnings() {
		all = append(all, notice{warningTones[w.Level], w.Title, w.Text})
	}
	mail, err := c.mailWarnings(ctx, state, reader)
	return append(all, mail...), err
}
