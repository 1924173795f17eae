package store

import (
	"fmt"
	"sync"
	"time"
)

// health follows whether the writer gets anywhere.
type health struct {
	mu    sync.Mutex
	since time.Time // since when it has not; zero if it has nothing to wait for
	cause error     // of its last failure; nil if it has only waited
}

// wait begins a wait, unless the last one has not ended well.
func (h *health) wait() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.since.IsZero() {
		h.since = time.Now()
	}
}

func (h *health) advance() { h.set(time.Now()) }
func (h *health) clear()   { h.set(time.Time{}) }

func (h *health) set(since time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.since, h.cause = since, nil
}

func (h *health) fail(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cause = cause
}

// stuckFor returns an error if the writer has got nowhere for that long.
func (h *health) stuckFor(limit time.Duration) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.since.IsZero() || time.Since(h.since) < limit:
		return nil
	case h.cause != nil:
		return h.cause
	}
	return fmt.Errorf("a write to the store has hung for over %s", limit)
}

// Trouble says why this process has been unable to write for some seconds, or is nil. It does not
// wait for the database.
func (s *Store) Trouble() error { return s.health.stuckFor(stuckAfter) }
