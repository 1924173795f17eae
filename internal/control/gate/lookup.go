package gate

import (
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

// LookUp fetches a call's record if that is due, or if its allow waits for that to be sent. It
// reports whether the call has an allow that a read of its session would take further.
func (g *Gate) LookUp(ctx context.Context, key store.CallKey) (ready bool, err error) {
	state, err := g.store.Service(ctx)
	if err != nil {
		return false, err
	}
	return g.lookUp(ctx, key, func(c *call.Call) bool {
		now := g.store.Now()
		if at := c.LookupAt(); !at.IsZero() {
			return !now.Before(at)
		}
		readyToSend := c.InOutbox() && !now.Before(c.ResendAfter(state.SenderSince, now))
		return readyToSend && !c.Cleared(state.SenderSince, now)
	})
}

func (g *Gate) lookUp(ctx context.Context, key store.CallKey, wanted func(*call.Call) bool) (ready bool, err error) {
	f, err := g.fetch(ctx, key, wanted)
	if f == nil {
		return false, err
	}
	err = g.update(func(o op) error {
		c := o.lookedUp(f)
		// A decision that overtook this lookup needs one of its own, which the read will ask for.
		ready = c.InOutbox() && (c.Decision.Seq != f.Decision || c.Cleared(o.Service().SenderSince, o.Now()))
		return nil
	})
	return ready && err == nil, err
}

// lookUpFor fetches the record of the call that an approval is about, so that the signature is
// judged by the version that the record has now.
func (g *Gate) lookUpFor(s evidence.Statement) error {
	if s.Act != evidence.ActDecide || s.Decision != evidence.Allow {
		return nil
	}
	f, err := g.fetch(context.Background(), store.CallKey{Session: s.Subject.Session, ID: s.Subject.Call}, (*call.Call).Waiting)
	if f == nil {
		return err
	}
	return g.update(func(o op) error {
		o.lookedUp(f)
		return nil
	})
}

// fetched is a lookup that has yet to be recorded.
type fetched struct {
	store.CallKey
	call.Fetched
	answer []byte
	exact  bool // the policy says which of the answer's values are the record's own
}

// fetch looks a call's record up, outside any transaction. It returns nil if the call has no use
// for a lookup or wanted declines it. A failed lookup is a finding, not an error.
func (g *Gate) fetch(ctx context.Context, key store.CallKey, wanted func(*call.Call) bool) (*fetched, error) {
	c, err := g.store.Call(ctx, key.Session, key.ID)
	if err != nil {
		return nil, err
	}
	after := c.AwaitsLookupAfter()
	hasUse := (after || c.AwaitsLookups()) && wanted(c)
	if state, err := g.store.Service(ctx); err != nil || !hasUse || (state.Observing && !after) {
		return nil, err
	}
	p, err := policies.Present(ctx, g.store.Reader)
	if err != nil {
		return nil, err
	}
	f := &fetched{CallKey: key}
	f.Began, f.Link, f.After = g.store.Now(), c.Link.Seq, after
	if c.Decision != nil {
		f.Decision = c.Decision.Seq
	}
	if err := g.ask(ctx, f, p.System(c.Link.System), c.Link.ID); err != nil {
		f.Error = err.Error()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return f, nil
}

// ask fills f in with what a system says of the record with the given id.
func (g *Gate) ask(ctx context.Context, f *fetched, s policy.System, id string) error {
	query, err := s.Lookup.Query(id)
	if err != nil {
		return err
	}
	f.URL, f.Tool, f.exact = query.URL, query.Tool, s.Lookup.PicksValues()
	signed, err := g.grantForLookup(ctx, s.Name, query)
	if err != nil {
		return err
	}
	f.answer, err = system.LookUp(ctx, s, query, signed)
	if err != nil {
		return err
	}
	f.Version, f.Values = s.Lookup.Version(f.answer), s.Lookup.Values(f.answer)
	if f.Version == "" {
		return errors.New("the answer shows no version")
	}
	return nil
}

// lookedUp records a lookup, and withdraws an allow whose record has moved.
func (o op) lookedUp(f *fetched) *call.Call {
	l := o.Ledger(f.Session)
	c, data, answer := l.Call(f.ID), f.Fetched, f.answer
	if f.After && !c.AwaitsLookupAfter() { // another has overtaken it
		return c
	}
	if f.Error != "" || (f.Version == c.SeenVersion() && !f.After) {
		data.Values, answer = nil, nil
	}
	if f.After && f.Error == "" {
		link, before := fold.Read[call.Linking](o.Entry(c.Link.Seq).Data), fold.Read[call.Fetched](o.Entry(c.Seen.Seq).Data)
		data.Mismatches = c.Mismatches(link, before, data, f.exact)
	}
	verdictWaited := c.VerdictAwaitsLookup()
	o.Append(store.Record{Kind: call.KindLookup, Session: l.ID, Key: c.ID, Data: data, Body: answer})
	if verdictWaited || (c.Stale && c.AwaitsLookups()) {
		if c.MayHaveBeenSent() {
			o.withholdIfOutdated(l, c)
		} else {
			o.judge(l, c)
		}
	}
	return c
}

// awaitsLookup reports whether c's allow has to wait for a lookup.
func (o op) awaitsLookup(c *call.Call, before queue) bool {
	if !c.NeedsLookup() || !c.Allowed() {
		return false
	}
	return heldByEarlierCall(c, before) || !c.Cleared(o.Service().SenderSince, o.Now())
}

// heldByEarlierCall reports whether a lookup would come too soon, since the platform would hold the
// allow until an earlier call has run. A call that runs on a grant is looked up again when it is claimed.
func heldByEarlierCall(c *call.Call, before queue) bool { return before.running && !c.RunsOnGrant() }

// running reports whether an open call may run before the next one in its thread is answered.
// It will not if the platform has taken its confirmation and gone on waiting for ours.
func running(l *call.Ledger, c *call.Call) bool {
	first, thread := c.EffectiveConfirmation(), l.ProgressOf(c)
	return c.Custom() || first == nil || thread.Status != wire.Idle || !wire.Before(first.At, thread.StatusAt)
}

// clears reports whether f, which may be nil, is the very lookup that clears c's allow.
func (f *fetched) clears(c *call.Call, now time.Time) bool {
	return !c.NeedsLookup() || (f != nil && c.Cleared(f.Began, now))
}
