package store

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
)

// firstCopy hides the earlier copy's session and seq from the planners, so that they look it up by its id.
const firstCopy = `session = $1 AND ` + unerased + ` AND (kind <> 'event' OR NOT EXISTS (SELECT 1 FROM entries earlier
	WHERE earlier.kind = 'event' AND earlier.key = entries.key AND earlier.session || '' = $1 AND +earlier.seq < entries.seq))`

// TimelineEntries is Entries without the later copies of an event, and without what is erased.
func (r Reader) TimelineEntries(ctx context.Context, session string, from int64, limit int) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE `+firstCopy+` AND seq >= $2 ORDER BY seq LIMIT $3`, session, from, limit)
}

// TimelineEntriesBefore returns the TimelineEntries that end just before a Seq, in order.
func (r Reader) TimelineEntriesBefore(ctx context.Context, session string, before int64, limit int) ([]evidence.Entry, error) {
	all, err := r.entries(ctx, `WHERE `+firstCopy+` AND seq < $2 ORDER BY seq DESC LIMIT $3`, session, before, limit)
	slices.Reverse(all)
	return all, err
}

// ServiceEntries returns the latest entries of one kind about the service, latest first.
func (r Reader) ServiceEntries(ctx context.Context, kind string, limit int) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE session = '' AND kind = $1 ORDER BY seq DESC LIMIT $2`, kind, limit)
}
