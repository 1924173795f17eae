package store

import (
	"context"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// SessionsHeardSince returns the sessions that began, or had an event recorded, after a time.
func (r Reader) SessionsHeardSince(ctx context.Context, t time.Time) ([]*call.Session, error) {
	return docs[call.Session](ctx, r.q, `SELECT doc FROM sessions WHERE live = 1 AND (heard > $1 OR created > $1)`, micros(t))
}

// ProxyShare counts sessions, and those of them that were started through the proxy.
type ProxyShare struct{ Proxied, Sessions int }

// Percent rounds down, so that 100 means every session.
func (s ProxyShare) Percent() int { return 100 * s.Proxied / max(s.Sessions, 1) }

// ProxyShare counts the sessions of a workflow, or of all, that began on the platform in a period.
func (r Reader) ProxyShare(ctx context.Context, p period.Period, workflow string) (share ProxyShare, err error) {
	from, until := bounds(p)
	w := where{terms: []string{fmt.Sprintf(`live = 1 AND created >= %d AND created < %d`, from, until)}}
	w.within(period.Period{}, workflow)
	err = one(ctx, r.q, `SELECT coalesce(sum(proxied), 0), count(*) FROM sessions WHERE `+w.clause(), w.args, &share.Proxied,
		&share.Sessions)
	return share, err
}
