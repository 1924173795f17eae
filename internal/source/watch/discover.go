package watch

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

const (
	// sweepEvery keeps a list of a few pages from being read as often as its first.
	sweepEvery = 5 * time.Second

	// A round takes the sweep on by so many pages, or until it has read so many bytes. By default, it lasts 2 s at most.
	sweepPages        = 9
	sweepPagesInCrowd = 2
	sweepBytes        = 2 << 20

	// glanceBytes is the weight of a page that is read in every round.
	glanceBytes = 500_000
	// bytesPerPage is the weight that counts as one page towards the pace. By default, that gives 3.5 MB/s.
	bytesPerPage = 700_000
	// archivedEvery is how many sweeps of a heavy list there are to one that includes archived sessions.
	archivedEvery = 10
	// cursorTries is how often in a row a page may fail before its cursor is given up.
	cursorTries = 5
)

// lister reads the session list. That can only be sorted by creation, so a new session shows at its
// start and a resumed one anywhere. Each round therefore reads the newest sessions, and then goes on
// with a sweep of the rest. Only one goroutine uses it.
type lister struct {
	*Watcher
	sweep       sweep
	sweeps      int   // completed
	onePage     bool  // the last sweep took no more
	heavy       bool  // its weight, and not its length, keeps the list from being swept sooner
	newestLimit int   // see platform.Pager
	running     place // among the running sessions of a heavy list
	spent       cost  // by this round
}

// cost is what some reads of the list took.
type cost struct{ pages, bytes int }

// place is where a pass over the list, which takes many rounds, goes on.
type place struct {
	platform.Pager
	failures int // in a row, of the page that it is at
}

// sweep is one pass over the session list.
type sweep struct {
	place // its Cursor is empty between sweeps

	filter  platform.SessionFilter
	began   time.Time
	pages   int  // read so far
	hurried bool // this round follows the last without a pause
	first   bool // sessions that are new to us may be old to the platform
}

func (w *Watcher) newLister() *lister {
	return &lister{Watcher: w, running: place{Pager: platform.Pager{PageBytes: glanceBytes}}}
}

// discover finds new sessions and resumed ones.
func (w *Watcher) discover(ctx context.Context) {
	// A round takes at most half of the reads, and a tenth or so if one page holds every session.
	roundEvery := max(w.scaled(time.Second), 5*time.Minute/time.Duration(w.ReadsPerMinute))
	l, failures := w.newLister(), 0
	l.sweep.first = true
	for {
		began, pages, slower := time.Now(), sweepPages, 1
		if l.yieldsToCrowd() {
			pages, slower = sweepPagesInCrowd, 3
		}
		err := l.round(ctx, pages)
		if ctx.Err() != nil {
			return
		}
		wait := max(roundEvery, l.timeFor(cost{slower * l.spent.pages, l.spent.bytes})) - time.Since(began)
		// Nothing shows that a session moved before we first listed it, so the first sweep hurries.
		l.sweep.hurried = l.sweep.first && l.sweep.pages < w.ReadsPerMinute/6
		if l.sweep.hurried {
			wait = 0
		}
		if err != nil {
			failures++
			wait = max(wait, w.scaled(backoff(failures)))
		} else {
			failures = 0
		}
		w.recordOutage(ctx, err, failures)
		if !clock.Sleep(ctx, wait) {
			return
		}
	}
}

// yieldsToCrowd reports whether the reads are better spent on a crowd's asks. They are not while the
// list has yet to show all of the crowd, or the running sessions that a new stop must reach.
func (l *lister) yieldsToCrowd() bool {
	var newStop bool
	l.locked(func() { newStop = time.Since(l.stopped) < time.Minute })
	return l.crowdMayAsk() && !l.sweep.first && !newStop
}

// timeFor is how long the list's half of the reads takes to cover a cost.
func (l *lister) timeFor(c cost) time.Duration {
	pages := max(float64(c.pages), float64(c.bytes)/bytesPerPage)
	return time.Duration(pages * float64(2*time.Minute) / float64(l.ReadsPerMinute))
}

// round reads the newest sessions, a page of the running ones if sweeps are slow, and up to so many pages of the sweep.
func (l *lister) round(ctx context.Context, pages int) error {
	s := &l.sweep
	l.spent = cost{}
	beginsSweep := s.Cursor == "" && (l.onePage || s.first || time.Since(s.began) >= l.scaled(sweepEvery))
	if beginsSweep {
		s.began, s.pages, s.filter.NoArchived = time.Now(), 0, l.heavy && l.sweeps%archivedEvery != 0
	}
	newest, err := l.readNewest(ctx)
	if err != nil {
		return err
	}
	if beginsSweep {
		newest.Limit, newest.PageBytes = max(s.Limit, newest.Limit), 2*sweepBytes
		s.Pager, s.pages = newest, 1
	}
	if l.heavy {
		err = l.readOn(ctx, platform.SessionFilter{OnlyRunning: true}, &l.running)
	}
	for until := s.Bytes + sweepBytes; err == nil && s.Cursor != "" && pages > 0 && s.Bytes < until; pages-- {
		s.pages++
		err = l.readOn(ctx, s.filter, &s.place)
	}
	if err == nil && s.Ended {
		l.endSweep()
	}
	return err
}

// listAll makes one whole sweep, as fast as its slots come.
func (l *lister) listAll(ctx context.Context) (err error) {
	for err == nil && l.sweeps == 0 {
		err = l.round(ctx, math.MaxInt)
	}
	return err
}

func (l *lister) endSweep() {
	s := &l.sweep
	l.wakeUnlisted(s.began, s.filter)
	if !s.filter.NoArchived {
		byLength := l.timeFor(cost{pages: s.Items/platform.SessionsPerPage + 1})
		l.heavy = l.timeFor(cost{bytes: s.Bytes}) > max(byLength, l.scaled(sweepEvery))
	}
	l.sweeps++
	l.onePage, s.first, s.Ended = s.pages == 1, false, false
}

// readNewest reads the list down to a session that we know, and returns the place after that page.
func (l *lister) readNewest(ctx context.Context) (platform.Pager, error) {
	p, shown := platform.Pager{Limit: l.newestLimit, PageBytes: glanceBytes}, &listing{}
	err := l.readPage(ctx, l.sweep.filter, &p, shown)
	l.newestLimit = p.Limit
	spent := l.spent
	for err == nil && !p.Ended && !shown.reachedKnown {
		p.PageBytes = min(4*p.PageBytes, platform.PageBytes)
		err = l.readPage(ctx, l.sweep.filter, &p, shown)
	}
	l.spent = spent // new sessions have to be read once, and a pause for them would only hide the next
	return p, err
}

// readOn reads the page that p is at. If its cursor seems to be what fails, the pass starts again.
func (l *lister) readOn(ctx context.Context, filter platform.SessionFilter, p *place) error {
	err := l.readPage(ctx, filter, &p.Pager, &listing{})
	cause := platform.Failure(err)
	if err == nil {
		p.failures = 0
	} else if cause.Status != http.StatusTooManyRequests {
		p.failures++
	}
	if cause.Final() || p.failures == cursorTries {
		p.Cursor, p.failures = "", 0
	}
	return err
}

// readPage reads and records the page that p is at.
func (l *lister) readPage(ctx context.Context, filter platform.SessionFilter, p *platform.Pager, shown *listing) error {
	// The list keeps to its half by itself, so it goes first in its class unless it hurries.
	class, since := pace.Arrival, time.Time{}
	if p.Cursor == "" {
		class = pace.Answer
	} else if l.sweep.hurried {
		since = time.Now()
	}
	before := p.Bytes
	err := l.readList(ctx, pace.NewTicket(class, since), func() error {
		return l.platform.Sessions(ctx, filter, p, func(batch []wire.Snapshot) error { return l.take(ctx, batch, p, shown) })
	})
	l.spent.pages++
	if !l.sweep.first { // each session has to be read once, whatever it weighs
		l.spent.bytes += p.Bytes - before
	}
	return err
}

// recordOutage logs the beginning and the end of an outage. One failure is not yet an outage.
func (w *Watcher) recordOutage(ctx context.Context, cause error, failures int) {
	state, err := w.store.Service(ctx)
	if err != nil {
		w.logStoreError(ctx, err)
		return
	}
	switch {
	case cause == nil && state.Outage != "":
		w.log.Info("the platform answers again")
		err = w.gate.Outage("")
	case cause != nil && failures > 1 && state.Outage == "":
		w.log.Error("the platform cannot be read; calls wait meanwhile", "error", cause)
		err = w.gate.Outage(cause.Error())
	}
	w.logStoreError(ctx, err)
}
