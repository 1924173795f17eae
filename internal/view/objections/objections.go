// Package objections sums up, by application, what the proxy has refused, or would have while it only observed.
package objections

import (
	"context"
	"regexp"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Recent reads the latest MaxEntries of the last Days.
const (
	Days       = 30
	MaxEntries = 10_000
)

// Summary is the recent objections.
type Summary struct {
	// Both are by application.
	Refused  map[string]*Tally
	Observed map[string]*Tally // forwarded as they came

	CutAt time.Time // of the oldest that was read, if earlier ones of the last Days were left out
}

// Tally is some of one application's objections.
type Tally struct {
	Total    int
	Unlogged int      // those of Total that have no entry, and so no known reason and no group
	Groups   []*Group // latest first
}

// Group is the objections to one kind of request, for one reason.
type Group struct {
	service.Objection // the latest
	Latest            time.Time
	Count             int
}

// likeness is what the objections of a group have in common.
type likeness struct {
	application       string
	observing, change bool
	action            call.Action
	route, why        string
}

// platformID matches an id such as sesn_011CZk, and captures its prefix.
var platformID = regexp.MustCompile(`\b([a-z]+_)[0-9][0-9A-Za-z]*\b`)

func likenessOf(o service.Objection) likeness {
	withoutIDs := func(text string) string { return platformID.ReplaceAllString(text, "$1") }
	return likeness{o.Application, o.Observing, o.Change, o.Action, o.Method + " " + withoutIDs(o.Path), withoutIDs(o.Why)}
}

// Recent sums up the objections of the days before now.
func Recent(ctx context.Context, r store.Reader, now time.Time) (Summary, error) {
	s := Summary{Refused: map[string]*Tally{}, Observed: map[string]*Tally{}}
	entries, err := r.ServiceEntries(ctx, service.KindObjection, MaxEntries+1)
	if err != nil {
		return s, err
	}
	since, groups := now.AddDate(0, 0, -Days), map[likeness]*Group{}
	for i, e := range entries {
		if e.Time.Before(since) {
			break
		}
		if i == MaxEntries {
			s.CutAt = entries[i-1].Time
			break
		}
		o := fold.Read[service.Objection](e.Data)
		tally, like := s.tallyFor(o), likenessOf(o)
		if groups[like] == nil {
			groups[like] = &Group{Objection: o, Latest: e.Time}
			tally.Groups = append(tally.Groups, groups[like])
		}
		groups[like].Count++
		tally.Total += 1 + o.Unlogged
		tally.Unlogged += o.Unlogged
	}
	return s, nil
}

func (s Summary) tallyFor(o service.Objection) *Tally {
	all := s.Refused
	if o.Observing {
		all = s.Observed
	}
	if all[o.Application] == nil {
		all[o.Application] = &Tally{}
	}
	return all[o.Application]
}
