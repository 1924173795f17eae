package authority

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// CanMessage is stricter than the right to interrupt. Under auto, the platform takes a message as
// the user's intent, and may allow more for it.
func CanMessage(a *service.Account, state *service.State, workflow string, now time.Time) bool {
	hasSay := a.Has(service.Admin, now) || len(state.ApproverRoles(a, workflow, now)) > 0
	return hasSay && !a.Unconfirmed()
}

// Undelivered is the Refusal for a message or an interrupt that is on record, and may not have arrived.
type Undelivered struct{ Refusal }

func (u Undelivered) Unwrap() error { return u.Refusal }
