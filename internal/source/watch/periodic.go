package watch

import (
	"context"
	"maps"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// runPeriodic does the chores that belong to no session: it enforces emergency stops, escalates and
// expires reviews, picks up decisions that people or other processes made, and leaves a sign of
// life. One chore's failure keeps no other from being done, or from being reported.
func (w *Watcher) runPeriodic(ctx context.Context) {
	tick := time.NewTicker(w.scaled(500 * time.Millisecond))
	defer tick.Stop()
	known := map[store.CallKey]bool{}
	var pulsed time.Time
	for {
		w.logStoreError(ctx, w.enforceStops(ctx))
		w.logStoreError(ctx, w.gate.Tick(ctx))
		_, err := w.lookUpDue(ctx, "")
		w.logStoreError(ctx, err)
		w.logStoreError(ctx, w.wakeDecided(ctx, known))
		if time.Since(pulsed) >= health.PulseEvery {
			pulsed = time.Now()
			w.logStoreError(ctx, w.pulse())
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-w.gate.Decided():
		}
	}
}

// wakeDecided asks for a read of each session that has a new unsent decision. The end of that read
// sends the decision. known has the calls that it has already asked for.
func (w *Watcher) wakeDecided(ctx context.Context, known map[store.CallKey]bool) error {
	unsent, err := w.store.Unsent(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(known, func(key store.CallKey, _ bool) bool { return !unsent[key] })
	for key := range unsent {
		if known[key] {
			continue
		}
		c, err := w.store.Call(ctx, key.Session, key.ID)
		if err != nil {
			return err
		}
		known[key] = true
		w.locked(func() {
			s := w.session(key.Session)
			s.signed = s.signed || c.SignedAndOpen()
			if c.SignedAndOpen() || s.turn == nil { // an answer that only waits for a slot needs no read
				w.wakeLocked(s, readRequest{class: pace.Answer, force: true})
			}
		})
	}
	return nil
}

func (w *Watcher) pulse() error {
	p := health.Pulse{Reads: w.slots.Reads.Used(), Budget: w.ReadsPerMinute}
	w.mu.Lock()
	for _, s := range w.sessions {
		s.trouble.addTo(&p)
		if !s.readUpTo.IsZero() {
			p.Following++
			p.Lag = max(p.Lag, int(time.Since(s.readUpTo).Seconds()))
		}
	}
	p.Streams, p.Skew = w.streams, int(w.skew.Seconds())
	w.mu.Unlock()
	return w.gate.Pulse(p)
}
