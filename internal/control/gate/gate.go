// Package gate is the one way in which events, verdicts, decisions and sends enter the log.
//
// Each operation is one transaction: when it returns, what it recorded is durable, and an
// answer is handed out for sending only together with the entries that justify it.
package gate

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Gate records and decides. It judges by the policy that the log says is in force, so that every
// process on a store judges alike. One that lacks the Go rules in force leaves the judging to the sender.
type Gate struct {
	store.Viewer

	store   *store.Store
	term    atomic.Pointer[term] // its latest as the sender
	decided chan struct{}
	goRules []*GoRule // by name

	erasing sync.Mutex // is held while erasures are carried out

	pastPolicy atomic.Pointer[pastPolicy]   // the one that was last needed
	swept      atomic.Pointer[accountsMark] // the accounts as sweepApprovals last saw them
}

// New returns a gate on s.
func New(s *store.Store, goRules ...*GoRule) *Gate {
	g := &Gate{Viewer: s, store: s, goRules: goRules, decided: make(chan struct{}, 1)}
	g.term.Store(&term{})
	return g
}

// Search is the store's, for those who read through the gate.
func (g *Gate) Search(ctx context.Context, q store.Search, page store.Page, read func(store.Reader, store.Found) error) error {
	return g.store.Search(ctx, q, page, read)
}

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

// appendOn appends an entry about c. The fold has changed c by the time that it returns.
func (o op) appendOn(c *call.Call, kind string, data any) {
	o.Append(store.Record{Kind: kind, Session: c.Session, Key: c.ID, Data: data})
}

func (g *Gate) update(write func(op) error) error {
	return g.store.Update(func(tx *store.Tx) error {
		p, err := policyInForce(tx)
		if err != nil {
			return err
		}
		return write(op{tx, g, p})
	})
}

// inSteps is update for long work. See store.Store.InSteps.
func (g *Gate) inSteps(ctx context.Context, step func(op) (more bool, err error)) error {
	return g.store.InSteps(ctx, func(tx *store.Tx) (bool, error) {
		p, err := policyInForce(tx)
		if err != nil {
			return false, err
		}
		return step(op{tx, g, p})
	})
}

// eachCallInSteps visits calls, in as many steps as that takes.
func (g *Gate) eachCallInSteps(ctx context.Context, keys []store.CallKey, visit func(op, *call.Ledger, *call.Call)) error {
	if len(keys) == 0 {
		return nil
	}
	return g.inSteps(ctx, func(o op) (more bool, _ error) {
		for ; len(keys) > 0 && !o.Spent(); keys = keys[1:] {
			l := o.Ledger(keys[0].Session)
			visit(o, l, l.Call(keys[0].ID))
		}
		return len(keys) > 0, nil
	})
}
