package service

import (
	"net/http"

	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// detailed is the data of an entry whose gist has more than who did what.
type detailed interface {
	details(timeline.Item) timeline.Item
}

func (a Access) details(item timeline.Item) timeline.Item {
	item = item.As(string(a.Act))
	if a.Act.IsRefusal() {
		return item.Ending(timeline.Refused)
	}
	return item
}

func (s Stop) details(item timeline.Item) timeline.Item {
	item.Gist.Session, item.Gist.Call = s.Session, s.Call
	return item.Ending(timeline.Stopped)
}

func (r Response) details(item timeline.Item) timeline.Item {
	switch {
	case r.Status == 0:
		return item
	case r.Status < http.StatusBadRequest:
		return item.Ending(timeline.Succeeded)
	}
	return item.Ending(timeline.Failed)
}

func (o Objection) details(item timeline.Item) timeline.Item {
	item = item.Account(o.Application)
	if o.Observing {
		return item.Ending("observed")
	}
	return item.Ending(timeline.Refused)
}

func (p Pass) details(item timeline.Item) timeline.Item {
	item.Gist.Tool = p.Tool.String()
	return item.Ending(wire.Allow)
}

func (p PassFailed) details(item timeline.Item) timeline.Item { return item.Ending(p.Outcome) }

func (n Notice) details(item timeline.Item) timeline.Item { return item.Ending(string(n.Outcome)) }
