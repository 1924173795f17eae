package gate

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Outage records that the platform is unreachable or, with an empty cause, reachable again.
func (g *Gate) Outage(cause string) error {
	return g.AsSender(func(tx *store.Tx) {
		if (tx.Service().Outage == "") != (cause == "") {
			tx.Append(store.Record{Kind: service.KindOutage, Data: service.Outage{Cause: cause}})
		}
	})
}

// Pulse is the watcher's latest sign of life.
type Pulse struct {
	Time      time.Time `json:"time"`
	Following int       `json:"following,omitzero"` // active sessions
	Streams   int       `json:"streams,omitzero"`
	Reads     int       `json:"reads,omitzero"`        // in the last minute
	Budget    int       `json:"budget,omitzero"`       // reads allowed in a minute
	Skew      int       `json:"skew_seconds,omitzero"` // how far our clock is ahead of the platform's
	Lag       int       `json:"lag_seconds,omitzero"`  // since the history of an active session was last read, at worst
}

// maxSkew is more than the time that an event takes to reach us, in seconds.
const maxSkew = 30

func (p Pulse) skewed() bool { return max(p.Skew, -p.Skew) > maxSkew }

// Pulse records a sign of life. It logs a clock that has stepped back since the last one, or that
// has come to differ from the platform's, since the times on signatures rest on it.
func (g *Gate) Pulse(p Pulse) error {
	return g.AsSender(func(tx *store.Tx) {
		p.Time = tx.Now()
		var clock service.Clock
		if last := Pulses.In(tx, ""); last != nil {
			clock.SteppedBack = max(0, int(last.Time.Sub(p.Time).Seconds()))
			if p.skewed() && !last.skewed() {
				clock.Skew = p.Skew
			}
		}
		if clock != (service.Clock{}) {
			tx.Append(store.Record{Kind: service.KindClock, Data: clock})
		}
		Pulses.Put(tx, "", p)
	})
}

// PulseEvery is how often a running watcher writes a Pulse.
const PulseEvery = 5 * time.Second

// MaxSilence is how long after its last Pulse a watcher counts as stopped.
const MaxSilence = 6 * PulseEvery

// Pulses holds one Pulse, under the empty id.
const Pulses store.Notes[Pulse] = "pulse"
