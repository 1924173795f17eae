package watch

import (
	"sync"
	"time"
)

// wish is a reason to read a session.
type wish struct {
	priority priority // zero for no wish
	object   bool     // read the session object too
	recheck  bool     // search its history for late events
	news     bool     // something says that history has more
	glance   bool     // nothing says that it has moved, so it is followed only if the read finds it in use
	owed     bool     // read it even if it is out of scope
}

// session is what the watcher knows of one session. Watcher.mu guards all but id, signal and claim.
type session struct {
	id     string
	signal chan struct{} // tells its follower of a wish
	claim  claim

	cursor   cursor
	recorded bool // the gate holds its session object
	unlisted bool // a sweep has missed it, and we have asked why
	followed bool
	wish     wish
	current  time.Time // while it is active, the time up to which it has been read

	threadsRead time.Time     // when its running threads were last read
	putOff      time.Duration // the wait after its last failed backfill
	notBefore   time.Time

	// From its latest session object.
	activity, substance, status string
	updated, listed             time.Time

	// From its stream.
	streaming       bool
	streamedThrough time.Time // the platform's time on the latest event that the stream has, or need not have, brought
	heard           time.Time
	running         bool

	lookups map[string]chan struct{} // by call, those in progress; each is closed when it ends
	standing
	holds     int // callers that keep it in scope
	listeners []*listener
	unreplied int // sends under way

	readers  []chan<- error // wait for the next read to begin, and end
	lastSend chan struct{}  // closed when the latest send has had its reply
	sending  sync.WaitGroup // the sends whose replies are not yet recorded
}

// standing is how a session's follower fares.
type standing struct {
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
		s = &session{id: id, signal: make(chan struct{}, 1), lookups: map[string]chan struct{}{}}
		w.sessions[id] = s
	}
	return s
}

// wake asks for a read of a session. Wishes that come before the read begins share it.
func (w *Watcher) wake(id string, more wish) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wakeLocked(w.session(id), more)
}

func (w *Watcher) wakeLocked(s *session, more wish) {
	s.wish = s.wish.and(more)
	w.budget.raise(&s.claim, more.priority)
	signal(s.signal)
	if !s.followed {
		s.followed = true
		w.wakeful = append(w.wakeful, s)
		signal(w.nudge)
	}
}

func (a wish) and(b wish) wish {
	glance := (a.glance || a.priority == 0) && (b.glance || b.priority == 0)
	return wish{max(a.priority, b.priority), a.object || b.object, a.recheck || b.recheck, a.news || b.news, glance, a.owed || b.owed}
}

func (w *Watcher) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}
