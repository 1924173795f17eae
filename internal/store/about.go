package store

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
)

// EntriesAbout returns, in order, the entries that have a call's id as their key, and those that
// assign its session to a workflow. It leaves out what is erased.
func (r Reader) EntriesAbout(ctx context.Context, session, id string) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE session = $1 AND (key = $2 OR kind = 'assignment') AND `+unerased+` ORDER BY seq`, session, id)
}
