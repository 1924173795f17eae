package qualify

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// until waits for a condition, and ends the step if the case runs out of time. No step passes by
// merely waiting.
func (b *bench) until(what string, done func() bool) {
	pause := 2 * time.Millisecond
	for b.ctx.Err() == nil {
		if done() {
			return
		}
		clock.Sleep(b.ctx, pause)
		pause = min(pause*3/2, 50*time.Millisecond)
	}
	panic(fmt.Errorf("%w, waiting until %s", context.Cause(b.ctx), what))
}

// settle waits until Holdpoint has done all that it will about the session, right or wrong, so
// that a step can look once and a fault shows at once.
//
// Holdpoint first has to finish by itself. It is then made to read the session again, which lets it
// judge and send. If that adds nothing to the log, nothing more will follow.
func (b *bench) settle() {
	for {
		b.until("Holdpoint has dealt with every call", b.atRest)
		size := must(b.store.Size(b.ctx))
		b.reread()
		if b.atRest() && must(b.store.Size(b.ctx)) == size {
			return
		}
	}
}

// atRest reports whether each of the session's calls is closed, or waits only for a person or a worker.
func (b *bench) atRest() bool {
	undecided := map[string]bool{} // by thread: an earlier call holds up the answers to later ones
	for _, truth := range b.session.Calls() {
		c, err := b.store.Call(b.ctx, truth.Session, truth.ID)
		if errors.Is(err, store.ErrNotFound) {
			return false
		}
		check(err)
		closedUnnoticed := truth.Outcome != simulator.Open && c.Open()
		answerCanLeave := c.InOutbox() && !undecided[c.Thread]
		if closedUnnoticed || answerCanLeave || b.hasWorkDue(c) {
			return false
		}
		if c.Answerable() && c.Decision == nil {
			undecided[c.Thread] = true
		}
	}
	return true
}

func (b *bench) hasWorkDue(c *call.Call) bool {
	unjudged := c.Answerable() && c.Verdict == nil && c.Decision == nil
	lookupDue := c.AwaitsLookups() && (c.Lookup == nil || c.Failures > 0)
	sending := len(c.Attempts) > 0 && c.Attempts[len(c.Attempts)-1].Outcome == ""
	timerDue := !c.Timer().IsZero() && !c.Timer().After(b.store.Now())
	return c.NeedsRecheck() || unjudged || lookupDue || sending || timerDue
}

// awaitStream waits until Holdpoint has the session's stream open, and has caught up with it.
func (b *bench) awaitStream() {
	b.until("the stream is open", func() bool {
		b.settle()
		return b.session.Streams() > 0
	})
	b.settle()
}

// reread makes Holdpoint read the session's history from start to end. It asks for two reads, since
// the start of the second shows that the first has ended.
func (b *bench) reread() {
	for range 2 {
		before := b.historyReads(b.session.ID)
		b.sendWebhook()
		b.until("Holdpoint reads the session again", func() bool { return b.historyReads(b.session.ID) > before })
	}
}

// historyReads counts the reads of a session's history that Holdpoint has begun.
func (b *bench) historyReads(session string) int {
	return b.countRequests(func(r simulator.Request) bool {
		return r.Route == simulator.RouteHistory && r.Session == session && !r.Query.Has("page")
	})
}

func (b *bench) countRequests(counts func(simulator.Request) bool) (n int) {
	for _, r := range b.sim.Requests() {
		if counts(r) {
			n++
		}
	}
	return n
}

// webhook signs a webhook about the session. Each call of deliver sends the same bytes, and
// returns the status of the answer.
func (b *bench) webhook(key string) (deliver func() int) {
	const format = `{"type": "event", "id": %q, "created_at": %q, "data": {"type": "session.status_idled", "id": %q}}`
	id, now := "whe_"+rand.Text(), time.Now()
	body := fmt.Appendf(nil, format, id, now.Format(time.RFC3339), b.session.ID)
	signer := must(standardwebhooks.NewWebhook(key))
	signature := must(signer.Sign(id, now, body))
	return func() int {
		request := must(http.NewRequestWithContext(b.ctx, http.MethodPost, b.url+"/webhooks/anthropic", bytes.NewReader(body)))
		request.Header.Set("Webhook-Id", id)
		request.Header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
		request.Header.Set("Webhook-Signature", signature)
		status, _ := fetch(request)
		return status
	}
}

// sendWebhook makes Holdpoint look at the session now.
func (b *bench) sendWebhook() {
	deliver := b.webhook(simulator.DefaultWebhookKey)
	deliver()
}
