package watch

import (
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// move is an event of the primary history that creates a thread or changes its status.
type move struct {
	event   string
	running bool
}

// moves has each thread's latest move in one read. They stand in for a heavy list of threads while that rests.
type moves map[string]move

func (m moves) add(events []wire.Event) {
	for _, e := range events {
		changesStatus := e.Status != nil && e.Status.OfThread
		if e.Thread != "" && (changesStatus || e.Type == wire.ThreadCreated) {
			m[e.Thread] = move{event: e.ID, running: changesStatus && e.Status.Name == wire.Running}
		}
	}
}

// after returns the Moves of a list that follows last, which may be nil.
func (m moves) after(last *heavyList) map[string]string {
	events := map[string]string{}
	if last != nil {
		events = copyOf(last.Moves)
	}
	for id, latest := range m {
		events[id] = latest.event
	}
	return events
}

// noteMoves puts in the cursor what the new moves call for, since the next read may begin after them.
// A thread that has begun to run is read with the other running ones, and any other is left unread.
func (p *threadPass) noteMoves() {
	last := p.known.List
	if last == nil {
		return
	}
	// The session's cursor shares the old list and maps.
	list := *last
	list.AtWork, list.Moves = copyOf(last.AtWork), p.moves.after(last)
	p.known.List, p.known.Unread = &list, copyOf(p.known.Unread)
	for id, latest := range p.moves {
		if id == last.Primary || latest.event == last.Moves[id] {
			continue
		}
		if latest.running {
			list.AtWork[id] = true
		} else {
			delete(list.AtWork, id)
			p.known.Unread[id] = ""
		}
	}
}
