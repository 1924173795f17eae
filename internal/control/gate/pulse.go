package gate

import (
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// Outage records that the platform is unreachable or, with an empty cause, reachable again.
func (g *Gate) Outage(cause string) error {
	return g.AsSender(func(tx *store.Tx) {
		if (tx.Service().Outage == "") != (cause == "") {
			tx.Append(store.Record{Kind: service.KindOutage, Data: service.Outage{Cause: cause}})
		}
	})
}

// maxSkew is more than the time that an event takes to reach us, in seconds.
const maxSkew = 30

func skewed(p health.Pulse) bool { return max(p.Skew, -p.Skew) > maxSkew }

// Pulse records a sign of life. It logs a clock that has stepped back since the last one, or that
// has come to differ from the platform's, since the times on signatures rest on it.
func (g *Gate) Pulse(p health.Pulse) error {
	return g.AsSender(func(tx *store.Tx) {
		p.Time = tx.Now()
		var clock service.Clock
		if last := health.Pulses.In(tx, ""); last != nil {
			clock.SteppedBack = max(0, int(last.Time.Sub(p.Time).Seconds()))
			if skewed(p) && !skewed(*last) {
				clock.Skew = p.Skew
			}
		}
		if clock != (service.Clock{}) {
			tx.Append(store.Record{Kind: service.KindClock, Data: clock})
		}
		health.Pulses.Put(tx, "", p)
	})
}
