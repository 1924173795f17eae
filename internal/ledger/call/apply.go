package call

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Apply folds in the session's next entry. Nothing in an entry's body makes it fail.
func (l *Ledger) Apply(e evidence.Entry) error {
	l.now, l.changed.session = Stamp{e.Seq, e.Time}, true
	if !Kept(e.Kind) {
		l.FirstEntry, l.LastEntry = cmp.Or(l.FirstEntry, e.Seq), e.Seq
	}
	if e.Erased() {
		return nil
	}
	var err error
	switch e.Kind {
	case evidence.KindErased, KindKeptCall, KindKeptException:
		err = l.applyKept(e)
	case KindEvent:
		err = fold.With(e, func(r Receipt) { l.event(r, wire.ParseEvent(e.Body)) })
	case KindSession:
		err = fold.With(e, func(r Receipt) { l.snapshot(r, wire.ParseSnapshot(e.Body)) })
	case KindThread:
		l.threadSnapshot(wire.ParseSnapshot(e.Body))
	case KindCatchUp:
		err = fold.With(e, l.catchUp)
	case KindGap:
		l.gap(l.mention(e.Key))
	case KindLost:
		err = fold.With(e, l.lost)
	case KindMerge:
		err = fold.With(e, func(m Merge) {
			l.MergedInto = m.Into
			l.deriveSince(time.Time{})
		})
	case KindAssignment:
		err = fold.With(e, func(a Assignment) {
			l.Workflow, l.StartedBy = a.Workflow, a.StartedBy
			l.deriveSince(time.Time{})
		})
	case KindDrift:
		err = fold.With(e, l.drift)
	case KindVerdict:
		err = fold.With(e, func(v Verdict) { l.change(e.Key, func(c *Call) { l.judged(c, v) }) })
	case KindLink:
		err = fold.With(e, func(link Link) { l.change(e.Key, func(c *Call) { l.link(c, link) }) })
	case KindLookup:
		err = fold.With(e, func(k Lookup) { l.change(e.Key, func(c *Call) { l.lookedUp(c, k) }) })
	case KindEffect:
		err = fold.With(e, func(effect Effect) {
			effect.Stamp = l.now
			l.change(e.Key, func(c *Call) { c.Effect = &effect })
		})
	case KindEscalation:
		l.change(e.Key, func(c *Call) { c.Escalated = l.now })
	case KindOwner:
		err = fold.With(e, func(o Owner) { l.own(e.Key, o) })
	case evidence.KindSignature:
		err = l.signed(e)
	case KindInstruction:
		err = fold.With(e, func(i Instruction) {
			if i.Stop != 0 {
				l.halt(i.Stop)
			}
			if i.Message != "" && !slices.Contains(l.Messengers, i.By) {
				l.Messengers = append(l.Messengers, i.By)
			}
		})
	case KindLapse:
		err = fold.With(e, func(lapse Lapse) {
			l.change(e.Key, func(c *Call) {
				c.lapse(func(s evidence.Signature) bool { return s.User == lapse.User })
				c.ReviewRequested = l.now
			})
		})
	case KindDecision:
		err = fold.With(e, func(d Decision) {
			d.Stamp = l.now
			l.change(e.Key, func(c *Call) { l.decide(c, d) })
		})
	case KindVoid:
		err = fold.With(e, func(v Void) { l.change(e.Key, func(c *Call) { l.void(c, v) }) })
	case KindWithhold:
		err = fold.With(e, func(v Void) { l.change(e.Key, func(c *Call) { c.Withheld, c.WithheldBy = v.Why, v.Stop }) })
	case KindBypass:
		err = fold.With(e, func(b Bypass) { l.change(e.Key, func(c *Call) { l.bypassed(c, b) }) })
	case KindClaim:
		err = fold.With(e, func(claim Claim) { l.change(e.Key, func(c *Call) { l.claimed(c, claim) }) })
	case KindGrant:
		err = fold.With(e, func(g Grant) { l.change(e.Key, func(c *Call) { l.grant(c, g) }) })
	case KindReport:
		err = fold.With(e, func(r Report) { l.change(e.Key, func(c *Call) { c.Report = &Report{l.now, r.Failed} }) })
	case KindUnreported:
		l.change(e.Key, l.unreported)
	case KindSend:
		err = fold.With(e, l.send)
	case KindReply:
		err = fold.With(e, l.reply)
	case KindRefusal:
	default:
		err = fmt.Errorf("its kind %q is unknown to this build", e.Kind)
	}
	l.fail(err)
	if l.err != nil {
		return fmt.Errorf("entry %d: %w", e.Seq, l.err)
	}
	return nil
}

// change edits a call whose event the log holds.
func (l *Ledger) change(id string, edit func(*Call)) {
	c := l.Call(id)
	if c == nil || c.Seq == 0 || c.Erased != nil {
		l.fail(fmt.Errorf("the log holds no call %s", id))
		return
	}
	edit(c)
	l.derive(c)
}

func (l *Ledger) signed(e evidence.Entry) error {
	s, _, err := evidence.ParseSignature(e)
	switch {
	case err != nil:
	case s.Act == evidence.ActNote:
		l.change(e.Key, func(c *Call) { c.Notes = append(c.Notes, s) })
	case s.Act == evidence.ActDispose:
		signedFor := Stamp{min(s.Subject.Entry, e.Seq-1), e.Time}
		l.changeException(e.Key, signedFor, func(x *Exception) { l.dispose(x, s) })
	default:
		l.change(e.Key, func(c *Call) { c.Signatures = append(c.Signatures, s) })
	}
	return err
}

func (l *Ledger) own(id string, o Owner) {
	if l.Call(id) != nil {
		l.change(id, func(c *Call) { c.Owner = o.User })
	} else {
		l.changeException(id, l.now, func(x *Exception) { x.Owner, x.Due = o.User, o.Due })
	}
}

func (l *Ledger) changeException(id string, latest Stamp, edit func(*Exception)) {
	x := l.namedException(id, latest)
	if x == nil || x.Session != l.ID {
		l.fail(fmt.Errorf("the session has no exception %s", id))
		return
	}
	edit(x)
	l.changed.exceptions[id] = x
}

func (l *Ledger) judged(c *Call, v Verdict) {
	v.Stamp = l.now
	if v.Bypass != "" && len(v.Rules) > 0 {
		l.bypassed(c, Bypass{Route: Unasked, Policy: v.Policy, Rule: v.Rules[0], Setting: v.Bypass})
	}
	if c.Verdict != nil && c.Decision == nil && (c.Stale || !SameApprovers(c.Verdict, &v)) {
		c.lapse(every)
	}
	if len(v.Reviews) > 0 && (c.Verdict == nil || c.Stale || c.Verdict.Observing || !SameApprovers(c.Verdict, &v)) {
		c.ReviewRequested = l.now
	}
	if len(v.Reviews) > 0 && (c.Queued.IsZero() || !SameApprovers(c.Verdict, &v)) {
		c.Queued = l.now.Time
	}
	if len(v.Reviews) > 0 && !v.Observing && c.FirstQueued.IsZero() {
		c.FirstQueued = l.now.Time
	}
	c.Verdict, c.Stale = &v, false
}

func (c *Call) lapse(which func(evidence.Signature) bool) {
	var standing []evidence.Signature
	for _, s := range c.Signatures {
		if which(s) {
			c.Lapsed = append(c.Lapsed, s)
		} else {
			standing = append(standing, s)
		}
	}
	c.Signatures = standing
}

func every(evidence.Signature) bool { return true }

// decide, void and send refuse what no release may have written. See also admit.
func (l *Ledger) decide(c *Call, d Decision) {
	if c.Decision != nil || c.Imported {
		l.fail(fmt.Errorf("call %s cannot take another decision", c.ID))
		return
	}
	c.Decision = &d
}

func (l *Ledger) void(c *Call, v Void) {
	if !c.Allowed() || c.MayHaveBeenSent() || c.Grant != nil {
		l.fail(fmt.Errorf("call %s has no unsent allow to void", c.ID))
		return
	}
	l.admit(c, "a void", c.Voidable())
	c.Decision.Voided = v.Why
	c.Voided, c.Decision, c.ReviewRequested = append(c.Voided, *c.Decision), nil, l.now
	c.lapse(every)
}

func (l *Ledger) send(s Send) {
	l.haltWoken()
	for _, a := range s.Answers {
		l.change(a.Call, func(c *Call) {
			if c.Decision == nil || c.Decision.Result != a.Result || c.Withheld != "" {
				l.fail(fmt.Errorf("call %s has no decision to %s waiting to be sent", c.ID, a.Result))
				return
			}
			l.admit(c, "a send", c.sendable())
			c.Attempts = append(c.Attempts, Attempt{Stamp: l.now, Result: a.Result, Message: a.Message})
		})
	}
}

func (l *Ledger) reply(r Reply) {
	l.haltReplied(r)
	for id, event := range r.Events {
		l.change(id, func(c *Call) {
			// Only the first reply counts. A later one could make an allow that was voided seem to have left.
			i := slices.IndexFunc(c.Attempts, func(a Attempt) bool { return a.Seq == r.Send && a.Reply.Seq == 0 })
			if i >= 0 {
				a := &c.Attempts[i]
				a.Outcome, a.Reply, a.Event, a.Error, a.Wait = r.Outcome, l.now, event, r.Error, r.Wait
			}
			// It was withheld since it might have left. Now that it has not, it is to be voided.
			if c.Withheld != "" && c.Voidable() {
				c.Withheld, c.WithheldBy, c.Stale = "", 0, true
			}
		})
	}
}

func (l *Ledger) catchUp(u CatchUp) {
	if !u.Imported || !l.Live {
		l.Read, l.Behind, l.Lost = true, u.Behind, ""
	}
	if u.Idle {
		l.Status = wire.Idle
	}
	for _, p := range u.Proven {
		if c := l.Call(p.Call); c != nil {
			if s := c.Sighted(p.Event); s != nil && s.Listed == 0 {
				l.Listed++
				s.Listed = l.Listed
			}
			l.derive(c)
		}
	}
	l.settle()
}

// Sighted returns the sighting of the given event, if it is the call's own, or one of its
// confirmations or results.
func (c *Call) Sighted(event string) *Sighting {
	if i := slices.IndexFunc(c.Confirmations, func(f Confirmation) bool { return f.Event == event }); i >= 0 {
		return &c.Confirmations[i].Sighting
	}
	if i := slices.IndexFunc(c.Results, func(r Result) bool { return r.Event == event }); i >= 0 {
		return &c.Results[i].Sighting
	}
	if event == c.ID && c.Seq != 0 && c.Erased == nil {
		return &c.Sighting
	}
	return nil
}

func (l *Ledger) gap(c *Call) {
	c.Gap = true
	if c.Seq == 0 {
		l.raise(finding{CauseGap, c.ID, "An event names the call " + c.ID + ", which history does not show.", []int64{c.Mentioned.Seq}}, nil)
	} else {
		l.raise(finding{CauseGap, c.ID, "History does not show all that happened to this call to " + c.Tool.String() + ".", []int64{c.Seq}}, c)
	}
	l.derive(c)
}

// settle raises the calls' exceptions. It runs when history has been read, and not before,
// because a stream that loses and reorders events makes sound calls look wrong.
func (l *Ledger) settle() {
	for _, c := range l.Unsettled() {
		for _, f := range c.findings() {
			if f.cause == CauseUndeliverable && c.Ended != "" && l.Behind {
				continue // the stream may have shown the end before history shows what led up to it
			}
			l.raise(f, c)
			l.derive(c)
		}
	}
}

func (l *Ledger) lost(lost Lost) {
	if lost.StreamOnly {
		return
	}
	if lost.Erased {
		l.ImportErased = true
		l.raise(finding{CauseGap, "erased import", "Some of the session's events were erased as " + lost.Cause + ", and are not copied back. No rule allows its calls.", []int64{l.now.Seq}}, nil)
		return
	}
	if lost.Threads {
		l.ThreadsLost = true
		l.raise(finding{CauseGap, "threads", "A subagent's history cannot be read: " + lost.Cause, []int64{l.now.Seq}}, nil)
		return
	}
	summary := "The session's history can no longer be read: " + lost.Cause
	if l.Lost, l.Behind = lost.Cause, false; lost.Deleted {
		summary = "The session was deleted. Events since our last read, if there were any, are gone."
		l.Fate = deleted
		l.deriveUnresolved()
	}
	l.raise(finding{CauseGap, "", summary, []int64{l.now.Seq}}, nil)
	for _, c := range l.Unsettled() {
		if lost.Deleted && c.MissingFromHistory() {
			c.Gap = true
			l.derive(c)
		}
	}
	l.settle()
}
