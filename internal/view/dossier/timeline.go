package dossier

import (
	"context"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Timeline returns up to limit items of a session from an entry on, in the order of the log, and
// the entry from which to go on. Fewer than limit means that there are no more for now.
func Timeline(ctx context.Context, r store.Reader, session string, from int64, limit int) (items []timeline.Item, next int64, err error) {
	for len(items) < limit {
		entries, err := r.TimelineEntries(ctx, session, from, limit-len(items))
		if err != nil || len(entries) == 0 {
			return items, from, err
		}
		items = append(items, itemsOf(entries)...)
		from = entries[len(entries)-1].Seq + 1
	}
	return items, from, nil
}

// TimelineBefore returns the last limit items of a session before an entry, in the order of the log.
func TimelineBefore(ctx context.Context, r store.Reader, session string, before int64, limit int) (items []timeline.Item, err error) {
	for len(items) < limit {
		entries, err := r.TimelineEntriesBefore(ctx, session, before, limit-len(items))
		if err != nil || len(entries) == 0 {
			return items, err
		}
		items = append(itemsOf(entries), items...)
		before = entries[0].Seq
	}
	return items, nil
}

// leadDepth is how many items on either side of a call's entry are searched for what led up to it.
const leadDepth = 200

// LeadUp returns the user's last message before a call, if it is near enough, and the agent's
// messages, calls and results since.
func LeadUp(ctx context.Context, r store.Reader, c *call.Call) (request *timeline.Item, steps []timeline.Item, err error) {
	before, err := TimelineBefore(ctx, r, c.Session, c.Seq, leadDepth)
	if err != nil {
		return nil, nil, err
	}
	// A stream can bring the call before history brings what came first.
	after, _, err := Timeline(ctx, r, c.Session, c.Seq+1, leadDepth)
	steps = slices.DeleteFunc(append(before, after...), func(i timeline.Item) bool {
		later := i.Time.After(c.At) || (i.Entry > c.Seq && i.Time.Equal(c.At))
		isStep := i.Kind == timeline.Message || i.Kind == timeline.Call || i.Kind == timeline.Result
		return later || !isStep
	})
	slices.SortStableFunc(steps, func(a, b timeline.Item) int { return a.Time.Compare(b.Time) })
	for i, step := range slices.Backward(steps) {
		if step.Kind == timeline.Message && step.Who == timeline.User {
			return &step, steps[i+1:], err
		}
	}
	return nil, steps, err
}

func itemsOf(entries []evidence.Entry) (items []timeline.Item) {
	for _, e := range entries {
		if item := ItemOf(e); item.Kind != "" {
			items = append(items, item)
		}
	}
	return items
}

// ItemOf tells any entry. The item has no Kind if the entry is only a session's bookkeeping. What
// agents and people wrote is masked here, since lists and pages go on to shorten it.
func ItemOf(e evidence.Entry) timeline.Item {
	item := tell(e)
	if slices.Contains(byApplications, e.Kind) && item.Kind != "" && !e.Erased() {
		item.Who = "Application: " + item.Who // no user name has a space, so this is never taken for a person or the agent
	}
	return item
}

// byApplications are the kinds of entry that are told in an application's name.
var byApplications = []string{call.KindProxied, call.KindForwarded, service.KindRequest, service.KindDeployment}

func tell(e evidence.Entry) timeline.Item {
	if e.Session == "" && e.Kind != evidence.KindSignature {
		item := service.Tell(e)
		item.Text = strings.TrimSpace(item.Text + "\n" + documentContent(e))
		return item
	}
	item := call.Tell(e)
	item.Text = secret.Mask(item.Text)
	return item
}
