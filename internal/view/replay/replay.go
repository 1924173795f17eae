// Package replay judges the stored calls under two policies, and finds where they differ.
package replay

import (
	"cmp"
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/facts"
)

// Run judges every stored call under was and under now, and hands each change to take. It goes a session at a
// time, and holds a few pages of calls in memory, and one session's past if a rule looks back. Calls whose
// tools have a limit come last, in the order in which they were counted, and are held without their inputs.
// Rules that look back see the past as it was, not as the other policy would have made it.
func Run(ctx context.Context, r store.Reader, was, now *policy.Policy, take func(Change) error) (Totals, error) {
	x := &run{Reader: r, was: side{was, policy.Debits{}}, now: side{now, policy.Debits{}}, take: take}
	var limited []stored
	err := r.EachCall(ctx, func(s *call.Session, c *call.Call, event wire.Event) error {
		if c.Erased != nil {
			x.totals.Erased++
			return nil
		}
		one, err := x.prepare(ctx, s, c)
		switch {
		case err != nil:
			return err
		case was.HasLimit(c.Tool) || now.HasLimit(c.Tool):
			limited = append(limited, one)
			return nil
		}
		return x.compare(ctx, one, event)
	})
	slices.SortFunc(limited, func(a, b stored) int {
		return cmp.Or(a.counted.Time.Compare(b.counted.Time), cmp.Compare(a.counted.Seq, b.counted.Seq))
	})
	for i := 0; err == nil && i < len(limited); i++ {
		var e evidence.Entry
		e, err = r.Entry(ctx, limited[i].entry)
		if err == nil {
			err = x.compare(ctx, limited[i], wire.ParseEvent(e.Body))
		}
	}
	return x.totals, err
}

// run is a replay under way.
type run struct {
	store.Reader
	was, now side
	take     func(Change) error
	totals   Totals

	pastOf string // a session
	past   *call.Past
}

// side is one of the two policies, and what it has allowed so far.
type side struct {
	*policy.Policy
	debits policy.Debits
}

// stored is a call that is ready to be judged, but for what its entries hold.
type stored struct {
	session *call.Session
	subject policy.Call
	change  Change // without its verdicts

	entry, lookup int64      // of its event, and of the lookup that its verdict rests on, if any
	counted       call.Stamp // where and when its limits were counted, or would have been
	debited       bool
	leftToPeople  bool // or stopped, whatever the rules said; so it uses up no limit
}

func (x *run) prepare(ctx context.Context, s *call.Session, c *call.Call) (one stored, err error) {
	one = stored{
		session: s, subject: facts.Of(s, c, wire.Event{}), entry: c.Seq, counted: cmp.Or(c.Counted, call.Stamp{Seq: c.Seq, Time: c.When()}),
		change: Change{Session: s.ID, ID: c.ID, Attempted: c.At, Tool: c.Tool.String(), Class: c.Class, Asked: c.Asked()},
	}
	wasStopped := c.Verdict == nil && c.Decision != nil
	one.debited = len(c.Debits) > 0
	one.leftToPeople = !one.debited && (wasStopped || (c.Verdict != nil && c.Verdict.Held != ""))
	if c.Custom() && c.Enabled == nil {
		one.subject.Doubts = c.Unknown // an import rarely has its configuration
	}
	if x.was.ReadsRecord(c.Tool) || x.now.ReadsRecord(c.Tool) {
		one.subject.Fetched = facts.Fetched(c, nil)
		if c.Seen != nil {
			one.lookup = c.Seen.Seq
		}
	}
	if !x.was.LooksBack(c.Tool) && !x.now.LooksBack(c.Tool) {
		return one, nil
	}
	if x.pastOf != s.ID {
		x.pastOf = s.ID
		x.past, err = x.Past(ctx, s)
	}
	one.subject.Earlier = x.past.Before(c)
	return one, err
}

func (x *run) compare(ctx context.Context, one stored, event wire.Event) error {
	if event.Call != nil {
		one.subject.Input, one.subject.Evaluation = event.Call.Input, event.Call.Evaluation
	}
	if one.lookup != 0 {
		lookup, err := x.Entry(ctx, one.lookup)
		if err != nil {
			return err
		}
		one.subject.Fetched.Answer = lookup.Body
	}
	x.totals.Calls++
	before, after := x.was.judge(one), x.now.judge(one)
	if r := after.Record; r != nil && r.ForCondition && (one.lookup == 0 || !one.subject.Fetched.Is(*r)) {
		x.totals.Unfetched++
	}
	if before.Then == after.Then && before.SameQuorum(after) {
		return nil
	}
	x.totals.Changed++
	if after.Then == verdict.Allow {
		x.totals.NewlyAllowed++
	}
	if after.Then == verdict.Ungoverned {
		x.totals.addUngoverned(one.session)
	}
	one.change.Was, one.change.Now = verdictOf(before), verdictOf(after)
	return x.take(one.change)
}

// judge takes the session's workflow from the policy itself, as it would for a new session.
func (p side) judge(one stored) verdict.Verdict {
	s, subject := one.session, one.subject
	workflow := p.Place(s.TokenWorkflow, s.Config().Agent.ID, s.Placing(s.Metadata))
	if workflow == "" && !p.GovernsAll() && s.Snapshot != 0 {
		return verdict.ForUngoverned()
	}
	subject.Session.Workflow = workflow // empty for an import without its session: then rules for one workflow cannot tell
	subject.Counting = policy.Counting{Counters: p.debits, At: one.counted.Time}
	v := p.Judge(subject)
	switch {
	case one.debited && len(subject.Doubts) > 0: // they arose after its allow, which still counts
		subject.Doubts = nil
		p.debits.Add(p.Judge(subject))
	case !one.leftToPeople:
		p.debits.Add(v)
	}
	return v
}
