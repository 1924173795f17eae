package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/wire"
)

// How long history has to show something before we look further back, and before it is a gap.
const (
	missingAfter = 2 * time.Second
	gapAfter     = time.Minute
)

// Step is what the watcher should do next for a session.
type Step struct {
	Sends    []Send    // to be sent in this order, and each reported to Replied
	ResendAt time.Time // when a read of history could justify another attempt; zero if none is in view
	Urgent   bool      // a call waits on a read of history
	Reread   bool      // history has something that the stream does not give
	Running  bool

	// The rest is set after a read only.
	Added    int  // events that the read added
	Awaiting bool // a call is in the queue or in the outbox
	Behind   bool // history has yet to show something that we know of
	Missing  bool // and it should have by now, so it may lie before the cursor
	Ended    bool
}

// Streamed records events from the stream of a session whose history has been read since the
// stream opened. It judges the calls among them and hands out the answers that are ready.
func (g *Gate) Streamed(session string, events []wire.Event) (step Step, err error) {
	err = g.update(func(o op) error {
		step = Step{}
		l := o.Ledger(session)
		for _, e := range events {
			if o.event(l, call.Receipt{Source: call.Stream}, e) != held {
				step.Reread = step.Reread || pointsToHistory(l, e)
			}
		}
		ready := false
		for _, e := range events {
			if e.Call == nil {
				continue
			}
			if c := l.Call(e.ID); o.needsHistory(l, c) {
				step.Urgent = step.Urgent || c.Verdict == nil
			} else {
				o.judge(l, c)
				ready = ready || c.InOutbox()
			}
		}
		for _, c := range l.Touched() {
			step.Urgent = step.Urgent || c.Seq == 0 && !c.Gap
			step.Reread = step.Reread || c.Alarming()
		}
		if step.Running = l.Status == wire.Running; ready {
			o.dispatch(l, nil, &step)
		}
		return nil
	})
	if err != nil {
		return Step{}, err
	}
	return step, nil
}

// pointsToHistory reports whether e ends something, or shows work in a thread that we do not stream.
func pointsToHistory(l *call.Ledger, e wire.Event) bool {
	if e.Status != nil {
		return e.Status.Name == wire.Terminated || e.Status.Name == wire.Idle && e.Status.StopReason != "requires_action" && (l.Threaded || !e.Status.OfThread)
	}
	return e.Type == wire.Interrupt || e.Type == wire.SessionDeleted || e.Type == wire.ThreadCreated
}

// Read is a pass over a session's history. Pages are recorded as they come, but nothing is
// judged or sent before Finish, because a call's answer may be on a later page.
type Read struct {
	gate    *Gate
	session string
	source  call.Source
	full    bool
	began   time.Time
	seen    findings
}

// findings is what the pages of a read have shown.
type findings struct {
	call.CatchUp
	through time.Time       // the latest time in the primary history
	queued  map[string]bool // calls with a confirmation that the platform has not processed
}

func (f *findings) add(more findings) {
	f.Added += more.Added
	f.Conflicts += more.Conflicts
	f.Proven = append(f.Proven, more.Proven...)
	if more.through.After(f.through) {
		f.through = more.through
	}
	if f.queued == nil {
		f.queued = map[string]bool{}
	}
	maps.Copy(f.queued, more.queued)
}

// BeginRead starts a read. Call it before the first request, and say whether that request asks
// for history from its start.
func (g *Gate) BeginRead(session string, full bool) *Read {
	return &Read{gate: g, session: session, source: call.History, full: full, began: g.store.Now()}
}

// Through is the time of the latest event that the read has shown of the primary history.
func (r *Read) Through() time.Time { return r.seen.through }

// Page records a page of the session's history or, if thread is not empty, of that thread's.
func (r *Read) Page(thread string, events []wire.Event) error {
	// Writes take turns, so a long transaction here would hold up every live ask.
	for part := range slices.Chunk(events, 50) {
		var found findings
		err := r.gate.update(func(o op) error {
			found = o.page(o.Ledger(r.session), r, thread, part)
			return nil
		})
		if err != nil {
			return err
		}
		r.seen.add(found)
	}
	return nil
}

func (o op) page(l *call.Ledger, r *Read, thread string, events []wire.Event) findings {
	found := findings{queued: map[string]bool{}}
	for _, e := range events {
		switch o.event(l, call.Receipt{Source: r.source, Thread: thread}, e) {
		case added:
			found.Added++
		case conflicting:
			found.Conflicts++
		case held:
		}
		if thread == "" && e.At.After(found.through) {
			found.through = e.At
		}
		if e.Answer != nil && e.At.IsZero() {
			found.queued[e.Answer.Call] = true
		} else if id := e.CallID(); id != "" {
			if s := l.Call(id).Sighted(e.ID); s != nil && s.Listed == 0 && s.Imported == (r.source == call.Import) {
				found.Proven = append(found.Proven, call.Proof{Call: id, Event: e.ID})
			}
		}
	}
	return found
}

// Threaded reports whether the session has, or may have, subagent threads.
func (r *Read) Threaded(ctx context.Context) (bool, error) {
	s, err := r.gate.store.Session(ctx, r.session)
	return err == nil && s.Threaded, err
}

// Threads records what is new in the session's thread objects. It returns the subagent threads
// whose histories are needed to account for a call, whether or not the objects show activity.
func (r *Read) Threads(snapshots []wire.Snapshot) (wanted map[string]bool, err error) {
	err = r.gate.update(func(o op) error {
		l := o.Ledger(r.session)
		for _, s := range snapshots {
			if t := l.Thread(s.ID); t == nil || t.Substance != s.Substance() {
				o.Append(store.Record{Kind: call.KindThread, Session: l.ID, Key: s.ID, Data: call.Receipt{Source: r.source, Parser: wire.Version}, Body: s.Raw})
			}
		}
		wanted = map[string]bool{}
		for _, c := range slices.Concat(l.Unresolved(), l.Unsettled()) {
			wanted[c.Thread] = wanted[c.Thread] || c.Open() || c.Unproven()
		}
		return nil
	})
	return wanted, err
}

// Finish records that history has been read to its end, and judges the calls that need it. If
// send is true, it also hands out the answers that are ready. status is the session's, as its
// object showed within the last minute, or empty.
func (r *Read) Finish(status string, send bool) (step Step, err error) {
	err = r.gate.update(func(o op) error {
		l := o.Ledger(r.session)
		found := r.seen
		found.Behind = status == wire.Idle && l.Status == wire.Running ||
			wire.Before(found.through, l.Latest) && r.began.Sub(l.Streamed) < gapAfter
		o.conclude(l, r, found)

		for _, p := range found.Proven {
			if p.Call == p.Event {
				o.judge(l, l.Call(p.Call))
				o.judgeAfterwards(l, l.Call(p.Call))
			}
		}
		step = Step{Added: found.Added + found.Conflicts, Running: l.Status == wire.Running, Ended: l.Ended() != "", Behind: l.Behind}
		for _, c := range l.Unresolved() {
			if c.Listed != 0 || !o.needsHistory(l, c) {
				o.judge(l, c)
			}
			step.Awaiting = step.Awaiting || c.Waiting() || c.InOutbox()
		}
		for _, c := range l.Unsettled() {
			step.Behind = step.Behind || c.Unproven()
			step.Missing = step.Missing || c.Unproven() && r.began.Sub(c.LastHeard()) > missingAfter
		}
		if send {
			o.dispatch(l, r, &step)
		}
		return nil
	})
	if err != nil {
		return Step{}, err
	}
	return step, nil
}

// conclude appends the entry that marks a complete read, unless the read changed nothing.
func (o op) conclude(l *call.Ledger, r *Read, found findings) {
	u := found.CatchUp
	u.Full, u.Imported = r.full, r.source == call.Import
	news := u.Added+u.Conflicts+len(u.Proven) > 0
	if news || !u.Imported && (!l.Read || l.Behind != u.Behind || l.Lost != "" || slices.ContainsFunc(l.Unsettled(), (*call.Call).Alarming)) {
		o.Append(store.Record{Kind: call.KindCatchUp, Session: l.ID, Data: u})
	}
	for _, c := range l.Unsettled() {
		overdue := r.began.Sub(c.LastHeard()) > gapAfter
		if u.Imported {
			overdue = !l.Live // a file has no more to give
		}
		if r.full && overdue && c.Unproven() {
			o.Append(store.Record{Kind: call.KindGap, Session: l.ID, Key: c.ID, Data: struct{}{}})
		}
	}
}
