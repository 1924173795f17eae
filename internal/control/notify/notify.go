// Package notify tells people that something in the console needs them, by e-mail, Slack, Teams
// or a signed webhook.
//
// A notice is made of this package's own sentences, a count, times and a link. No text from an
// agent, a person or a policy is ever in one, and nothing in one can sign.
//
// Each channel follows the log behind a cursor of its own, into an outbox of its own, so that
// none waits for another and the gate waits for none.
package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
)

const (
	lookEvery   = time.Second
	sendTimeout = 15 * time.Second
)

// Channel is one way of reaching people.
type Channel struct {
	Name string

	// fallback is the address for what reaches no account. It is empty unless the channel is one
	// that addresses people, and not a room.
	fallback string
	send     func(context.Context, message) *fault

	// Probe connects and signs in as a notice would, and sends nothing. Only e-mail has one.
	Probe func(context.Context) (encrypted bool, err error)
}

// Test sends a test notice, outside any outbox. to replaces the fallback address, if it is given.
func (c Channel) Test(ctx context.Context, consoleURL, to string) error {
	m := compose(topicTest, notice{ID: newID(), Subjects: []subject{{Time: time.Now().UTC()}}}, "", consoleURL)
	m.Address = cmp.Or(to, c.fallback)
	if f := c.try(ctx, m); f != nil {
		return errors.New(f.cause)
	}
	return nil
}

func (c Channel) try(ctx context.Context, m message) *fault {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return c.send(ctx, m)
}

func newID() string { return "msg_" + rand.Text() }

// Notifier sends a store's notices. Two at once on one store do no harm.
type Notifier struct{ couriers []*courier }

// courier serves one channel.
type courier struct {
	Channel
	store   *store.Store
	url     string
	log     *slog.Logger
	outbox  store.Notes[slot]
	reached *cursor // ahead of the stored cursor by entries that gave no notice; nil until read
}

// New returns a notifier whose links begin with consoleURL.
func New(s *store.Store, channels []Channel, consoleURL string, log *slog.Logger) *Notifier {
	n := &Notifier{}
	for _, c := range channels {
		n.couriers = append(n.couriers, &courier{
			Channel: c, store: s, url: consoleURL, log: log.With("channel", c.Name),
			outbox: store.Notes[slot]("notice-outbox/" + c.Name),
		})
	}
	return n
}

// Run sends notices until ctx ends. It always returns nil, since no fault here may stop the gate.
func (n *Notifier) Run(ctx context.Context) error {
	return n.each(func(c *courier) error {
		c.log.Info("sending notices", "links", c.url)
		for {
			pause := lookEvery
			if err := c.pass(ctx); err != nil && ctx.Err() == nil {
				c.log.Error("notices are held up by the store", "error", err)
				pause *= 10
			}
			if !clock.Sleep(ctx, pause) {
				return nil
			}
		}
	})
}

// Pass catches up with the log, and tries each notice that is due once. A notice that fails stays
// in the outbox, and is no error.
func (n *Notifier) Pass(ctx context.Context) error {
	return n.each(func(c *courier) error { return c.pass(ctx) })
}

func (n *Notifier) each(work func(*courier) error) error {
	var group sync.WaitGroup
	errs := make([]error, len(n.couriers))
	for i, c := range n.couriers {
		group.Go(func() { errs[i] = work(c) })
	}
	group.Wait()
	return errors.Join(errs...)
}

func (c *courier) pass(ctx context.Context) error {
	return errors.Join(c.collect(ctx), c.deliver(ctx))
}
