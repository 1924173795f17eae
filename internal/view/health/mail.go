package health

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Fallback stands in for a user name where mail goes to the fallback address. No user name looks like it.
const Fallback = "(fallback)"

// Refusal says that the mail server did not take one address, the last time that it was tried.
type Refusal struct {
	Address string    `json:"address"`
	Cause   string    `json:"cause"`
	Latest  time.Time `json:"latest"`
}

// RefusedAddresses holds the refusals by user name, each until a letter gets through.
const RefusedAddresses store.Notes[Refusal] = "mail-refusal"

// Refusals returns, by user name, the refusals of addresses that are still in use.
func Refusals(ctx context.Context, r store.Reader, state *service.State, now time.Time) (map[string]Refusal, error) {
	all, err := RefusedAddresses.All(ctx, r)
	for user, refusal := range all {
		a := state.Accounts[user]
		stands := a != nil && a.Mailbox() == refusal.Address && len(a.Roles(now)) > 0
		if user == Fallback { // whose address of today only the notifier knows
			stands = refusal.Recent(now)
		}
		if !stands {
			delete(all, user)
		}
	}
	return all, err
}

// Recent reports whether the refusal is still news.
func (r Refusal) Recent(now time.Time) bool { return now.Sub(r.Latest) <= forgetAfter }
