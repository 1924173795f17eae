package watch

import (
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/store"
)

// rereadEvery is how often an active session's history is read, since streams lose events.
const rereadEvery = 20 * time.Second

// cursor is how far a session has been read. Losing it costs reads and nothing else.
type cursor struct {
	Through  time.Time         `json:"through,omitzero"`   // the platform's time on the latest event read
	Activity string            `json:"activity,omitzero"`  // of the session object before that read
	Threads  map[string]string `json:"threads,omitzero"`   // the same for each subagent thread
	Events   int               `json:"events,omitzero"`    // in the primary history at the last full read
	News     time.Time         `json:"news,omitzero"`      // when a read last showed something new
	FullRead time.Time         `json:"full_read,omitzero"` // when the last read from the start began
	Done     bool              `json:"done,omitzero"`      // nothing more will come, or can be read
}

const cursors store.Notes[cursor] = "cursor"

// fullDue is when the whole history should be read again. An event can be listed late with an
// early time, and nothing need announce it. So this happens once a session falls quiet, and then
// ever more rarely.
func (c cursor) fullDue(pace func(time.Duration) time.Duration) time.Time {
	if !c.News.After(c.FullRead) {
		return c.FullRead.Add(min(max(c.FullRead.Sub(c.News), pace(rereadEvery)), 6*time.Hour))
	}
	quiet, latest := c.News.Add(pace(rereadEvery)), c.FullRead.Add(15*time.Minute)
	if latest.Before(quiet) {
		return latest
	}
	return quiet
}

// wish is a reason to read a session.
type wish struct {
	priority priority // zero for no wish
	object   bool     // read the session object too
	news     bool     // something says that history has more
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
	return wish{max(a.priority, b.priority), a.object || b.object, a.news || b.news, a.owed || b.owed}
}

func (w *Watcher) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}
