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
	AwaitingResult() ([]*Call, error)
	NeedingRecheck() ([]*Call, error)
	CallsSince(t time.Time) ([]*Call, error)
	Entry(seq int64) (evidence.Entry, error)
}

// Ledger is the fold over one session's entries. Callers read what it returns and change it only
// through Apply. Once a read of the index has failed, Apply and Flush return that error, so that
// nothing which rests on the read is kept.
type Ledger struct {
	Session
	index Index
	shelf *shelf // the index of a LongReplay; otherwise nil
	err   error
	now   Stamp // of the entry being applied

	appending bool // its entries are being written now, and not read back; see admit

	calls          map[string]*Call
	awaitingResult map[string]*Call // nil until first needed
	threads        map[string]*Thread
	exceptions     map[string]*Exception
	agents         map[int64]*agentconfig.Agent
	profiles       map[int64]agentconfig.Profile
	agentBytes     int   // of the entries that agents came from
	past           *Past // nil until first needed

	changed struct {
		session    bool
		calls      map[string]*Call
		toRecheck  map[string]*Call // those of the changed calls that need it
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
	l.ForgetAgents()
	l.forget()
	return l
}

// forget drops all that the index holds, but for the calls that await a result.
func (l *Ledger) forget() {
	l.forgetCalls()
	l.threads, l.exceptions = map[string]*Thread{}, map[string]*Exception{}
	l.changed.session = false
	l.changed.threads, l.changed.exceptions = map[string]*Thread{}, map[string]*Exception{}
}

func (l *Ledger) forgetCalls() {
	l.calls, l.changed.calls, l.changed.toRecheck = map[string]*Call{}, map[string]*Call{}, map[string]*Call{}
}

// Flush hands over what has changed. The index must hold it before the ledger is used again.
func (l *Ledger) Flush() (Changes, error) {
	changes := Changes{
		Calls:      l.ChangedCalls(),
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

// cached returns the item with the given id, and loads it into the cache if need be.
func cached[T any](l *Ledger, cache map[string]*T, id string, load func(string) (*T, error)) *T {
	if item, ok := cache[id]; ok {
		return item
	}
	item, err := load(id)
	if !errors.Is(err, ErrNotFound) {
		l.fail(err)
	}
	cache[id] = item
	return item
}

// Call returns the call with the given id, or nil.
func (l *Ledger) Call(id string) *Call {
	if c := l.awaitingResult[id]; c != nil {
		return c
	}
	return cached(l, l.calls, id, l.index.Call)
}

// Thread returns the thread with the given id, or nil.
func (l *Ledger) Thread(id string) *Thread { return cached(l, l.threads, id, l.index.Thread) }

// Exception returns the exception with the given id, or nil.
func (l *Ledger) Exception(id string) *Exception {
	return cached(l, l.exceptions, id, l.index.Exception)
}

// ChangedCalls returns the calls that have changed since the last Flush, in order.
func (l *Ledger) ChangedCalls() []*Call {
	return slices.SortedFunc(maps.Values(l.changed.calls), inOrder)
}

// AwaitingResult returns the calls that need a client and have no result, in order.
func (l *Ledger) AwaitingResult() []*Call {
	if l.awaitingResult == nil {
		stored, err := l.index.AwaitingResult()
		calls := l.merge(stored, err, l.changed.calls, (*Call).AwaitsResult)
		l.awaitingResult = map[string]*Call{}
		for _, c := range calls {
			l.awaitingResult[c.ID] = c
		}
	}
	return slices.SortedFunc(maps.Values(l.awaitingResult), inOrder)
}

// NeedingRecheck returns the calls that the next catch-up has to look at, in order.
func (l *Ledger) NeedingRecheck() []*Call {
	stored, err := l.index.NeedingRecheck()
	return l.merge(stored, err, l.changed.toRecheck, (*Call).NeedsRecheck)
}

// merge brings a selection from the index up to date with the changes since.
func (l *Ledger) merge(stored []*Call, err error, changed map[string]*Call, keep func(*Call) bool) []*Call {
	l.fail(err)
	all := maps.Clone(changed)
	for _, c := range stored {
		if l.awaitingResult[c.ID] == nil && l.calls[c.ID] == nil {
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

// maxAgentBytes bounds the configurations that a ledger keeps. Each of its threads has one.
const maxAgentBytes = 8 << 20

// AgentBytes is about what the configurations that the ledger keeps weigh.
func (l *Ledger) AgentBytes() int { return l.agentBytes }

// ForgetAgents drops those configurations. They are read again when they are needed.
func (l *Ledger) ForgetAgents() {
	l.agents, l.profiles, l.agentBytes = map[int64]*agentconfig.Agent{}, map[int64]agentconfig.Profile{}, 0
}

// Agent returns the configuration that config names, or nil if it is unknown or unreadable.
func (l *Ledger) Agent(config Config) *agentconfig.Agent {
	agent, ok := l.agents[config.Entry]
	if !ok && config.Entry != 0 {
		if l.agentBytes > maxAgentBytes {
			l.ForgetAgents()
		}
		body := l.Entry(config.Entry).Body
		l.agentBytes += len(body)
		if shown := wire.ParseSnapshot(body).Agent; shown != nil {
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
