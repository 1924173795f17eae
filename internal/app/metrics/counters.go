package metrics

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// counters count what the log has gained since this process began, whichever process wrote it.
type counters struct {
	decisions, refusals *prometheus.CounterVec
	bypasses            prometheus.Counter

	mu   sync.Mutex
	next int64 // the first entry that is not counted
}

// Where something can be refused.
const (
	atProxy   = "proxy"
	atGateway = "gateway"
	atClaim   = "claim"
	atSigning = "signing"
	atSignIn  = "sign_in"
)

// newCounters begins every series at 0, since Prometheus sees no increase in one that appears at 1.
func newCounters(from int64) *counters {
	options := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "holdpoint_" + name, Help: help}
	}
	c := &counters{
		decisions: prometheus.NewCounterVec(options("decisions_total", "Calls that were decided."), []string{"by", "result"}),
		refusals:  prometheus.NewCounterVec(options("refusals_total", "Requests that were turned away."), []string{"at"}),
		bypasses:  prometheus.NewCounter(options("bypasses_total", "Calls and sessions that went around Holdpoint.")),
		next:      from,
	}
	for _, by := range []call.Decider{call.ByRule, call.ByHuman, call.BySystem} {
		c.decisions.WithLabelValues(string(by), wire.Allow)
		c.decisions.WithLabelValues(string(by), wire.Deny)
	}
	for _, at := range []string{atProxy, atGateway, atClaim, atSigning, atSignIn} {
		c.refusals.WithLabelValues(at)
	}
	return c
}

var countedKinds = []string{
	call.KindDecision, call.KindBypass, call.KindDetour, call.KindClaim, call.KindUnmatched, call.KindRefusal,
	service.KindObjection, service.KindAccess,
}

// catchUp counts the new entries. If it fails, the next call goes on from where it was.
func (c *counters) catchUp(ctx context.Context, r store.Reader) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	size, err := r.Size(ctx)
	if err != nil {
		return err
	}
	err = r.EachEntryBetween(ctx, c.next, size, countedKinds, func(e evidence.Entry) error {
		if !e.Erased() {
			c.count(e)
		}
		c.next = e.Seq + 1
		return nil
	})
	if err == nil {
		c.next = size
	}
	return err
}

func (c *counters) count(e evidence.Entry) {
	switch e.Kind {
	case call.KindDecision:
		d := fold.Read[call.Decision](e.Data)
		c.decisions.WithLabelValues(string(d.By), d.Result).Inc()
	case call.KindBypass, call.KindDetour:
		c.bypasses.Inc()
	default:
		if at, n := refusalsIn(e); n > 0 {
			c.refusals.WithLabelValues(at).Add(float64(n))
		}
	}
}

// refusalsIn returns how many refusals an entry stands for. In a flood, one entry stands for many.
func refusalsIn(e evidence.Entry) (at string, n int) {
	switch e.Kind {
	case call.KindUnmatched:
		return atGateway, 1
	case call.KindRefusal:
		return atSigning, 1
	case call.KindClaim:
		claim := fold.Read[call.Claim](e.Data)
		if claim.Refused != "" && claim.Gateway {
			return atGateway, 1
		}
		if claim.Refused != "" {
			return atClaim, 1
		}
	case service.KindObjection:
		if o := fold.Read[service.Objection](e.Data); !o.Observing {
			return atProxy, 1 + o.Unlogged
		}
	case service.KindAccess:
		a := fold.Read[service.Access](e.Data)
		switch {
		case a.Act == service.SigningFailed:
			return atSigning, 1 + a.Refused
		case a.Act.IsRefusal():
			return atSignIn, 1 + a.Refused
		}
		return atSignIn, a.Refused // during a lock that has since ended
	}
	return "", 0
}

func (c *counters) collect(out chan<- prometheus.Metric) {
	c.decisions.Collect(out)
	c.refusals.Collect(out)
	c.bypasses.Collect(out)
}
