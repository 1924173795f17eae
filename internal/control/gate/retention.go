package gate

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// MaxKeepDays is the longest retention period short of for ever.
const MaxKeepDays = 36_525

// KeepWords says what a retention period of so many days does.
func KeepWords(days int) string {
	if days == 0 {
		return "Keep sessions for ever"
	}
	return "Keep sessions for " + prose.Count(days, "day")
}

// ProposeRetention freezes a retention period for someone else to sign, and returns its entry. It
// replaces any that waits. With 0 days, nothing can be erased.
func (g *Gate) ProposeRetention(user string, days int) (int64, error) {
	if days < 0 || days > MaxKeepDays {
		return 0, authority.Refusal(fmt.Sprintf("A retention period has 1 to %d days.", MaxKeepDays))
	}
	return g.Freeze(evidence.KindRetention, &service.Heading{Title: KeepWords(days), By: user, Frozen: g.store.Now(), KeepDays: days})
}

// Hold keeps a session, the sessions on a record, or everything from being erased. Like a stop, it
// takes no signature, and lasts until a signed release.
func (g *Gate) Hold(h service.Hold) error {
	h.Reason = typed(h.Reason)
	return g.update(func(o op) error {
		switch state := o.Service(); {
		case !authority.CanOperate(state.Accounts[h.By], o.Now()):
			return onlyReads
		case h.Reason == "" || utf8.RuneCountInString(h.Reason) > MaxReason:
			return authority.Refusal(fmt.Sprintf("Give a reason, of up to %d characters.", MaxReason))
		case h.Session != "" && h.Record != "":
			return authority.Refusal("Hold a session or a record, not both.")
		case h.Session != "" && (!wire.ValidID(h.Session) || o.Ledger(h.Session).FirstEntry == 0):
			return authority.Refusal("The log has no session with that id.")
		case h.Session != "" && o.Ledger(h.Session).Dormant():
			return authority.Refusal("That session has already been erased.")
		case slices.ContainsFunc(state.Retention.Holds, func(other service.Hold) bool {
			return other.Scope() == h.Scope() && other.By == h.By && other.Reason == h.Reason
		}):
			return nil // a double tap
		case h.Record != "":
			if err := recordToHold(context.Background(), o.Reader(), h); err != nil {
				return err
			}
		}
		o.Append(store.Record{Kind: service.KindHold, Data: h})
		return nil
	})
}

// recordToHold refuses a hold on a record of which there is nothing to keep.
func recordToHold(ctx context.Context, r store.Reader, h service.Hold) error {
	spellings, err := r.Spellings(ctx, h.System, h.Record)
	if err != nil {
		return err
	}
	switch {
	case len(spellings) == 0:
		return authority.Refusal("No call has touched that record.")
	case !slices.ContainsFunc(spellings, func(s store.Spelling) bool { return s.Erased < s.Calls }):
		return authority.Refusal("Every call on that record has already been erased, and a hold brings nothing back.")
	}
	return nil
}
