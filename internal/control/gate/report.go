package gate

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// lookupAfterTime is how long a report waits for the lookup that follows it. A worker gives up after 4 s.
const lookupAfterTime = 3 * time.Second

// Report records what came of a worker's grant. Reporting again changes nothing.
func (g *Gate) Report(worker, session, id string, failed bool, result []byte) error {
	return g.Reported(worker, store.CallKey{Session: session, ID: id}, call.Report{Failed: failed}, result)
}

// Reported is Report for any kind of worker.
func (g *Gate) Reported(worker string, key store.CallKey, report call.Report, result []byte) error {
	return g.afterGrant(worker, key, func(o op, c *call.Call) {
		if c.Report == nil {
			report.Gateway = c.Grant.Gateway
			kept := result[:min(len(result), protocol.MaxResult)]
			o.Append(store.Record{Kind: call.KindReport, Session: c.Session, Key: c.ID, Data: report, Body: kept})
			o.traceRecord(o.Ledger(c.Session), c)
		}
	})
}

// Unreported records that a worker will never know what came of its grant, and why.
func (g *Gate) Unreported(worker string, key store.CallKey, why string) error {
	return g.afterGrant(worker, key, func(o op, c *call.Call) {
		if c.Unreported() {
			o.appendOn(c, call.KindUnreported, call.Unreported{Why: why})
		}
	})
}

// afterGrant records a worker's word, and then looks the call's record up again. That comes before
// the agent has the result, so that its next call cannot have changed the record.
func (g *Gate) afterGrant(worker string, key store.CallKey, record func(op, *call.Call)) error {
	var needsLookup bool
	err := g.update(func(o op) error {
		if !wire.ValidID(key.Session) {
			return store.ErrNotFound
		}
		c := o.Ledger(key.Session).Call(key.ID)
		switch {
		case c == nil:
			return store.ErrNotFound
		case c.Grant == nil || c.Grant.Worker != worker:
			return authority.Refusal("This call was not granted to you.")
		}
		record(o, c)
		needsLookup = c.AwaitsLookupAfter() && c.After == nil
		return nil
	})
	if err == nil && needsLookup {
		ctx, cancel := context.WithTimeout(context.Background(), lookupAfterTime)
		defer cancel()
		_, _ = g.lookUp(ctx, key, (*call.Call).AwaitsLookupAfter) // the watcher tries again
	}
	return err
}
