package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Refusal says why there is no pack to make, in words for whoever asked.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Complete returns the query with its record's system filled in. An empty pack about a mistyped
// name would pass for proof that nothing happened, so a name that the store lacks is a Refusal.
func Complete(ctx context.Context, r store.Reader, q packfile.Query) (packfile.Query, error) {
	switch {
	case q.Record != nil && q.Session != "", !q.ByPeriod() && q.Period.Bounded():
		return q, Refusal("a pack is about one record, one session or one period")
	case q.Session != "":
		session, err := r.Session(ctx, q.Session)
		if errors.Is(err, store.ErrNotFound) {
			return q, Refusal(fmt.Sprintf("the store has no session %.200q", q.Session))
		}
		if err != nil {
			return q, err
		}
		if session.MergedInto != "" {
			return q, Refusal(fmt.Sprintf("that import has joined the session %s, so export that", session.MergedInto))
		}
		return packfile.Query{Session: q.Session}, refuseErasedToLimited(ctx, r, q.Session)
	case q.Record != nil:
		record, err := findRecord(ctx, r, *q.Record)
		if err != nil {
			return q, err
		}
		calls, err := r.CallKeysOn(ctx, record.Key())
		for key := range calls {
			err = cmp.Or(err, refuseErasedToLimited(ctx, r, key.Session))
		}
		return packfile.Query{Record: &record}, err
	case !store.ReachOf(ctx).Everything:
		return q, Refusal("a period's pack holds every workflow, and your roles are limited to some; export a session or a record")
	}
	return q, nil
}

// refuseErasedToLimited keeps the list of an erasure, which names the sessions of every workflow, from
// someone who may read only some. A pack with an erased session cannot do without that list.
func refuseErasedToLimited(ctx context.Context, r store.Reader, id string) error {
	if store.ReachOf(ctx).Everything {
		return nil
	}
	session, err := r.Session(ctx, id)
	if err == nil && session.Erased != nil {
		return Refusal("this pack needs the list of an erasure, which is about every workflow, and your roles are limited to some")
	}
	return err
}

func findRecord(ctx context.Context, r store.Reader, want packfile.Record) (packfile.Record, error) {
	none := Refusal(fmt.Sprintf("no call is linked to the record %.200q; the console's Records page lists those that have one", want))
	if want.System != "" {
		n, err := r.CountCallsOn(ctx, want.Key())
		if err == nil && n == 0 {
			err = none
		}
		return want, err
	}
	calls, err := r.RecordsEndingIn(ctx, want.ID)
	if err != nil {
		return want, err
	}
	var systems []string
	for _, c := range calls {
		if c.Link.ID == want.ID && !slices.Contains(systems, c.Link.System) {
			systems = append(systems, c.Link.System)
		}
	}
	slices.Sort(systems)
	switch {
	case len(systems) == 0:
		return want, none
	case len(systems) > 1 && systems[0] != "": // otherwise the record that has no system is meant
		return want, Refusal(fmt.Sprintf("%.200q is a record in %s, so name the system too", want.ID, strings.Join(systems, " and in ")))
	}
	return packfile.Record{System: systems[0], ID: want.ID}, nil
}
