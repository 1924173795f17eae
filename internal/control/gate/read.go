package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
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

// Read is a pass over a session's history. Pages are recorded as they come, but nothing is
// judged or sent before Finish, because a call's answer may be on a later page.
type Read struct {
	gate    *Gate
	session string
	source  call.Source
	full    bool
	began   time.Time
	seen    pagesSeen
	ties    call.Ties       // in the primary history
	skipped map[string]bool // as in Ending
}

// pagesSeen is what the pages of a read have shown.
type pagesSeen struct {
	call.CatchUp
	through time.Time       // the latest time in the primary history
	queued  map[string]bool // calls with a confirmation that the platform has not processed

	provenBytes int  // what the events in Proven weigh
	parted      bool // some proofs have been recorded already
}

func (f *pagesSeen) add(more pagesSeen) {
	f.Added += more.Added
	f.Conflicts += more.Conflicts
	f.Proven = append(f.Proven, more.Proven...)
	f.provenBytes += more.provenBytes
	f.through = clock.Later(f.through, more.through)
	if f.queued == nil {
		f.queued = map[string]bool{}
	}
	maps.Copy(f.queued, more.queued)
}

// BeginRead starts a read. Call it before the first request, and say whether that request asks
// for history from its start.
func (g *Gate) BeginRead(session string, full bool) *Read {
	return &Read{gate: g, session: session, source: call.History, full: full, began: g.store.Now(), ties: call.Ties{}}
}

// Through is the time of the latest event that the read has shown of the primary history.
func (r *Read) Through() time.Time { return r.seen.through }

// HasNews reports whether the pages since the last Finish have shown anything that the log did not have.
func (r *Read) HasNews() bool { return r.seen.Added+r.seen.Conflicts > 0 }

// Page records a page of the session's history or, if thread is not empty, of that thread's.
func (r *Read) Page(thread string, events []wire.Event) error {
	for part := range slices.Chunk(events, perTransaction) {
		var found pagesSeen
		err := r.gate.updateWith(context.Background(), r.session, part, func(o op) error {
			found = o.page(o.Ledger(r.session), r, thread, part)
			return nil
		})
		if err != nil {
			return err
		}
		r.seen.add(found)
	}
	if thread == "" && r.source == call.History {
		for _, e := range events {
			r.ties.Note(e)
		}
	}
	return nil
}

func (o op) page(l *call.Ledger, r *Read, thread string, events []wire.Event) pagesSeen {
	found := pagesSeen{queued: map[string]bool{}}
	for _, e := range events {
		novelty := o.event(l, call.Receipt{Source: r.source, Thread: thread}, e)
		switch novelty {
		case added:
			found.Added++
		case conflicting:
			found.Conflicts++
		}
		if thread == "" && e.At.After(found.through) {
			found.through = e.At
		}
		if e.Answer != nil && e.At.IsZero() {
			found.queued[e.Answer.Call] = true
		} else if p := (call.Proof{Call: e.CallID(), Event: e.ID}); p.Call != "" && isFirstProof(l, r.source, p) {
			found.Proven = append(found.Proven, p)
			found.provenBytes += len(e.Raw)
		}
	}
	return found
}

// Session returns the session as the pages so far leave it.
func (r *Read) Session(ctx context.Context) (*call.Session, error) {
	return r.gate.store.Session(ctx, r.session)
}

// RecordThreads records what is new in some of the session's thread objects.
func (r *Read) RecordThreads(snapshots ...wire.Snapshot) error {
	for part := range slices.Chunk(snapshots, perTransaction) {
		digests := make([]string, len(part))
		for i := range part {
			digests[i] = part[i].ContentDigest()
		}
		err := r.gate.update(func(o op) error {
			l := o.Ledger(r.session)
			for i, s := range part {
				if t := l.Thread(s.ID); !l.Dormant() && (t == nil || t.ContentDigest != digests[i]) {
					receipt := call.Receipt{Source: r.source, Parser: wire.Version}
					o.Append(store.Record{Kind: call.KindThread, Session: l.ID, Key: s.ID, Data: receipt, Body: s.Raw})
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Want says why a thread's history, which could close or explain a call, should be read.
type Want int

// The reasons. Zero is none.
const (
	Wanted    Want = iota + 1 // the call only waits for somebody
	WantedNow                 // it may be judged, answered or granted, so the history is read first
)

// WantedThreads returns the subagent threads in which calls await their results.
func (r *Read) WantedThreads() (wanted map[string]Want, err error) {
	err = r.gate.update(func(o op) error {
		wanted = map[string]Want{}
		for _, c := range o.Ledger(r.session).AwaitingResult() {
			awaitsGrant := c.RunsOnGrant() && c.Open() && c.Grant == nil
			onlyWaits := c.Waiting() || c.WaitsUngoverned()
			switch {
			case awaitsGrant, c.HasUnraisedFindings(), c.Answerable() && !onlyWaits:
				wanted[c.Thread] = WantedNow
			case c.Answerable():
				wanted[c.Thread] = max(wanted[c.Thread], Wanted)
			}
		}
		delete(wanted, "")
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

	// Skipped holds the threads that were Wanted and have not been read. If a call in one has been
	// decided since, its answer waits for the next read.
	Skipped map[string]bool
}

// Finish records that the primary history has been read to its end, judges the calls that need it
// and, if told to send, hands out the answers that are ready.
func (r *Read) Finish(end Ending) (step Step, err error) {
	if err := r.recordInParts(); err != nil {
		return Step{}, err
	}
	r.skipped = maps.Clone(end.Skipped)
	slots := &slots{writes: end.Writes}
	defer slots.end(&err)
	err = r.gate.update(func(o op) error {
		l := o.Ledger(r.session)
		if l.Dormant() {
			step = Step{Ended: true} // it is read again only if it moves
			return nil
		}
		found := r.seen
		found.Reordered = l.Reordered(r.ties)
		idleUnexplained := end.Idle && l.Status == wire.Running && len(found.Reordered) == 0
		historyLags := idleUnexplained || wire.Before(found.through, l.Latest)
		heardRecently := r.began.Sub(l.Heard) < gapAfter
		found.Behind = end.Unread || l.Outdated || (historyLags && heardRecently)
		found.Idle = idleUnexplained && !heardRecently
		found.Full = r.full && !end.Unread
		o.concludeRead(l, r, found)
		o.judgeProofs(l, found.Proven)
		step = Step{
			Added: found.Added + found.Conflicts, Running: l.Status == wire.Running,
			Ended: l.Ended() != "", Behind: l.Behind, Blind: end.Blind,
		}
		leftToRound := o.leftToRound(l)
		for _, c := range l.AwaitingResult() {
			if (c.Listed != 0 || !o.needsHistory(l, c)) && !leftToRound(c) {
				o.judge(l, c)
			}
			step.noteLookup(c)
			step.Awaiting = step.Awaiting || c.Waiting() || c.InOutbox() || c.VerdictAwaitsLookup()
			step.Signed = step.Signed || (c.SignedAndOpen() && c.InOutbox())
		}
		for _, c := range l.NeedingRecheck() {
			step.Behind = step.Behind || c.MissingFromHistory()
			step.Missing = step.Missing || (c.MissingFromHistory() && r.began.Sub(c.LastHeard()) > missingAfter)
			step.Overdue = step.Overdue || (c.MissingFromHistory() && r.began.Sub(c.LastHeard()) > gapAfter)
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
	r.seen = pagesSeen{through: r.seen.through, queued: r.seen.queued}
	return step, nil
}

// concludeRead appends the entry that marks a complete read, unless the read changed nothing.
func (o op) concludeRead(l *call.Ledger, r *Read, found pagesSeen) {
	u := found.CatchUp
	if r.source == call.Import {
		u.Full, u.Imported = true, true
	}
	news := u.Added+u.Conflicts+len(u.Proven)+len(u.Reordered) > 0 || u.Idle || found.parted
	if news || (!u.Imported && readChangesSession(l, u)) {
		o.Append(store.Record{Kind: call.KindCatchUp, Session: l.ID, Data: u})
	}
	for _, c := range l.NeedingRecheck() {
		overdue := r.began.Sub(c.LastHeard()) > gapAfter
		if u.Imported {
			overdue = !l.Live // a file has no more to give
		}
		if u.Full && overdue && c.MissingFromHistory() {
			o.appendOn(c, call.KindGap, struct{}{})
			o.judgeAfterwards(l, c)
		}
	}
}

// readChangesSession reports whether a read that found no new event still changes what is known of the session.
func readChangesSession(l *call.Ledger, u call.CatchUp) bool {
	return !l.Read || l.Behind != u.Behind || l.Lost != "" || slices.ContainsFunc(l.NeedingRecheck(), (*call.Call).HasUnraisedFindings)
}
