package platform

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

const (
	catalogueReads = 600 // a minute: half of the limit, which a server and applications share
	catalogueTries = 4
)

// Catalogue reads agents' configurations for a command that runs once. Unlike a Client, it paces and
// repeats its own reads. It is for one goroutine.
type Catalogue struct {
	connect func(context.Context) (*Client, error)
	client  *Client // nil before the first read
	limiter *pace.Limiter
	listed  map[string]ListedAgent
}

// NewCatalogue takes the arguments of Connect. It looks for credentials only at its first read.
func NewCatalogue(choice Choice, options ...option.RequestOption) *Catalogue {
	connect := func(ctx context.Context) (*Client, error) { return Connect(ctx, choice, options...) }
	return &Catalogue{connect: connect, limiter: pace.NewLimiter(catalogueReads), listed: map[string]ListedAgent{}}
}

// List returns the ids of the workspace's agents, which Read then gives with no further request.
// With an error, it returns those that came before it.
func (c *Catalogue) List(ctx context.Context) (ids []string, err error) {
	take := func(agents []ListedAgent) error {
		for _, a := range agents {
			// Any other text could be taken for the path of a file.
			if !strings.HasPrefix(a.ID, "agent_") || strings.ContainsAny(a.ID, `./\`) {
				return fmt.Errorf("the platform lists %.100q, which is not an agent's id", a.ID)
			}
			if _, repeated := c.listed[a.ID]; !repeated {
				ids = append(ids, a.ID)
			}
			c.listed[a.ID] = a
		}
		return nil
	}
	asked := map[string]bool{}
	for p := new(Pager); !asked[p.Cursor]; {
		asked[p.Cursor] = true
		err := c.paced(ctx, func() error { return c.client.Agents(ctx, p, take) })
		if err != nil || p.Ended {
			return ids, err
		}
	}
	return ids, errors.New("the platform's pages go round in a circle")
}

// Read returns the JSON of a session, or of one version of an agent. Version 0 is the latest.
func (c *Catalogue) Read(ctx context.Context, id string, version int) (raw []byte, err error) {
	if a, ok := c.listed[id]; ok && (version == 0 || version == a.Version) {
		return a.Raw, nil
	}
	err = c.paced(ctx, func() (err error) {
		if strings.HasPrefix(id, "agent_") {
			raw, err = c.client.Agent(ctx, id, version)
			return err
		}
		session, err := c.client.Session(ctx, id)
		raw = session.Raw
		return err
	})
	return raw, err
}

// paced makes a read in its turn, and again if the platform is busy.
func (c *Catalogue) paced(ctx context.Context, read func() error) (err error) {
	if c.client == nil {
		c.client, err = c.connect(ctx)
		if err != nil {
			return err
		}
	}
	for range catalogueTries {
		if err := c.limiter.Take(ctx, pace.NewTicket(pace.Traffic, time.Now())); err != nil {
			return err
		}
		err = read()
		failure := Failure(err)
		if failure.Status != http.StatusTooManyRequests && failure.Status < http.StatusInternalServerError {
			break
		}
		c.limiter.Throttled(max(failure.RetryAfter, time.Second))
	}
	return err
}
