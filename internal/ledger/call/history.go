package call

import (
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// These fold what a read of the platform's history has shown, or failed to show.

func (l *Ledger) caughtUp(u CatchUp) {
	speaksForSession := !u.Part && (!u.Imported || !l.Live)
	if speaksForSession {
		l.Read, l.Behind, l.Lost = true, u.Behind, ""
	}
	for _, change := range u.Reordered {
		l.status(change.event())
	}
	if u.Idle {
		l.Status = wire.Idle
	}
	for _, p := range u.Proven {
		l.makeRoom()
		c := l.Call(p.Call)
		if c == nil {
			continue
		}
		if s := c.Sighted(p.Event); s != nil && s.Listed == 0 {
			l.Listed++
			s.Listed = l.Listed
		}
		l.derive(c)
	}
	if !u.Part {
		l.raiseFindings()
		return
	}
	for _, p := range u.Proven {
		if c := l.Call(p.Call); c != nil {
			l.raiseFindingsOf(c)
		}
	}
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

func foldGap(l *Ledger, e evidence.Entry) error {
	c := l.mention(e.Key)
	c.Gap = true
	if c.Seq == 0 {
		summary := "An event names the call " + c.ID + ", which history does not show."
		l.raise(finding{CauseGap, c.ID, summary, []int64{c.Mentioned.Seq}}, nil)
	} else {
		summary := "History does not show all that happened to this call to " + c.Tool.String() + "."
		l.raise(finding{CauseGap, c.ID, summary, []int64{c.Seq}}, c)
	}
	l.derive(c)
	return nil
}

// raiseFindings raises the calls' exceptions. It runs when history has been read, and not before,
// because a stream that loses and reorders events makes sound calls look wrong.
func (l *Ledger) raiseFindings() {
	for c := range l.callsToRecheck() {
		l.raiseFindingsOf(c)
	}
}

func (l *Ledger) raiseFindingsOf(c *Call) {
	for _, f := range c.findings() {
		if f.cause == CauseUndeliverable && c.Ended != "" && l.Behind {
			continue // the stream may have shown the end before history shows what led up to it
		}
		l.raise(f, c)
		l.derive(c)
	}
}

func (l *Ledger) lost(lost Lost) {
	switch {
	case lost.StreamOnly:
		return
	case lost.Erased:
		l.ImportErased = true
		l.raiseHere(CauseGap, "erased import",
			"Some of the session's events were erased as "+lost.Cause+", and are not copied back. No rule allows its calls.")
	case lost.Threads:
		l.ThreadsLost = true
		l.raiseHere(CauseGap, "threads", "A subagent's history cannot be read: "+lost.Cause)
	case lost.Deleted:
		l.Lost, l.Behind, l.Fate = lost.Cause, false, deleted
		l.deriveAwaitingResult()
		if !l.wasCopiedForDeletion() {
			l.raiseHere(CauseGap, "", "The session was deleted. Events since our last read, if there were any, are gone.")
		}
		l.giveUpOnMissing()
		l.raiseFindings()
	default:
		l.Lost, l.Behind = lost.Cause, false
		l.raiseHere(CauseGap, "", "The session's history can no longer be read: "+lost.Cause)
		l.raiseFindings()
	}
}

func (l *Ledger) giveUpOnMissing() {
	for c := range l.callsToRecheck() {
		if c.MissingFromHistory() {
			c.Gap = true
			l.derive(c)
		}
	}
}
