package watch

import (
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

// readRequest is a reason to read a session.
type readRequest struct {
	class   pace.Class // zero for no request
	object  bool       // read the session object too
	recheck bool       // search its history for late events
	urged   bool       // somebody waits for all that its threads have done
	news    bool       // something says that history has more
	force   bool       // read it even if it is out of scope
}

// session is what the watcher knows of one session. Watcher.mu guards all but id, wakeup, sending, limits and the tickets.
type session struct {
	id     string
	wakeup chan struct{} // tells its follower of a read request

	reading, writing pace.Ticket // its places in the two queues for slots
	limits           pageLimits  // only its reader uses them

	cursor      cursor
	recorded    bool // the gate holds its session object
	unlisted    bool // a sweep has missed it, and we have asked why
	followed    bool
	inCrowd     bool // see joinCrowd
	signed      bool // a person's decision waits on it, so its reads for a call go first
	readRequest readRequest
	readUpTo    time.Time // while it is active, the time up to which it has been read

	threadsRead   time.Time // when its running threads were last read
	trouble       trouble
	backfillDelay time.Duration // the wait after its last failed pace.Backfill
	backfillAfter time.Time

	// From its latest session object.
	activity, status string
	content          content
	archived         bool
	updated, listed  time.Time

	// From its stream.
	streaming       bool
	streamedThrough time.Time // the platform's time on the latest event that the stream has, or need not have, brought
	heard           time.Time
	running         bool

	lookups map[string]chan struct{} // by call, those in progress; each is closed when it ends
	followerStatus
	holds     int // callers that keep it in scope
	listeners []*listener
	unreplied int        // sends under way
	answers   int        // sent so far
	turn      *gate.Turn // what waits for a slot; nil if nothing does

	readers  []chan<- error // wait for the next read to begin, and end
	lastSend chan struct{}  // closed when the latest send has had its reply
	sending  sync.WaitGroup // the sends that wait for a slot, or whose replies are not yet recorded
}

// followerStatus is what a session's follower shows to the callers who listen.
type followerStatus struct {
	read      time.Time // when its last complete read began
	faults    int       // tries in a row to stream or to read that brought nothing
	resending bool
	ended     bool
	lost      error // the platform's refusal to show the session
}

// session returns the state for id. The caller holds mu.
func (w *Watcher) session(id string) *session {
	s := w.sessions[id]
	if s == nil {
		s = &session{id: id, wakeup: make(chan struct{}, 1), lookups: map[string]chan struct{}{}}
		w.sessions[id] = s
	}
	return s
}

// wake asks for a read of a session. Requests that come before the read begins share it.
func (w *Watcher) wake(id string, more readRequest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wakeLocked(w.session(id), more)
}

func (w *Watcher) wakeLocked(s *session, more readRequest) {
	if !s.followed && more.class == pace.Arrival && len(s.readers) == 0 && w.makesCrowd(1) {
		w.joinCrowd(s)
	}
	s.readRequest = s.readRequest.merge(more)
	w.slots.Reads.Raise(&s.reading, s.classOf(more.class))
	notify(s.wakeup)
	if !s.followed {
		s.followed = true
		w.toFollow = append(w.toFollow, s)
		notify(w.nudge)
	}
}

// classOf is the class of a read that is requested at the given one. The caller holds mu.
func (s *session) classOf(requested pace.Class) pace.Class {
	switch {
	case s.signed && requested >= pace.Answer:
		return max(requested, pace.Signed)
	case s.inCrowd && requested == pace.Arrival:
		return pace.CrowdAsk
	case s.inCrowd && requested == pace.CatchUp:
		return pace.CrowdRest
	}
	return requested
}

// merge returns a request that asks for all that either does.
func (a readRequest) merge(b readRequest) readRequest {
	return readRequest{
		class: max(a.class, b.class), urged: a.urged || b.urged,
		object: a.object || b.object, recheck: a.recheck || b.recheck, news: a.news || b.news, force: a.force || b.force,
	}
}

func (w *Watcher) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}
