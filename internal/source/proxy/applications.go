package proxy

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

const (
	// Each request puts its application's next one this much later in the queue, up to maxTurnsAhead.
	// So one application's burst waits behind the others' requests.
	turnSpacing   = 200 * time.Millisecond
	maxTurnsAhead = 20 * time.Second

	// An application's refusals get an entry each: objectionBurst at once, and then one every objectionEvery.
	objectionBurst = 500
	objectionEvery = time.Second
)

// applications is what this process remembers of each application that has shown a good token.
type applications struct {
	mu     sync.Mutex
	byName map[string]*application
}

type application struct {
	readTurn, writeTurn time.Time
	objections          *rate.Limiter
	unlogged            int
}

func (all *applications) with(name string, use func(*application)) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byName == nil {
		all.byName = map[string]*application{}
	}
	if all.byName[name] == nil {
		objections := rate.NewLimiter(rate.Every(objectionEvery), objectionBurst)
		all.byName[name] = &application{objections: objections}
	}
	use(all.byName[name])
}

// nextTurn returns the place of an application's next read or write in the queue for slots.
func (all *applications) nextTurn(name string, read bool) (turn time.Time) {
	all.with(name, func(a *application) {
		next, now := &a.writeTurn, time.Now()
		if read {
			next = &a.readTurn
		}
		turn = clock.Later(*next, now)
		*next = now.Add(min(turn.Sub(now)+turnSpacing, maxTurnsAhead))
	})
	return turn
}

// countObjection reports whether an objection may have an entry, and how many before it have had none.
func (all *applications) countObjection(name string) (unlogged int, mayLog bool) {
	all.with(name, func(a *application) {
		mayLog = a.objections.Allow()
		if mayLog {
			unlogged, a.unlogged = a.unlogged, 0
		} else {
			a.unlogged++
		}
	})
	return unlogged, mayLog
}
