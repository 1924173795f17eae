package qualify

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// until waits for a condition. No step passes by the mere passing of time.
func (b *bench) until(what string, done func() bool) {
	for pause := 2 * time.Millisecond; b.ctx.Err() != nil || !done(); pause = min(pause*3/2, 50*time.Millisecond) {
		select {
		case <-b.ctx.Done():
			panic(fmt.Errorf("%w, waiting until %s", context.Cause(b.ctx), what))
		case <-time.After(pause):
		}
	}
}

// settle waits until Holdpoint has done all that it will about the session, right or wrong, so
// that a step can look once and a fault shows at once.
//
// Holdpoint first has to come to rest unprompted. That nothing more follows is then shown by a
// marker: a whole read of the session, after which it judges and sends, adds nothing to the log.
func (b *bench) settle() {
	for {
		b.until("Holdpoint has dealt with every call", b.atRest)
		size := must(b.store.Size(b.ctx))
		if b.reread(); b.atRest() && must(b.store.Size(b.ctx)) == size {
			return
		}
	}
}

func (b *bench) atRest() bool {
	undecided := map[string]bool{} // by thread: an earlier call holds up the answers to later ones
	for _, truth := range b.session.Calls() {
		c, err := b.store.Call(b.ctx, truth.Session, truth.ID)
		if errors.Is(err, store.ErrNotFound) {
			return false
		}
		check(err)
		timer := c.Timer()
		switch {
		case c.Unsettled(), truth.Outcome != simulator.Open && c.Open(),
			c.Answerable() && c.Verdict == nil && c.Decision == nil,
			c.InOutbox() && !undecided[c.Thread],
			c.AwaitsLookups() && (c.Lookup == nil || c.Failures > 0),
			len(c.Attempts) > 0 && c.Attempts[len(c.Attempts)-1].Outcome == "",
			!timer.IsZero() && !timer.After(b.store.Now()):
			return false
		}
		undecided[c.Thread] = undecided[c.Thread] || c.Answerable() && c.Decision == nil
	}
	return true
}

// streaming waits until Holdpoint has the session's stream open, and has caught up with it.
func (b *bench) streaming() {
	b.until("the stream is open", func() bool { b.settle(); return b.session.Streams() > 0 })
	b.settle()
}

// reread waits until Holdpoint has begun a read of the session's history and finished with it,
// which the start of the next one shows. A webhook spares the wait for each.
func (b *bench) reread() {
	for range 2 {
		before := b.reads(b.session.ID)
		b.webhook(simulator.DefaultWebhookKey)()
		b.until("Holdpoint reads the session again", func() bool { return b.reads(b.session.ID) > before })
	}
}

// reads counts the reads of a session's history that Holdpoint has begun.
func (b *bench) reads(session string) int {
	return len(slices.DeleteFunc(b.sim.Requests(), func(r simulator.Request) bool {
		return r.Route != simulator.RouteHistory || r.Session != session || r.Query.Has("page")
	}))
}

// webhook signs a webhook about the session. Each call of deliver sends the same bytes, and
// returns the status of the answer.
func (b *bench) webhook(key string) (deliver func() int) {
	id, now := "whe_"+rand.Text(), time.Now()
	body := fmt.Appendf(nil, `{"type": "event", "id": %q, "created_at": %q, "data": {"type": "session.status_idled", "id": %q}}`, id, now.Format(time.RFC3339), b.session.ID)
	signature := must(must(standardwebhooks.NewWebhook(key)).Sign(id, now, body))
	return func() int {
		request := must(http.NewRequestWithContext(b.ctx, http.MethodPost, b.url+"/webhooks/anthropic", bytes.NewReader(body)))
		request.Header = http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature}}
		status, _ := fetch(request)
		return status
	}
}
