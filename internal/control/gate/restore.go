package gate

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// mayBeForgotten reports whether a restore may have lost what was done about c. That holds for
// every call made before the restored store went live, since the old one may have run until then.
func (o op) mayBeForgotten(c *call.Call) bool { return o.restoreMayHaveLost(c.Seq, c.At) }

// restoreMayHaveLost is mayBeForgotten for anything that has an entry, and a time on the platform.
func (o op) restoreMayHaveLost(seq int64, at time.Time) bool {
	state := o.Service()
	switch restore := state.Custody.Restored; {
	case restore == 0:
		return false
	case seq < restore:
		return true
	case state.SenderEntry > restore && !state.Observing && !at.Before(state.SenderSince):
		return false // as below, without a read
	default:
		live := o.FirstLiveAfter(restore)
		return live.IsZero() || at.Before(live)
	}
}

// forgotten is why such a call is left to a person.
func forgotten(c *call.Call) string {
	const cause = "The call was made before Holdpoint came back from a backup, "
	if c.RunsOnGrant() {
		return cause + "and may already have run, so it can only be denied. To find it at its destination, look for the idempotency key " +
			idempotencyKey(c) + "."
	}
	return cause + "and may have been denied or stopped in the time that was lost."
}

// mayHaveRun is what an agent is told of such a call, unless whoever denies it says more.
const mayHaveRun = "This call may already have run, and is not run again. Check whether it took effect, and make a new call if it did not."

// whyRestoreVoidsAllow says why c's allow no longer stands, if it has not been granted and a restore casts doubt on it.
func (o op) whyRestoreVoidsAllow(c *call.Call) string {
	switch {
	case !c.Allowed() || c.Grant != nil:
		return ""
	case c.Decision.Seq < o.Service().Custody.Restored:
		return "Holdpoint was restored from a backup after the allow, so the call may already have run, or have been stopped."
	case c.RunsOnGrant() && o.mayBeForgotten(c):
		return "The call was made before Holdpoint came back from a backup, so it may already have run."
	}
	return ""
}
