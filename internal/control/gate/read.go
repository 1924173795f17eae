package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/store"
)

// How long history has to show something before we look further back, and before it is a gap.
const (
	missingAfter = 2 * time.Second
	gapAfter     = time.Minute
)

// perTransaction bounds what a read records at once. Writes take turns, so a long transaction
// would hold up every live ask.
const perTransaction = 50

// Step is what the watcher should do next for a session.
type Step struct {
	Sends    []Send          // to be sent in this order, and each reported to Replied
	Turn     *Turn           // there is more to send once it has a slot; nil if there is not
	Lookups  []store.CallKey // calls whose allows wait for LookUp
	ResendAt time.Time       // when a read of history could justify another attempt; zero if none is in view
	Urgent   bool            // a call waits on a read of history, or one could reveal a bypass
	MayStop  bool            // a read of history could confirm a bypass that stops the session
	Reread   bool            // history has something that the stream does not give
	Running  bool

	// The rest is set after a read only.
	Added    int  // events that the read added
	Awaiting bool // a call is in the queue or in the outbox
	Behind   bool // history has yet to show something that we know of
	Missing  bool // and it should have by now, so it may lie before the cursor
	Ended    bool
	Blind    bool // a subagent's history that could close a call was out of reach
	Signed   bool // a person's decision has yet to be carried out

	slots *slots
}

// Streamed records events from the stream of a session whose history has been read since the
// stream opened. It judges the calls among them and hands out the answers that are ready, as far as
// writes has slots. A nil limiter always has.
func (g *Gate) Streamed(session string, events []wire.Event, writes *pace.Limiter) (step Step, err error) {
	slots := &slots{writes: writes}
	defer slots.end(&err)
	err = g.update(func(o op) error {
		step = Step{slots: slots.begin()}
		l := o.Ledger(session)
		o.LookAhead(session, events)
		for _, e := range events {
			if o.event(l, call.Receipt{Source: call.Stream}, e) != held {
				step.Reread = step.Reread || pointsToHistory(l, e)
			}
		}
		ready := false
		for _, e := range events {
			if e.Call == nil {
				// An allow that needs a lookup waits for the calls before it to end.
				ready = ready || (e.Result != nil || e.Status != nil) && slices.ContainsFunc(l.Unresolved(), func(c *call.Call) bool { return c.Checked() && c.InOutbox() })
				continue
			}
			switch c := l.Call(e.ID); {
			case c == nil || c.Erased != nil: // an erased event has come again
			case o.needsHistory(l, c):
				step.Urgent = step.Urgent || c.Verdict == nil
			default:
				o.judge(l, c)
				ready = ready || c.InOutbox()
			}
		}
		for _, c := range l.Touched() {
			step.MayStop = step.MayStop || o.mayStop(l, c)
			step.Urgent = step.Urgent || c.Seq == 0 && !c.Gap
			if c.HasUnraisedFindings() {
				step.Reread = true
				step.Urgent = step.Urgent || o.governs(l) && !o.Service().Observing // elsewhere every answer is an outsider's
			}
		}
		if step.Running = l.Status == wire.Running; ready || o.stopOf(l) != nil {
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
		return e.Status.Name == wire.Terminated || e.Status.Name == wire.Idle && e.Status.StopReason != wire.RequiresAction && (l.Threaded || !e.Status.OfThread)
	}
	return e.Type == wire.Interrupt || e.Type == wire.SessionDeleted || e.Type == wire.ThreadCreated || e.Update != nil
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
	for part := range slices.Chunk(events, perTransaction) {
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
	o.LookAhead(l.ID, events)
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
		} else if id := e.CallID(); id != "" && l.Call(id) != nil { // an erased import may have the call
			if s := l.Call(id).Sighted(e.ID); s != nil && s.Listed == 0 && s.Imported == (r.source == call.Import) {
				found.Proven = append(found.Proven, call.Proof{Call: id, Event: e.ID})
			}
		}
	}
	return found
}

// Session returns the session as the pages so far leave it.
func (r *Read) Session(ctx context.Context) (*call.Session, error) {
	return r.gate.store.Session(ctx, r.session)
}

// Threads records what is new in the session's thread objects. It returns the subagent threads
// whose histories could close or explain a call, and so should be read before anything is sent.
func (r *Read) Threads(snapshots []wire.Snapshot) (wanted map[string]bool, err error) {
	for part := range slices.Chunk(snapshots, perTransaction) {
		err := r.gate.update(func(o op) error {
			l := o.Ledger(r.session)
			for _, s := range part {
				if t := l.Thread(s.ID); !l.Dormant() && (t == nil || t.ContentDigest != s.ContentDigest()) {
					o.Append(store.Record{Kind: call.KindThread, Session: l.ID, Key: s.ID, Data: call.Receipt{Source: r.source, Parser: wire.Version}, Body: s.Raw})
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	err = r.gate.update(func(o op) error {
		wanted = map[string]bool{}
		for _, c := range o.Ledger(r.session).Unresolved() {
			wanted[c.Thread] = wanted[c.Thread] || c.Answerable() || c.HasUnraisedFindings() || c.Custom() && c.Open() && c.Grant == nil
		}
		return nil
	})
	return wanted, err
}

// Ending says where a read stands when Finish is called.
type Ending struct {
	Idle   bool // the session object said so within the last minute
	Unread bool // some subagents' histories have yet to be read; the read can go on, and finish again
	Blind  bool // and one of them, which could close a call, was out of reach
	Send   bool
	Writes *pace.Limiter // has the slots for that; nil for no limit
}

// Finish records that the primary history has been read to its end, judges the calls that need it
// and, if told to send, hands out the answers that are ready.
func (r *Read) Finish(end Ending) (step Step, err error) {
	slots := &slots{writes: end.Writes}
	defer slots.end(&err)
	err = r.gate.update(func(o op) error {
		l := o.Ledger(r.session)
		if l.Dormant() {
			step = Step{Ended: true} // it is read again only if it moves
			return nil
		}
		found := r.seen
		unexplained, patient := end.Idle && l.Status == wire.Running, r.began.Sub(l.Heard) < gapAfter
		found.Behind = end.Unread || l.Outdated || patient && (unexplained || wire.Before(found.through, l.Latest))
		found.Idle, found.Full = unexplained && !patient, r.full && !end.Unread
		o.conclude(l, r, found)

		for _, p := range found.Proven {
			if p.Call == p.Event {
				o.judge(l, l.Call(p.Call))
			}
			o.judgeProven(l, p)
			o.trace(l, l.Call(p.Call))
		}
		step = Step{Added: found.Added + found.Conflicts, Running: l.Status == wire.Running, Ended: l.Ended() != "", Behind: l.Behind, Blind: end.Blind}
		for _, c := range l.Unresolved() {
			if c.Listed != 0 || !o.needsHistory(l, c) {
				o.judge(l, c)
			}
			step.Awaiting = step.Awaiting || c.Waiting() || c.InOutbox()
			step.Signed = step.Signed || c.SignedAndOpen() && c.InOutbox()
		}
		for _, c := range l.Unsettled() {
			step.Behind = step.Behind || c.MissingFromHistory()
			step.Missing = step.Missing || c.MissingFromHistory() && r.began.Sub(c.LastHeard()) > missingAfter
		}
		if end.Send {
			step.slots = slots.begin()
			o.dispatch(l, r, &step)
		}
		return nil
	})
	if err != nil {
		return Step{}, err
	}
	r.seen.CatchUp = call.CatchUp{}
	return step, nil
}

// conclude appends the entry that marks a complete read, unless the read changed nothing.
func (o op) conclude(l *call.Ledger, r *Read, found findings) {
	u := found.CatchUp
	if r.source == call.Import {
		u.Full, u.Imported = true, true
	}
	news := u.Added+u.Conflicts+len(u.Proven) > 0 || u.Idle
	if news || !u.Imported && (!l.Read || l.Behind != u.Behind || l.Lost != "" || slices.ContainsFunc(l.Unsettled(), (*call.Call).HasUnraisedFindings)) {
		o.Append(store.Record{Kind: call.KindCatchUp, Session: l.ID, Data: u})
	}
	for _, c := range l.Unsettled() {
		overdue := r.began.Sub(c.LastHeard()) > gapAfter
		if u.Imported {
			overdue = !l.Live // a file has no more to give
		}
		if u.Full && overdue && c.MissingFromHistory() {
			o.Append(store.Record{Kind: call.KindGap, Session: l.ID, Key: c.ID, Data: struct{}{}})
			o.judgeAfterwards(l, c)
		}
	}
}
