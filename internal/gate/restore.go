package gate

import (
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/wire"
)

// mayBeForgotten reports whether a restore may have lost what was done about c. That holds for
// every call made before the restored store went live, since the old one may have run until then.
func (o op) mayBeForgotten(c *call.Call) bool {
	state := o.Service()
	switch restore := state.Custody.Restored; {
	case restore == 0:
		return false
	case c.Seq < restore:
		return true
	case state.SenderEntry > restore && !state.Observing && !c.At.Before(state.SenderSince):
		return false // as below, without a read
	default:
		live := o.FirstLiveAfter(restore)
		return live.IsZero() || c.At.Before(live)
	}
}

// forgotten is why such a call is left to a person.
func forgotten(c *call.Call) string {
	const cause = "The call was made before Holdpoint came back from a backup, "
	if c.Custom() {
		return cause + "and may already have run. Before you approve, check at its destination that it has not. Its idempotency key is " + idempotencyKey(c) + "."
	}
	return cause + "and may have been denied or stopped in the time that was lost."
}

// restoredAllow says why c's allow no longer stands, if it came out of a backup and has not been granted.
func (o op) restoredAllow(c *call.Call) string {
	if d := c.Decision; d == nil || d.Result != wire.Allow || c.Grant != nil || d.Seq > o.Service().Custody.Restored {
		return ""
	}
	return "Holdpoint was restored from a backup after the allow, so the call may already have run, or have been stopped."
}
