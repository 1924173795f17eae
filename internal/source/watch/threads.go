package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// threadPass reads subagents' histories for one catch-up. A thread's history has no time filter,
// so each is read whole. Every ask is in the primary history too, so a failure here holds up no
// answer: it leaves the session behind, or records a gap.
type threadPass struct {
	*Watcher
	s        *session
	read     *gate.Read
	known    map[string]string // by thread, its activity before its last read
	expected bool              // something has pointed to a subagent

	postponed []wire.Snapshot // to read once the answers have left
	failed    bool
}

func (p *threadPass) unread() bool { return p.failed || len(p.postponed) > 0 }

// begin lists the threads, and reads those that could close a waiting call.
func (p *threadPass) begin(ctx context.Context, all bool) {
	var threads []wire.Snapshot
	var pager platform.Pager
	err := p.eachPage(ctx, p.s, &pager, func() error {
		return p.platform.Threads(ctx, p.s.id, &pager, func(page []wire.Snapshot) error {
			threads = append(threads, slices.DeleteFunc(page, func(t wire.Snapshot) bool { return t.ID == "" })...)
			return nil
		})
	})
	if err != nil {
		p.noteFailure(ctx, err)
		return
	}
	if !slices.ContainsFunc(threads, isSubagent) {
		return
	}
	p.expected = true
	wanted, err := p.read.RecordThreads(threads)
	if err != nil {
		p.noteFailure(ctx, err)
		return
	}

	var runningDue bool
	p.locked(func() {
		runningDue = time.Since(p.s.threadsRead) >= p.scaled(rereadEvery)
		if runningDue {
			p.s.threadsRead = time.Now()
		}
	})
	before := p.known
	p.known = map[string]string{}
	maps.Copy(p.known, before)
	for _, t := range threads {
		if !isSubagent(t) {
			continue
		}
		running := t.Status == wire.Running
		switch {
		case wanted[t.ID]:
			p.readThread(ctx, t)
		case all, running && runningDue, !running && before[t.ID] != t.Activity:
			p.postponed = append(p.postponed, t)
			delete(p.known, t.ID) // in case we do not get to it
		}
	}
}

func isSubagent(thread wire.Snapshot) bool { return thread.Parent != "" }

// readRest reads the other threads, and reports whether it read any.
func (p *threadPass) readRest(ctx context.Context, yield bool) (progressed bool) {
	for ; len(p.postponed) > 0; p.postponed = p.postponed[1:] {
		var asked bool
		p.locked(func() {
			asked = yield && p.s.readRequest.class >= pace.Arrival
			if yield && !asked {
				rank := p.slots.Reads.RankOf(&p.s.reading)
				rank.Class = min(rank.Class, pace.CatchUp)
				p.slots.Reads.SetRank(&p.s.reading, rank)
			}
		})
		if (asked && progressed) || ctx.Err() != nil {
			break
		}
		p.readThread(ctx, p.postponed[0])
		progressed = true
	}
	return progressed
}

func (p *threadPass) readThread(ctx context.Context, t wire.Snapshot) {
	var pager platform.Pager
	take := func(events []wire.Event) error { return p.read.Page(t.ID, events) }
	err := p.eachPage(ctx, p.s, &pager, func() error { return p.platform.ThreadEvents(ctx, p.s.id, t.ID, &pager, take) })
	if err != nil {
		p.noteFailure(ctx, err)
	}
	if err == nil || platform.Failure(err).Final() {
		p.known[t.ID] = t.Activity
	} else {
		delete(p.known, t.ID)
	}
}

// noteFailure records a gap if the platform refuses to show a subagent. Any other failure leaves the pass failed.
func (p *threadPass) noteFailure(ctx context.Context, err error) {
	cause := platform.Failure(err)
	if cause.Final() && p.expected {
		err = p.gate.Lost(p.s.id, call.Lost{Threads: true, Cause: cause.Error()})
	}
	if err != nil && !platform.Failure(err).Final() {
		if !p.failed && ctx.Err() == nil {
			p.log.Warn("a session's subagents were not read; trying again", "session", p.s.id, "error", err)
		}
		p.failed = true
	}
}
