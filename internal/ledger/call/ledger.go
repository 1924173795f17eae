package call

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// ErrNotFound is what an Index returns for something that it does not hold.
var ErrNotFound = errors.New("not found")

// Index gives a Ledger what it handed over earlier, so that it need not hold a whole session.
type Index interface {
	Call(id string) (*Call, error)
	Thread(id string) (*Thread, error)
	Exception(id string) (*Exception, error)
	Unresolved() ([]*Call, error)
	Unsettled() ([]*Call, error)
	CallsSince(t time.Time) ([]*Call, error)
	Entry(seq int64) (evidence.Entry, error)
}

// Ledger is the fold over one session's entries. Callers read what it returns and change it only
// through Apply. Once a read of the index has failed, Apply and Flush return that error, so that
// nothing which rests on the read is kept.
type Ledger struct {
	Session
	index Index
	err   error
	now   Stamp // of the entry being applied

	appending bool // its entries are being written now, and not read back; see admit

	calls      map[string]*Call
	unresolved map[string]*Call // nil until first needed
	threads    map[string]*Thread
	exceptions map[string]*Exception
	agents     map[int64]*agentconfig.Agent
	profiles   map[int64]agentconfig.Profile
	past       *Past // nil until first needed

	changed struct {
		session    bool
		calls      map[string]*Call
		unsettled  map[string]*Call // those of calls that are
		threads    map[string]*Thread
		exceptions map[string]*Exception
	}
}

// Changes are the parts of a ledger that differ from its index.
type Changes struct {
	Session    *Session // nil if no entry was applied
	Calls      []*Call
	Threads    []*Thread
	Exceptions []*Exception
}

// NewLedger resumes the fold from s, for entries that are being appended. For a new session, s has only an ID.
func NewLedger(s Session, index Index) *Ledger {
	l := &Ledger{Session: s, index: index, appending: true}
	l.agents, l.profiles = map[int64]*agentconfig.Agent{}, map[int64]agentconfig.Profile{}
	l.forget()
	return l
}

// forget drops all that the index holds, but for the unresolved calls.
func (l *Ledger) forget() {
	l.calls, l.threads, l.exceptions = map[string]*Call{}, map[string]*Thread{}, map[string]*Exception{}
	l.changed.session, l.changed.unsettled = false, map[string]*Call{}
	l.changed.calls, l.changed.threads, l.changed.exceptions = map[string]*Call{}, map[string]*Thread{}, map[string]*Exception{}
}

// Flush hands over what has changed. The index must hold it before the ledger is used again.
func (l *Ledger) Flush() (Changes, error) {
	changes := Changes{
		Calls:      l.Touched(),
		Threads:    slices.Collect(maps.Values(l.changed.threads)),
		Exceptions: slices.Collect(maps.Values(l.changed.exceptions)),
	}
	if l.changed.session {
		changes.Session = &l.Session
	}
	l.forget()
	return changes, l.err
}

// Err returns the first failure, after which the ledger is of no use.
func (l *Ledger) Err() error { return l.err }

func (l *Ledger) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// lookUp returns the item of held with the given id, from the index if need be.
func lookUp[T any](l *Ledger, held map[string]*T, id string, load func(string) (*T, error)) *T {
	item, ok := held[id]
	if !ok {
		var err error
		if item, err = load(id); !errors.Is(err, ErrNotFound) {
			l.fail(err)
		}
		held[id] = item
	}
	return item
}

// Call returns the call with the given id, or nil.
func (l *Ledger) Call(id string) *Call {
	if c := l.unresolved[id]; c != nil {
		return c
	}
	return lookUp(l, l.calls, id, l.index.Call)
}

// Thread returns the thread with the given id, or nil.
func (l *Ledger) Thread(id string) *Thread { return lookUp(l, l.threads, id, l.index.Thread) }

// Exception returns the exception with the given id, or nil.
func (l *Ledger) Exception(id string) *Exception {
	return lookUp(l, l.exceptions, id, l.index.Exception)
}

// Touched returns the calls that have changed since the last Flush, in order.
func (l *Ledger) Touched() []*Call { return slices.SortedFunc(maps.Values(l.changed.calls), inOrder) }

// Unresolved returns the calls that need a client and have no result, in order.
func (l *Ledger) Unresolved() []*Call {
	if l.unresolved == nil {
		stored, err := l.index.Unresolved()
		calls := l.merge(stored, err, l.changed.calls, (*Call).Unresolved)
		l.unresolved = map[string]*Call{}
		for _, c := range calls {
			l.unresolved[c.ID] = c
		}
	}
	return slices.SortedFunc(maps.Values(l.unresolved), inOrder)
}

// Unsettled returns the calls that the next catch-up has to look at, in order.
func (l *Ledger) Unsettled() []*Call {
	stored, err := l.index.Unsettled()
	return l.merge(stored, err, l.changed.unsettled, (*Call).Unsettled)
}

// merge brings a selection from the index up to date with the changes since.
func (l *Ledger) merge(stored []*Call, err error, changed map[string]*Call, keep func(*Call) bool) []*Call {
	l.fail(err)
	all := maps.Clone(changed)
	for _, c := range stored {
		if l.unresolved[c.ID] == nil && l.calls[c.ID] == nil {
			l.calls[c.ID] = c
		}
		all[c.ID] = l.Call(c.ID)
	}
	maps.DeleteFunc(all, func(_ string, c *Call) bool { return !keep(c) })
	return slices.SortedFunc(maps.Values(all), inOrder)
}

// Entry returns an earlier entry of the log.
func (l *Ledger) Entry(seq int64) evidence.Entry {
	e, err := l.index.Entry(seq)
	l.fail(err)
	return e
}

// Agent returns the configuration that config names, or nil if it is unknown or unreadable.
func (l *Ledger) Agent(config Config) *agentconfig.Agent {
	agent, ok := l.agents[config.Entry]
	if !ok && config.Entry != 0 {
		if shown := wire.ParseSnapshot(l.Entry(config.Entry).Body).Agent; shown != nil {
			if parsed, err := agentconfig.Parse(shown.Raw); err == nil {
				agent = parsed
			}
		}
		l.agents[config.Entry] = agent
	}
	return agent
}

// Profile returns what a baseline would pin of config. It is empty, and so like no baseline, if
// the configuration is unknown or unreadable.
func (l *Ledger) Profile(config Config) agentconfig.Profile {
	profile, ok := l.profiles[config.Entry]
	if agent := l.Agent(config); !ok && agent != nil {
		profile = agent.Profile(config.Vaults)
		l.profiles[config.Entry] = profile
	}
	return profile
}

// ProgressOf returns where the thread that made c stands.
func (l *Ledger) ProgressOf(c *Call) Progress {
	if t := l.subagent(c); t != nil {
		return t.Progress
	}
	return l.Progress
}

// Placed reports whether c is the primary thread's, or the platform has listed its thread.
func (l *Ledger) Placed(c *Call) bool {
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
	c.closeGap()
	if c.Seq != 0 {
		l.place(c)
	}
	if c.Class = c.class(); l.MergedInto != "" {
		c.Class = ""
	}
	c.State = c.state()

	l.calls[c.ID], l.changed.calls[c.ID] = c, c
	l.remember(c)
	keepIf(c.Unsettled(), l.changed.unsettled, c)
	if l.unresolved != nil {
		keepIf(c.Unresolved(), l.unresolved, c)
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
	if c.Custom() || c.Permission == wire.Deny && !c.Evaluated {
		if agent := l.Agent(c.Config); agent != nil {
			enabled, _ := agent.Permission(c.Tool)
			c.Enabled = &enabled
		}
	}
	switch c.Ended = ""; {
	case !c.Unresolved():
	case l.Ended() != "":
		c.Ended = "the session was " + l.Ended()
	case thread != nil && thread.Ended() != "":
		c.Ended = "its thread was " + thread.Ended()
	case c.Interrupted:
		c.Ended = "the session was interrupted"
	}
}

func (l *Ledger) deriveUnresolved() {
	for _, c := range l.Unresolved() {
		l.derive(c)
	}
}

func (l *Ledger) deriveSince(t time.Time) {
	for _, c := range l.callsSince(t) {
		l.derive(c)
	}
}

func (l *Ledger) callsSince(t time.Time) []*Call {
	stored, err := l.index.CallsSince(t)
	return l.merge(stored, err, l.changed.calls, func(c *Call) bool { return c.Seq != 0 && !c.At.Before(t) })
}
