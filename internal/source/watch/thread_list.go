package watch

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// thread is what a pass keeps of a subagent's thread object, which holds a whole agent.
type thread struct {
	id       string
	activity string // empty if its object has yet to be fetched
	running  bool
}

// heavyList is the last reading of a list of threads that is too heavy to read with every catch-up.
type heavyList struct {
	Through time.Time `json:"through,omitzero"` // the cursor's, at the time
	Read    time.Time `json:"read,omitzero"`    // when it began
	Rests   time.Time `json:"rests,omitzero"`   // until when it is not read again
	Primary string    `json:"primary,omitzero"` // the thread that is no subagent's

	// The primary history keeps these up to date. They are by thread.
	AtWork map[string]bool   `json:"at_work,omitempty"` // it is running
	Moves  map[string]string `json:"moves,omitempty"`   // the event of its latest move that has been noted
}

// listThreads records the session's threads, and returns the subagents'. Of a heavy list that is
// resting, or that nothing suggests to have changed, it returns only those that may need a read.
func (p *threadPass) listThreads(ctx context.Context, all bool) ([]thread, error) {
	began, through, last := time.Now(), p.through(), p.known.List
	if last != nil && !all {
		// An event that is dated in the future, or listed late, can be news and leave Through as it was.
		news := through.After(last.Through) || p.read.HasNews() || p.before.News.After(last.Read)
		outdated := news || len(last.AtWork) > 0 || p.urged
		if !outdated || p.resting(last.Rests) {
			p.leftResting = outdated
			return p.threadsWithoutList(ctx)
		}
	}

	var threads []thread
	var unrecorded []wire.Snapshot
	list := heavyList{Through: through, Read: began, AtWork: map[string]bool{}}
	take := func(batch []wire.Snapshot) error {
		batch = slices.DeleteFunc(batch, func(t wire.Snapshot) bool { return t.ID == "" })
		for _, object := range batch {
			if object.Parent == "" {
				list.Primary = object.ID
				continue
			}
			threads = append(threads, threadOf(object))
			if object.Status == wire.Running {
				list.AtWork[object.ID] = true
			}
		}
		unrecorded = append(unrecorded, batch...)
		if len(threads) == 0 { // the primary thread alone adds nothing to the session object
			return nil
		}
		p.expected = true
		defer func() { unrecorded = nil }()
		return p.read.RecordThreads(unrecorded...)
	}
	pager := platform.Pager{Limit: p.s.limits.threads}
	err := p.eachPage(ctx, p.s, &pager, fewRetries, func() error { return p.platform.Threads(ctx, p.s.id, &pager, take) })
	p.s.limits.threads, p.bytes = pager.Limit, p.bytes+pager.Bytes
	if err != nil {
		return nil, err
	}
	p.known.List, list.Rests = nil, p.restAfter(pager.Bytes)
	if !list.Rests.IsZero() {
		list.Moves = p.moves.after(last)
		p.known.List = &list
	}
	return threads, nil
}

// threadsWithoutList returns the threads that are left unread, those that run, and those that calls wait in.
// It fetches only the last, since the others must not hold up an answer.
func (p *threadPass) threadsWithoutList(ctx context.Context) ([]thread, error) {
	wanted, err := p.read.WantedThreads()
	if err != nil {
		return nil, err
	}
	threads := map[string]thread{}
	for id := range p.known.List.AtWork {
		threads[id] = thread{id: id, activity: p.known.Threads[id], running: true}
	}
	for id, activity := range p.known.Unread {
		threads[id] = thread{id: id, activity: activity}
	}
	for id := range wanted {
		t, found, err := p.getThread(ctx, id)
		if err != nil {
			return nil, err
		}
		threads[id] = t
		if !found {
			delete(threads, id)
		}
	}
	return slices.SortedFunc(maps.Values(threads), func(a, b thread) int { return cmp.Compare(a.id, b.id) }), nil
}

// getThread records one thread's object, and reports whether it is a subagent's.
func (p *threadPass) getThread(ctx context.Context, id string) (t thread, found bool, err error) {
	var object wire.Snapshot
	err = p.readOf(ctx, p.s, func() (err error) {
		object, err = p.platform.Thread(ctx, p.s.id, id)
		return err
	})
	if platform.Failure(err).Status == http.StatusNotFound { // an event can name a thread that is never listed
		return thread{}, false, nil
	}
	if err != nil {
		return thread{}, false, err
	}
	return threadOf(object), object.Parent != "", p.read.RecordThreads(object)
}

func threadOf(object wire.Snapshot) thread {
	return thread{object.ID, object.Activity, object.Status == wire.Running}
}
