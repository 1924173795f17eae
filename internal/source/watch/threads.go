package watch

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// threadCursor is how far a session's subagents have been read. Its maps are by thread.
type threadCursor struct {
	Threads map[string]string    `json:"threads,omitempty"` // its activity before its last read
	Unread  map[string]string    `json:"unread,omitempty"`  // its activity when it was found to need a read
	Rests   map[string]time.Time `json:"rests,omitempty"`   // until when its history, which is heavy, is not read again
	List    *heavyList           `json:"list,omitzero"`     // nil while the list of threads is light
}

// threadPass reads subagents' histories for one catch-up. A thread's history has no time filter,
// so each is read whole. Every ask is in the primary history too, so a failure here holds up no
// answer: it leaves the session behind, or records a gap.
type threadPass struct {
	*Watcher
	s        *session
	read     *gate.Read
	before   cursor
	known    threadCursor
	moves    moves
	expected bool // something has pointed to a subagent
	urged    bool // somebody waits for the whole session, so nothing rests

	skipped     map[string]bool // see gate.Ending
	postponed   []thread        // to read once the answers have left
	leftResting bool            // something heavy may have changed, and has to wait
	failure     error           // the first that may pass
	bytes       int             // read so far
}

func (p *threadPass) unread() bool {
	return p.failure != nil || p.leftResting || len(p.postponed) > 0
}

func (p *threadPass) through() time.Time { return clock.Later(p.before.Through, p.read.Through()) }

// restAfter says until when something of the given weight rests. It is zero for what is light.
func (p *threadPass) restAfter(bytes int) time.Time {
	if bytes < heavyBytes {
		return time.Time{}
	}
	return time.Now().Add(p.scaled(restFor(bytes)))
}

func (p *threadPass) resting(until time.Time) bool { return !p.urged && time.Now().Before(until) }

// begin lists the threads, and reads those that could close a waiting call.
func (p *threadPass) begin(ctx context.Context, all bool) {
	p.noteMoves()
	threads, err := p.listThreads(ctx, all)
	var wanted map[string]gate.Want
	if err == nil && len(threads) > 0 {
		wanted, err = p.read.WantedThreads()
	}
	if err != nil {
		p.noteFailure(err)
		return
	}
	if len(threads) == 0 {
		return
	}
	var runningDue bool
	p.locked(func() {
		runningDue = p.urged || time.Since(p.s.threadsRead) >= p.scaled(rereadEvery)
		if runningDue {
			p.s.threadsRead = time.Now()
		}
	})

	unread := p.known.Unread
	// The session's cursor shares the old maps.
	p.known.Threads, p.known.Unread, p.known.Rests = copyOf(p.known.Threads), map[string]string{}, copyOf(p.known.Rests)
	for _, t := range threads {
		rests, heavy := p.known.Rests[t.id]
		_, left := unread[t.id]
		moved := !t.running && p.known.Threads[t.id] != t.activity
		due := left || moved || (t.running && runningDue)
		want := wanted[t.id]
		p.skipped[t.id] = want == gate.Wanted && heavy
		switch {
		case want != 0 && !p.skipped[t.id]:
			p.readThread(ctx, t)
		case all, due && !p.resting(rests):
			p.postponed = append(p.postponed, t)
			p.known.Unread[t.id] = t.activity // in case we do not get to it
			if heavy {
				p.known.Rests[t.id] = time.Time{} // and then the next read does
			}
		case due:
			p.leftResting, p.known.Unread[t.id] = true, t.activity
		}
	}
}

func copyOf[V any](m map[string]V) map[string]V {
	copied := make(map[string]V, len(m))
	maps.Copy(copied, m)
	return copied
}

// readRest reads the other threads, and reports whether it read any.
func (p *threadPass) readRest(ctx context.Context, yield bool) (progressed bool) {
	for ; len(p.postponed) > 0; p.postponed = p.postponed[1:] {
		var asked bool
		p.locked(func() {
			asked = yield && p.s.readRequest.class >= pace.Arrival
			if yield && !asked {
				rank := p.slots.Reads.RankOf(&p.s.reading)
				rank.Class = min(rank.Class, p.s.classOf(pace.CatchUp))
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

func (p *threadPass) readThread(ctx context.Context, t thread) {
	var err error
	found := true
	if t.activity == "" {
		var fetched thread
		fetched, found, err = p.getThread(ctx, t.id)
		t.activity = fetched.activity
	}
	pager := platform.Pager{Limit: p.s.limits.threadEvents}
	if err == nil && found {
		take := func(events []wire.Event) error { return p.read.Page(t.id, events) }
		err = p.eachPage(ctx, p.s, &pager, fewRetries, func() error { return p.platform.ThreadEvents(ctx, p.s.id, t.id, &pager, take) })
	}
	p.s.limits.threadEvents, p.bytes = 0, p.bytes+pager.Bytes // the next thread may be light
	if rests := p.restAfter(pager.Bytes); !rests.IsZero() {
		p.known.Rests[t.id] = rests
	}
	if err != nil {
		p.noteFailure(err)
	}
	if err != nil && !platform.Failure(err).Final() {
		p.s.limits.threadEvents, p.known.Unread[t.id] = pager.Limit, t.activity
		return
	}
	p.known.Threads[t.id] = t.activity
	delete(p.known.Unread, t.id)
	delete(p.skipped, t.id)
}

// noteFailure records a gap if the platform refuses to show a subagent. Any other failure leaves the pass failed.
func (p *threadPass) noteFailure(err error) {
	cause := platform.Failure(err)
	if cause.Final() && p.expected {
		err = p.gate.Lost(p.s.id, call.Lost{Threads: true, Cause: cause.Error()})
	}
	if !platform.Failure(err).Final() {
		p.failure = cmp.Or(p.failure, err)
	}
}
