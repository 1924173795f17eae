package call

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// ProgressOf returns where the thread that made c stands.
func (l *Ledger) ProgressOf(c *Call) Progress {
	if t := l.subagent(c); t != nil {
		return t.Progress
	}
	return l.Progress
}

// KnowsThreadOf reports whether c is the primary thread's, or the platform has listed its thread.
func (l *Ledger) KnowsThreadOf(c *Call) bool {
	t := l.subagent(c)
	return t == nil || t.ContentDigest != ""
}

// subagent returns the thread that made c, or nil if that is the primary one.
func (l *Ledger) subagent(c *Call) *Thread {
	if c.Thread == "" {
		return nil
	}
	switch t := l.Thread(c.Thread); {
	case t == nil:
		return &Thread{}
	case !t.Primary:
		return t
	}
	return nil
}

// derive brings what follows from c's facts up to date, and marks it as changed.
func (l *Ledger) derive(c *Call) {
	if c.Erased != nil {
		return
	}
	c.attribute()
	c.Gap = c.Gap && c.historyIsIncomplete() // history may have filled it after all; its exception stays
	if c.Seq != 0 {
		l.place(c)
	}
	c.Class = c.class()
	if l.MergedInto != "" || c.Merged {
		c.Class = ""
	}
	c.State = c.state()

	l.calls[c.ID], l.changed.calls[c.ID] = c, c
	l.remember(c)
	keepIf(c.NeedsRecheck(), l.changed.toRecheck, c)
	if l.awaitingResult != nil {
		keepIf(c.AwaitsResult(), l.awaitingResult, c)
	}
}

func keepIf(keep bool, set map[string]*Call, c *Call) {
	if keep {
		set[c.ID] = c
	} else {
		delete(set, c.ID)
	}
}

// place ties c to its session and thread.
func (l *Ledger) place(c *Call) {
	thread := l.subagent(c)
	c.Workflow, c.Config = l.Workflow, l.configAt(c.At)
	if thread != nil {
		c.Config = thread.Config
	}
	c.Enabled = nil
	if c.Custom() || (c.Permission == wire.Deny && !c.Evaluated) {
		if agent := l.Agent(c.Config); agent != nil {
			enabled, _ := agent.Permission(c.Tool)
			c.Enabled = &enabled
		}
	}
	c.Ended = l.whyEnded(c, thread)
}

// whyEnded says why the platform has stopped waiting on c without a result. It is empty if it has not.
func (l *Ledger) whyEnded(c *Call, thread *Thread) string {
	switch {
	case !c.AwaitsResult():
		return ""
	case l.Ended() != "":
		return "the session was " + l.Ended()
	case thread != nil && thread.Ended() != "":
		return "its thread was " + thread.Ended()
	case c.Interrupted:
		return "the session was interrupted"
	}
	return ""
}

func (l *Ledger) deriveAwaitingResult() {
	for _, c := range l.AwaitingResult() {
		l.derive(c)
	}
}

// deriveListed edits and derives those of some calls that the ledger holds. A record's pack lacks most.
func (l *Ledger) deriveListed(ids []string, edit func(*Call)) {
	for _, id := range ids {
		if c := l.Call(id); c != nil && c.Erased == nil {
			edit(c)
			l.derive(c)
		}
	}
}

func (l *Ledger) deriveSince(t time.Time) {
	for c := range l.callsSince(t) {
		l.derive(c)
	}
}
