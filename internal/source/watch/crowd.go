package watch

import (
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

// makesCrowd reports whether so many more sessions, with those that wait already, are more than two
// seconds of reads. The caller holds mu.
func (w *Watcher) makesCrowd(more int) bool {
	waiting := len(w.toFollow) + w.slots.Reads.Waiting(pace.Arrival)
	return w.wholeWorkspace.Load() && more+waiting > max(w.ReadsPerMinute/30, 2)
}

// joinCrowd is for a session that is about to be followed, and is one of too many to stream at once.
// Each gets one read, first those that may be asking. Until all have had it, none is streamed, and
// any read that no ask could wait on comes last, but for a small share. The caller holds mu.
func (w *Watcher) joinCrowd(s *session) { s.inCrowd, w.crowd[s] = true, true }

// leaveCrowd has a session followed like any other. The caller holds mu.
func (w *Watcher) leaveCrowd(s *session) {
	s.inCrowd = false
	delete(w.crowd, s)
}

// crowdMayAsk reports whether any read that could be spared might find an ask.
func (w *Watcher) crowdMayAsk() bool { return w.slots.Reads.Waiting(pace.CrowdAsk) > 0 }

// classWithoutAsk is what to request for a session that has moved, and shows no sign of an ask. The caller holds mu.
func (s *session) classWithoutAsk() pace.Class {
	if s.inCrowd {
		return pace.CatchUp
	}
	return pace.Arrival
}

// mayBeAsking only sets the order of reads. A session object does not say whether a call waits, but a
// session with one thread and no async tools falls idle when one does.
func mayBeAsking(s wire.Snapshot) bool {
	runsOnWhileAsking := s.Async || s.Agent == nil || s.Agent.Multiagent
	return s.Ended() == "" && !s.Unused && (s.Status != wire.Running || runsOnWhileAsking)
}
