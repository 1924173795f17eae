package watch

import (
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
	id, activity string
	running      bool
}

// heavyList is the last reading of a list of threads that is too heavy to read with every catch-up.
type heavyList struct {
	Through time.Time `json:"through,omitzero"` // the cursor's, at the time
	Read    time.Time `json:"read,omitzero"`    // when it began
	Running bool      `json:"running,omitzero"` // a subagent was
	Rests   time.Time `json:"rests,omitzero"`   // until when it is not read again
}

// listThreads records the session's threads, and returns the subagents'. Of a heavy list that is
// resting, or that nothing suggests to have changed, it reads only the threads that calls wait in.
func (p *threadPass) listThreads(ctx context.Context, all bool) ([]thread, error) {
	began, through, last := time.Now(), p.through(), p.known.List
	if last != nil && !all {
		// An event that is dated in the future, or listed late, can be news and leave Through as it was.
		news := through.After(last.Through) || p.read.HasNews() || p.before.News.After(last.Read)
		outdated := news || last.Running || p.urged
		if !outdated || p.resting(last.Rests) {
			p.leftResting = outdated
			return p.getWantedThreads(ctx)
		}
	}

	var threads []thread
	var unrecorded []wire.Snapshot
	take := func(batch []wire.Snapshot) error {
		batch = slices.DeleteFunc(batch, func(t wire.Snapshot) bool { return t.ID == "" })
		threads, unrecorded = append(threads, subagents(batch...)...), append(unrecorded, batch...)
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
	p.known.List = nil
	if rests := p.restAfter(pager.Bytes); !rests.IsZero() {
		running := slices.ContainsFunc(threads, func(t thread) bool { return t.running })
		p.known.List = &heavyList{Through: through, Read: began, Running: running, Rests: rests}
	}
	return threads, nil
}

// getWantedThreads returns the threads that an earlier pass left unread, and those that calls wait in.
func (p *threadPass) getWantedThreads(ctx context.Context) ([]thread, error) {
	wanted, err := p.read.WantedThreads()
	if err != nil {
		return nil, err
	}
	var threads []thread
	for _, id := range slices.Sorted(maps.Keys(p.known.Unread)) {
		if wanted[id] == 0 {
			threads = append(threads, thread{id: id, activity: p.known.Unread[id]})
		}
	}
	for id := range wanted {
		var object wire.Snapshot
		err := p.readOf(ctx, p.s, func() (err error) {
			object, err = p.platform.Thread(ctx, p.s.id, id)
			return err
		})
		if platform.Failure(err).Status == http.StatusNotFound { // a call can name a thread that is never listed
			continue
		}
		if err == nil {
			err = p.read.RecordThreads(object)
		}
		if err != nil {
			return nil, err
		}
		threads = append(threads, subagents(object)...)
	}
	return threads, nil
}

func subagents(objects ...wire.Snapshot) (threads []thread) {
	for _, t := range objects {
		if t.Parent != "" {
			threads = append(threads, thread{t.ID, t.Activity, t.Status == wire.Running})
		}
	}
	return threads
}
