package call

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// admits reports whether something from the given source may speak for the session as a whole.
// The platform's first word replaces all that imports said.
func (l *Ledger) admits(source Source) bool {
	if source != Import && !l.Live {
		l.Session, l.past = Session{ID: l.ID, Live: true, Behind: true, Listed: l.Listed, FirstEntry: l.FirstEntry, LastEntry: l.LastEntry, Active: l.Active, Erased: l.Erased, Revived: l.Revived, ImportErased: l.ImportErased}, nil
		l.deriveSince(time.Time{})
	}
	return source != Import || !l.Live
}

func (l *Ledger) snapshot(r Receipt, s wire.Snapshot) {
	if !l.admits(r.Source) {
		return
	}
	l.Snapshot, l.ContentDigest, l.Outdated = l.now.Seq, s.ContentDigest(), false
	l.Title, l.Environment, l.Deployment, l.Metadata = s.Title, s.Environment, s.Deployment, s.Metadata
	l.Status = cmp.Or(l.Status, s.Status) // until an event says more
	l.Vaults, l.Async, l.Created = s.Vaults, s.Async, s.Created
	l.Active.Include(s.Created)
	l.Threaded = l.Threaded || s.Agent != nil && s.Agent.Multiagent

	config := newConfig(s.Agent, l.Vaults, l.now.Seq)
	if config.Hash != "" && !slices.ContainsFunc(l.Configs, func(c ConfigChange) bool { return c.Hash == config.Hash }) {
		change := ConfigChange{Config: config, AsOf: s.Updated}
		if len(l.Configs) > 0 {
			// No event has dated this change yet. It came after all that we have seen.
			change.From = later(l.Latest, s.Updated)
			change.From = later(change.From, l.Configs[len(l.Configs)-1].From.Add(time.Microsecond))
		}
		l.deriveSince(l.addConfig(change))
	}
	// A session that shows itself was not deleted, whatever a passing 404 suggested.
	if fate := s.Ended(); fate != "" && fate != l.Fate || l.Deleted() {
		l.Fate, l.Behind = fate, l.Live
		waited := slices.ContainsFunc(l.Unresolved(), func(c *Call) bool { return c.Waiting() || c.InOutbox() })
		if waited && s.Archived {
			l.raise(finding{CauseGap, "", "The session was archived while a call waited. Archiving leaves no event, so history does not show how the wait ended.", []int64{l.now.Seq}}, nil)
		}
		l.deriveUnresolved()
	}
}

func (l *Ledger) thread(id string) *Thread {
	t := l.Thread(id)
	if t == nil {
		t = &Thread{Session: l.ID, ID: id}
		l.threads[id] = t
	}
	l.changed.threads[id] = t
	return t
}

func (l *Ledger) threadSnapshot(s wire.Snapshot) {
	t := l.thread(s.ID)
	ended := t.Ended()
	t.ContentDigest, t.Primary, t.Fate = s.ContentDigest(), s.Parent == "", s.Ended()
	l.Threaded = l.Threaded || !t.Primary
	if t.Config.Hash == "" {
		t.Config = newConfig(s.Agent, l.Vaults, l.now.Seq)
	}
	for _, id := range t.Early {
		l.derive(l.mention(id))
	}
	if t.Early = nil; t.Ended() != ended {
		l.deriveUnresolved()
	}
}

func (l *Ledger) event(r Receipt, e wire.Event) {
	admitted := l.admits(r.Source)
	if l.Dormant() {
		l.revive()
	}
	if r.Conflicts != 0 {
		l.conflict(r, e)
	}
	if len(e.Unknown) > 0 && e.Call == nil && r.CoveredBy == "" {
		l.raise(finding{CauseUnknownValue, unknownGroup(e), strings.Join(e.Unknown, " "), []int64{l.now.Seq}}, nil)
	}
	seen := Sighting{Stamp: l.now, At: e.At, Thread: r.Thread, Imported: r.Source == Import}
	l.Active.Include(e.At)
	switch {
	case e.Call != nil:
		l.Active.Include(cmp.Or(e.At, l.now.Time))
		seen.Thread = cmp.Or(r.Thread, e.Thread)
		l.Threaded = l.Threaded || seen.Thread != ""
		l.callEvent(r, e, seen)
	case e.Answer != nil && !e.At.IsZero():
		l.attach(e.Answer.Call, r, e, func(c *Call) {
			c.Confirmations = append(c.Confirmations, Confirmation{Event: e.ID, Sighting: seen, Result: e.Answer.Result, Message: e.Answer.Message})
		})
	case e.Result != nil:
		l.attach(e.Result.Call, r, e, func(c *Call) {
			c.Results = append(c.Results, Result{e.ID, seen, e.Result.Failed, e.Result.ByClient, e.Result.NotRun})
		})
	case admitted:
		l.sessionEvent(r, e)
	}
	if admitted && r.Thread == "" && e.Type != wire.SessionDeleted {
		l.Latest = later(l.Latest, e.At)
	}
	l.Behind, l.Heard = l.Behind || r.Source == Stream, l.now.Time
}

// mention returns the call with the given id, and begins one if its event has not arrived.
func (l *Ledger) mention(id string) *Call {
	c := l.Call(id)
	if c == nil {
		c = &Call{Session: l.ID, ID: id, Mentioned: l.now}
		l.derive(c)
	}
	return c
}

func (l *Ledger) callEvent(r Receipt, e wire.Event, seen Sighting) {
	c := l.Call(e.ID)
	switch {
	case c == nil:
		c = &Call{Session: l.ID, ID: e.ID}
	case c.Seq == 0:
	case c.Imported && !seen.Imported:
		c.Copies = append(c.Copies, c.Seq)
	default: // the first copy stands
		c.Copies = append(c.Copies, l.now.Seq)
		l.derive(c)
		return
	}
	c.Sighting, c.Gap, c.AfterErasure = seen, false, l.PastErased()
	c.Tool, c.InputDigest, c.Permission = e.Call.Tool, wire.Digest(e.Call.Input), e.Call.Permission
	c.InputKey = wire.Digest(rawjson.Canonical(e.Call.Input))[:24]
	c.Setting, c.ReasonCode, c.Evaluated = e.Call.Setting, e.Call.ReasonCode, e.Call.Evaluation != nil
	c.Unclear, c.Unknown, c.CoveredBy = e.Call.Unclear, e.Unknown, r.CoveredBy
	if !e.Identified() {
		c.Unknown = append(c.Unknown, "The call has no usable id, so no answer can name it.")
	}
	if !c.Imported && !l.Placed(c) {
		t := l.thread(c.Thread)
		t.Early = append(t.Early, c.ID)
	}
	if !c.Imported {
		c.Confirmations = slices.DeleteFunc(c.Confirmations, func(f Confirmation) bool { return f.Imported })
		c.Results = slices.DeleteFunc(c.Results, func(r Result) bool { return r.Imported })
	}
	l.derive(c)
}

// attach adds a confirmation or a result to its call, unless the call has it or is the
// platform's own while the event is only imported.
func (l *Ledger) attach(id string, r Receipt, e wire.Event, add func(*Call)) {
	c := l.mention(id)
	held := c.Sighted(e.ID)
	switch {
	case r.Source == Import && c.Seq != 0 && !c.Imported, c.Erased != nil:
		return
	case held == nil:
		add(c)
	case held.Imported && r.Source != Import:
		c.Confirmations = slices.DeleteFunc(c.Confirmations, func(f Confirmation) bool { return f.Event == e.ID })
		c.Results = slices.DeleteFunc(c.Results, func(r Result) bool { return r.Event == e.ID })
		add(c)
	case r.Thread == "" && held != &c.Sighting:
		held.Thread = ""
	}
	l.derive(c)
}

func (l *Ledger) conflict(r Receipt, e wire.Event) {
	f := finding{CauseConflict, e.ID, "Two copies of the event " + e.ID + " differ.", []int64{r.Conflicts, l.now.Seq}}
	c := l.Call(e.CallID())
	if c == nil || c.Seq == 0 || c.Erased != nil {
		l.raise(f, nil)
		return
	}
	l.raise(f, c)
	if e.ID == c.ID && !c.Imported && r.Source != Import {
		c.Conflicted, c.Stale = true, true
	}
	l.derive(c)
}

func (l *Ledger) sessionEvent(r Receipt, e wire.Event) {
	switch {
	case e.Status != nil:
		l.status(e)
	case e.Update != nil:
		// An update does not show an emptied metadata map, and we cannot tell whether it came
		// before the session object that we hold. So only the object speaks for a live session.
		if l.Outdated = l.Live; l.Snapshot == 0 && e.Update.Metadata != nil {
			l.Metadata = e.Update.Metadata
		}
		if e.Update.Agent != nil && !e.At.IsZero() {
			l.deriveSince(l.addConfig(ConfigChange{Config: newConfig(e.Update.Agent, l.Vaults, l.now.Seq), From: e.At}))
		}
	case e.Type == wire.SessionUsage:
		if found, at := reading(r, e, l.now.Time); found != nil {
			l.Meter.Note(*found, at)
			l.Active.Include(at)
		}
	case e.Type == wire.ThreadCreated:
		l.Threaded = true
	case e.Type == wire.Interrupt && e.Thread == "" && r.Thread == "":
		l.Interrupted = later(l.Interrupted, e.At)
	case e.Type == wire.ModelRequest && r.Thread == "":
		l.MovedOn = later(l.MovedOn, e.At)
	case e.Type == wire.ModelRequest:
		t := l.thread(r.Thread)
		t.MovedOn = later(t.MovedOn, e.At)
	}
}

func (l *Ledger) status(e wire.Event) {
	for _, id := range e.Status.Blockers {
		if c := l.mention(id); l.Live && !c.Awaited && c.Erased == nil && (c.Seq == 0 || c.Custom()) {
			c.Awaited = true
			l.derive(c)
		}
	}
	progress := &l.Progress
	if e.Status.OfThread {
		// The primary thread has these events too, and the session's own say the same.
		if e.Thread == "" || !l.Threaded {
			return
		}
		progress = &l.thread(e.Thread).Progress
	}
	ended := progress.Ended()
	progress.advance(e.Status, e.At)
	if !e.Status.OfThread && e.Status.Name == wire.Terminated {
		l.Fate = cmp.Or(l.Fate, wire.Terminated) // unlike a thread, a session never revives
	}
	if l.Halt.Tries > 0 && !e.Status.OfThread && e.Status.StopReason == wire.EndTurn && !slices.ContainsFunc(l.Unresolved(), (*Call).Open) {
		l.Halt.Tries = 0
	}
	if progress.Ended() != ended {
		l.deriveUnresolved()
	}
	if !e.Status.OfThread && e.Status.StopReason == wire.EndTurn && !l.Interrupted.IsZero() && !wire.Before(e.At, l.Interrupted) {
		// An interrupt closes the primary thread's calls even if their results never reach us.
		for _, c := range l.Unresolved() {
			if c.Thread == "" && !c.Interrupted && wire.Before(c.At, l.Interrupted) {
				c.Interrupted = true
				l.derive(c)
			}
		}
	}
}
