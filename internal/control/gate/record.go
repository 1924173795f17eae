package gate

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Sessions records what is new in session objects from the platform.
func (g *Gate) Sessions(snapshots ...wire.Snapshot) error {
	return g.update(func(o op) error {
		for _, s := range snapshots {
			o.snapshot(call.History, s)
		}
		return nil
	})
}

func (o op) snapshot(source call.Source, s wire.Snapshot) {
	l := o.Ledger(s.ID)
	if l.Dormant() {
		return
	}
	if l.ContentDigest != s.ContentDigest() || source != call.Import && (!l.Live || l.Outdated || l.Deleted()) {
		o.Append(store.Record{Kind: call.KindSession, Session: s.ID, Data: call.Receipt{Source: source, Parser: wire.Version}, Body: s.Raw})
	}
	o.assign(l)
}

// assign fixes the session's workflow and who started it, as soon as the policy can tell, holds
// the session to that workflow's baseline, and reports whether the policy governs it.
func (o op) assign(l *call.Ledger) (governed bool) { return o.assignBy(l, l.Metadata) }

func (o op) assignBy(l *call.Ledger, metadata map[string]string) (governed bool) {
	a := call.Assignment{
		Policy:    o.policy.Version(),
		Workflow:  l.Workflow,
		StartedBy: cmp.Or(l.StartedBy, o.policy.StartedBy(metadata)),
	}
	// Until the session object has been seen, nothing says that the session fits no other workflow.
	placed := o.policy.Place(l.Workflow, l.Config().Agent.ID, metadata)
	if l.Snapshot != 0 || placed != o.policy.Fallback() {
		a.Workflow = placed
	}
	if a.Workflow != l.Workflow || a.StartedBy != l.StartedBy {
		o.Append(store.Record{Kind: call.KindAssignment, Session: l.ID, Data: a})
	}
	o.checkBaseline(l)
	return o.governs(l)
}

// governs reports whether the policy governs a session that has been assigned.
func (o op) governs(l *call.Ledger) bool {
	return l.Workflow != "" || len(o.policy.WorkflowsFor("")) == 0
}

// Lost records that the platform no longer lets us read or stream a session.
func (g *Gate) Lost(session string, lost call.Lost) error {
	defer g.signal()
	return g.update(func(o op) error {
		l := o.Ledger(session)
		known := lost.Threads && l.ThreadsLost || !lost.StreamOnly && l.Lost != "" && lost.Deleted == l.Deleted()
		if !l.Live || known || l.Dormant() {
			return nil
		}
		onlyStreamed := slices.DeleteFunc(l.Unsettled(), func(c *call.Call) bool { return !c.HasUnlisted() })
		o.Append(store.Record{Kind: call.KindLost, Session: session, Data: lost})
		if l.Lost != "" {
			for _, c := range onlyStreamed {
				o.judgeAfterwards(l, c)
			}
		}
		return nil
	})
}

// novelty is what an event adds to the log.
type novelty int

const (
	held novelty = iota
	added
	conflicting
)

// event appends e unless the log holds a copy that says the same and counts for as much, or
// held one that was erased.
func (o op) event(l *call.Ledger, r call.Receipt, e wire.Event) novelty {
	if e.Preview() {
		return held
	}
	r.Parser = wire.Version
	for _, entry := range o.copies(l, e) {
		if entry.Erased() {
			if !l.PastErased() { // the copy was an import's, and the session has a hole where it belongs
				o.Append(store.Record{Kind: call.KindLost, Session: l.ID, Data: call.Lost{Erased: true, Cause: entry.Session}})
			}
			return held
		}
		earlier := receipt(entry)
		samePlace := earlier.Thread == r.Thread || r.Source == call.Import
		agree, processed := true, false
		if !bytes.Equal(entry.Body, e.Raw) {
			other := wire.ParseEvent(entry.Body)
			agree, processed = wire.Agree(other, e), other.At.IsZero() && !e.At.IsZero()
		}
		switch outranks := earlier.Source == call.Import && r.Source != call.Import; {
		case agree && samePlace && !processed && !outranks:
			return held
		case !agree && (samePlace || e.Call != nil):
			r.Conflicts = cmp.Or(r.Conflicts, entry.Seq)
		}
	}
	if len(e.NewValues) > 0 {
		r.CoveredBy = o.coveredBy(l, e)
	}
	o.Append(store.Record{Kind: call.KindEvent, Session: l.ID, Key: e.ID, Data: r, Body: e.Raw})
	if e.Update != nil && (r.Source != call.Import || !l.Live) {
		o.assign(l)
		o.assignBy(l, e.Update.Metadata) // which may have been undone before we see the session object
	}
	if r.Conflicts != 0 {
		return conflicting
	}
	return added
}

func receipt(e evidence.Entry) (r call.Receipt) {
	_ = json.Unmarshal(e.Data, &r) // the fold read it when it was appended
	return r
}

// copies returns the session's entries for e. If e was imported without a session id, this is
// where that id becomes known, and the import moves in so that its calls count once.
func (o op) copies(l *call.Ledger, e wire.Event) []evidence.Entry {
	var own []evidence.Entry
	for _, entry := range o.CopiesIn(l.ID, e.ID) {
		switch {
		case entry.Session == l.ID:
			own = append(own, entry)
		case !e.Identified() || o.Ledger(entry.Session).MergedInto != "":
		case entry.Erased(): // an erased import stays where it is, and counts there
			own = append(own, entry)
		default:
			o.merge(entry.Session, l)
			return o.copies(l, e)
		}
	}
	return own
}

func (o op) merge(unnamed string, into *call.Ledger) {
	entries := o.SessionEntries(unnamed)
	o.Append(store.Record{Kind: call.KindMerge, Session: unnamed, Data: call.Merge{Into: into.ID}})
	var events []wire.Event
	for _, entry := range entries {
		if entry.Kind == call.KindEvent && !entry.Erased() {
			events = append(events, wire.ParseEvent(entry.Body))
		}
	}
	read := &Read{session: into.ID, source: call.Import}
	o.conclude(into, read, o.page(into, read, "", events))
}

// imported reports whether the id is one that we made up for an import.
func imported(session string) bool { return strings.HasPrefix(session, store.Unnamed) }
