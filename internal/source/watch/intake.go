package watch

import (
	"slices"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// asideFor is how long an event may be put aside so that an answer can leave first.
const asideFor = 15 * time.Millisecond

// intake records a stream's bursts. A pause comes with several events that only announce it, and
// those would make up most of the commit that the answer waits for. So they follow a moment later.
// A crash in between loses nothing, since history has them.
type intake struct {
	record func([]wire.Event) error

	mu    sync.Mutex
	aside []wire.Event
	timer *time.Timer
	busy  bool // the last burst waited long for its turn, so a second commit would only add to the queue
}

func (in *intake) take(events []wire.Event) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	began := time.Now()
	defer func() { in.busy = time.Since(began) > asideFor }()
	if in.busy || !slices.ContainsFunc(events, isAsk) {
		events, in.aside = append(in.aside, events...), nil
		return in.record(events)
	}
	var urgent []wire.Event
	for _, e := range events {
		if !onlyAnnouncesPause(e) {
			urgent = append(urgent, e)
			continue
		}
		in.aside = append(in.aside, e)
		if len(in.aside) == 1 {
			in.timer = time.AfterFunc(asideFor, in.flush)
		}
	}
	return in.record(urgent)
}

// flush records what was put aside. If that fails, record has said so, and history will supply it.
func (in *intake) flush() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if events := in.aside; len(events) > 0 {
		in.timer.Stop()
		in.aside = nil
		_ = in.record(events)
	}
}

func isAsk(e wire.Event) bool { return e.Call != nil && e.Call.Permission == wire.Ask }

// onlyAnnouncesPause reports whether e says only that a pause begins or ends, which no verdict depends on.
func onlyAnnouncesPause(e wire.Event) bool {
	runsOrPauses := e.Status != nil && (e.Status.Name == wire.Running || e.Status.StopReason == wire.RequiresAction)
	return runsOrPauses || e.Type == wire.SessionUsage
}
