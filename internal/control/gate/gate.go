// Package gate is the one way in which events, verdicts, decisions and sends enter the log.
//
// Each operation is one transaction: when it returns, what it recorded is durable, and an
// answer is handed out for sending only together with the entries that justify it.
package gate

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Gate records and decides. It judges by the policy that the log says is in force, so that every
// process on a store judges alike. One that lacks the Go rules in force leaves the judging to the sender.
type Gate struct {
	store   *store.Store
	policy  atomic.Pointer[policy.Policy] // the last one compiled
	term    atomic.Pointer[term]          // its latest as the sender
	decided chan struct{}
	goRules []*GoRule // by name

	lastReign atomic.Pointer[reign] // the earlier policy that was last needed
}

// New returns a gate on s.
func New(s *store.Store, goRules ...*GoRule) *Gate {
	g := &Gate{store: s, goRules: goRules, decided: make(chan struct{}, 1)}
	g.term.Store(&term{})
	return g
}

// Store returns the gate's store, for reading.
func (g *Gate) Store() *store.Store { return g.store }

// Decided signals that this gate has put something in the outbox that it did not hand out.
func (g *Gate) Decided() <-chan struct{} { return g.decided }

// DecidedElsewhere makes Decided signal for what another process has put in the outbox.
func (g *Gate) DecidedElsewhere() { g.signal() }

func (g *Gate) signal() {
	select {
	case g.decided <- struct{}{}:
	default:
	}
}

// op is one operation's view of its transaction.
type op struct {
	*store.Tx
	gate   *Gate
	policy *policy.Policy
}

func (g *Gate) update(write func(op) error) error {
	return g.store.Update(func(tx *store.Tx) error {
		p, err := g.policyInForce(tx)
		if err != nil {
			return err
		}
		return write(op{tx, g, p})
	})
}

var noPolicy = policy.None()

func (g *Gate) policyInForce(tx *store.Tx) (*policy.Policy, error) {
	state := tx.Service()
	if state.Policy == "" || state.Policy == noPolicy.Version() {
		return noPolicy, nil
	}
	if p := g.policy.Load(); p != nil && p.Version() == state.Policy {
		return p, nil
	}
	p, err := policy.Parse(fmt.Sprintf("the policy in entry %d", state.PolicyEntry), tx.Entry(state.PolicyEntry).Body)
	if err != nil {
		return nil, err
	}
	g.policy.Store(p)
	return p, nil
}

// Outage records that the platform is unreachable or, with an empty cause, reachable again.
func (g *Gate) Outage(cause string) error {
	return g.AsSender(func(tx *store.Tx) {
		if (tx.Service().Outage == "") != (cause == "") {
			tx.Append(store.Record{Kind: service.KindOutage, Data: service.Outage{Cause: cause}})
		}
	})
}

// Pulse is the watcher's latest sign of life.
type Pulse struct {
	Time      time.Time `json:"time"`
	Following int       `json:"following,omitzero"` // active sessions
	Streams   int       `json:"streams,omitzero"`
	Reads     int       `json:"reads,omitzero"`        // in the last minute
	Budget    int       `json:"budget,omitzero"`       // reads allowed in a minute
	Skew      int       `json:"skew_seconds,omitzero"` // how far our clock is ahead of the platform's
	Lag       int       `json:"lag_seconds,omitzero"`  // since the history of an active session was last read, at worst
}

// maxSkew is more than the time that an event takes to reach us, in seconds.
const maxSkew = 30

// Pulse records a sign of life. It logs a clock that has stepped back since the last one, or that
// has come to differ from the platform's, since the times on signatures rest on it.
func (g *Gate) Pulse(p Pulse) error {
	return g.AsSender(func(tx *store.Tx) {
		p.Time = tx.Now()
		var clock service.Clock
		if last := Pulses.In(tx, ""); last != nil {
			clock.SteppedBack = max(0, int(last.Time.Sub(p.Time).Seconds()))
			if max(p.Skew, -p.Skew) > maxSkew && max(last.Skew, -last.Skew) <= maxSkew {
				clock.Skew = p.Skew
			}
		}
		if clock != (service.Clock{}) {
			tx.Append(store.Record{Kind: service.KindClock, Data: clock})
		}
		Pulses.Put(tx, "", p)
	})
}

// PulseEvery is how often a running watcher writes a Pulse.
const PulseEvery = 5 * time.Second

// MaxSilence is how long after its last Pulse a watcher counts as stopped.
const MaxSilence = 6 * PulseEvery

// Pulses holds one Pulse, under the empty id.
const Pulses store.Notes[Pulse] = "pulse"
