package call

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

func foldEvent(l *Ledger, e evidence.Entry) error {
	return fold.With(e, func(r Receipt) { l.event(r, wire.ParseEvent(e.Body)) })
}

func foldSession(l *Ledger, e evidence.Entry) error {
	return fold.With(e, func(r Receipt) { l.snapshot(r, wire.ParseSnapshot(e.Body)) })
}

func foldThread(l *Ledger, e evidence.Entry) error {
	l.threadSnapshot(wire.ParseSnapshot(e.Body))
	return nil
}

// noteSource makes the session live at the platform's first word, which replaces all that imports said of it.
func (l *Ledger) noteSource(source Source) {
	if source == Import || l.Live {
		return
	}
	l.Session = Session{
		ID: l.ID, Live: true, Behind: true, Listed: l.Listed, FirstEntry: l.FirstEntry, LastEntry: l.LastEntry,
		Active: l.Active, Erased: l.Erased, Revived: l.Revived, ImportErased: l.ImportErased,
	}
	l.past = nil
	l.deriveSince(time.Time{})
}

// Heeds reports whether something from the given source may speak for the session as a whole.
func (s *Session) Heeds(source Source) bool { return source != Import || !s.Live }

func (l *Ledger) snapshot(r Receipt, s wire.Snapshot) {
	l.noteSource(r.Source)
	if !l.Heeds(r.Source) {
		return
	}
	l.Snapshot, l.ContentDigest, l.Outdated = l.now.Seq, s.ContentDigest(), false
	l.Title, l.Environment, l.Deployment, l.Metadata = s.Title, s.Environment, s.Deployment, s.Metadata
	l.Status = cmp.Or(l.Status, s.Status) // until an event says more
	l.Vaults, l.Async, l.Created = s.Vaults, s.Async, s.Created
	l.Active.Include(s.Created)
	l.Threaded = l.Threaded || (s.Agent != nil && s.Agent.Multiagent)

	config := newConfig(s.Agent, l.Vaults, l.now.Seq)
	if config.Hash != "" && !slices.ContainsFunc(l.Configs, func(c ConfigChange) bool { return c.Hash == config.Hash }) {
		change := ConfigChange{Config: config, AsOf: s.Updated}
		if len(l.Configs) > 0 {
			// No event has dated this change yet. It came after all that we have seen.
			change.From = clock.Later(l.Latest, s.Updated)
			change.From = clock.Later(change.From, l.Configs[len(l.Configs)-1].From.Add(time.Microsecond))
		}
		l.deriveSince(l.addConfig(change))
	}
	// A session that shows itself was not deleted, whatever a passing 404 suggested.
	fate := s.Ended()
	newlyEnded := fate != "" && fate != l.Fate
	if newlyEnded || l.Deleted() {
		l.Fate, l.Behind = fate, l.Live
		waited := slices.ContainsFunc(l.AwaitingResult(), func(c *Call) bool { return c.Waiting() || c.InOutbox() })
		if waited && s.Archived {
			l.raiseHere(CauseGap, "",
				"The session was archived while a call waited. Archiving leaves no event, so history does not show how the wait ended.")
		}
		l.deriveAwaitingResult()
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
	t.Early = nil
	if t.Ended() != ended {
		l.deriveAwaitingResult()
	}
}

func (l *Ledger) event(r Receipt, e wire.Event) {
	l.noteSource(r.Source)
	if l.Dormant() {
		l.revive()
	}
	if r.Conflicts != 0 {
		l.conflict(r, e)
	}
	if len(e.Unknown) > 0 && e.Call == nil && r.CoveredBy == "" {
		l.raiseHere(CauseUnknownValue, unknownGroup(e), strings.Join(e.Unknown, " "))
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
			confirmation := Confirmation{Event: e.ID, Sighting: seen, Result: e.Answer.Result, Message: e.Answer.Message}
			c.Confirmations = append(c.Confirmations, confirmation)
		})
	case e.Result != nil:
		l.attach(e.Result.Call, r, e, func(c *Call) {
			c.Results = append(c.Results, Result{e.ID, seen, e.Result.Failed, e.Result.ByClient, e.Result.NotRun})
		})
	case l.Heeds(r.Source):
		l.sessionEvent(r, e)
	}
	if l.Heeds(r.Source) && r.Thread == "" && e.Type != wire.SessionDeleted {
		l.Latest = clock.Later(l.Latest, e.At)
	}
	if e.Type != wire.SessionDeleted {
		l.CopiedAt = time.Time{}
	}
	l.Behind, l.Heard = l.Behind || r.Source == Stream, l.now.Time
}

// mention returns the call with the given id, and begins one if its event has not arrived.
func (l *Ledger) mention(id string) *Call {
	c := l.Call(id)
	if c == nil {
		c = &Call{Session: l.ID, ID: id, Request: Request{Mentioned: l.now}}
		l.derive(c)
	}
	return c
}

func (l *Ledger) callEvent(r Receipt, e wire.Event, seen Sighting) {
	c := l.Call(e.ID)
	if c == nil {
		c = &Call{Session: l.ID, ID: e.ID}
	}
	if c.Seq != 0 {
		replacesImport := c.Imported && !seen.Imported
		if !replacesImport { // the first copy stands
			c.Copies = append(c.Copies, l.now.Seq)
			l.derive(c)
			return
		}
		c.Copies = append(c.Copies, c.Seq)
	}
	c.Sighting, c.Gap, c.AfterErasure = seen, false, l.PastErased()
	c.Tool, c.InputDigest, c.Permission = e.Call.Tool, wire.Digest(e.Call.Input), e.Call.Permission
	c.InputKey = wire.Digest(rawjson.Canonical(e.Call.Input))[:24]
	if c.Tool.Kind == agentconfig.MCP {
		c.RequestKey = RequestKey(c.Tool, e.Call.Input)
	}
	c.Setting, c.ReasonCode, c.Evaluated = e.Call.Setting, e.Call.ReasonCode, e.Call.Evaluation != nil
	c.Unclear, c.Unknown, c.CoveredBy = e.Call.Unclear, e.Unknown, r.CoveredBy
	if !e.Identified() {
		c.Unknown = append(c.Unknown, "The call has no usable id, so no answer can name it.")
	}
	if !c.Imported && !l.KnowsThreadOf(c) {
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
	known := c.Sighted(e.ID)
	switch {
	case r.Source == Import && c.Seq != 0 && !c.Imported, c.Erased != nil:
		return
	case known == nil:
		add(c)
	case known.Imported && r.Source != Import:
		c.Confirmations = slices.DeleteFunc(c.Confirmations, func(f Confirmation) bool { return f.Event == e.ID })
		c.Results = slices.DeleteFunc(c.Results, func(r Result) bool { return r.Event == e.ID })
		add(c)
	case r.Thread == "" && known != &c.Sighting:
		known.Thread = ""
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
		l.Outdated = l.Live
		if l.Snapshot == 0 && e.Update.Metadata != nil {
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
		l.Interrupted = clock.Later(l.Interrupted, e.At)
	case e.Type == wire.ModelRequest && r.Thread == "":
		l.MovedOn = clock.Later(l.MovedOn, e.At)
	case e.Type == wire.ModelRequest:
		t := l.thread(r.Thread)
		t.MovedOn = clock.Later(t.MovedOn, e.At)
	}
}

func (l *Ledger) status(e wire.Event) {
	for _, id := range e.Status.Blockers {
		c := l.mention(id)
		mayBeCustom := c.Seq == 0 || c.Custom()
		if l.Live && mayBeCustom && !c.Awaited && c.Erased == nil {
			c.Awaited = true
			l.derive(c)
		}
	}
	if e.Status.OfThread {
		l.threadStatus(e)
	} else {
		l.sessionStatus(e)
	}
}

func (l *Ledger) threadStatus(e wire.Event) {
	// The primary thread has these events too, and the session's own say the same.
	if e.Thread == "" || !l.Threaded {
		return
	}
	t := l.thread(e.Thread)
	ended := t.Ended()
	t.advance(e.Status, e.At)
	if t.Ended() != ended {
		l.deriveAwaitingResult()
	}
}

func (l *Ledger) sessionStatus(e wire.Event) {
	ended := l.Ended()
	l.advance(e.Status, e.At)
	if e.Status.Name == wire.Terminated {
		l.Fate = cmp.Or(l.Fate, wire.Terminated) // unlike a thread, a session never revives
	}
	turnEnded := e.Status.StopReason == wire.EndTurn
	if turnEnded && l.Halt.Tries > 0 && !slices.ContainsFunc(l.AwaitingResult(), (*Call).Open) {
		l.Halt.Tries = 0
	}
	if l.Ended() != ended {
		l.deriveAwaitingResult()
	}
	if turnEnded && !l.Interrupted.IsZero() && !wire.Before(e.At, l.Interrupted) {
		l.closeInterrupted()
	}
}

// closeInterrupted closes the primary thread's calls from before the interrupt, even if their results never reach us.
func (l *Ledger) closeInterrupted() {
	for _, c := range l.AwaitingResult() {
		if c.Thread == "" && !c.Interrupted && wire.Before(c.At, l.Interrupted) {
			c.Interrupted = true
			l.derive(c)
		}
	}
}
