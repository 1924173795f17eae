package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// MaxKeepDays is the longest retention period short of for ever.
const MaxKeepDays = 36_525

// KeepWords says what a retention period of so many days does.
func KeepWords(days int) string {
	switch days {
	case 0:
		return "Keep sessions for ever"
	case 1:
		return "Keep sessions for 1 day"
	}
	return fmt.Sprintf("Keep sessions for %d days", days)
}

// ProposeRetention freezes a retention period for someone else to sign, and returns its entry. It
// replaces any that waits. With 0 days, nothing can be erased.
func (g *Gate) ProposeRetention(user string, days int) (int64, error) {
	if days < 0 || days > MaxKeepDays {
		return 0, Refusal(fmt.Sprintf("A retention period has 1 to %d days.", MaxKeepDays))
	}
	return g.Freeze(evidence.KindRetention, &service.Heading{Title: KeepWords(days), By: user, Frozen: g.store.Now(), KeepDays: days})
}

// retentionAuthority is the right to sign anything that brings an erasure nearer. It takes the role
// that approves changes to the policy, where the policy names one.
func retentionAuthority(account *service.Account, state *service.State, now time.Time, choices ...Choice) Authority {
	if refusal := barred(account, now); refusal != "" {
		return refuse(refusal)
	}
	roles, needed := state.ApproverRoles(account, "", now), "an approver's role that the policy names"
	if role := state.Terms.ChangeApprover; role != "" {
		roles, needed = slices.DeleteFunc(roles, func(held string) bool { return held != role }), "the role "+role
	}
	if len(roles) == 0 {
		return refuse(Refusal("This needs " + needed + ", " + where("") + "."))
	}
	return Authority{Roles: roles, Choices: choices}
}

// secondPerson is retentionAuthority for a document, which takes one signature, and not its author's.
func secondPerson(account *service.Account, state *service.State, d *store.Document, now time.Time, choices ...Choice) Authority {
	switch {
	case len(d.Signatures) > 0:
		return refuse("This has been decided.")
	case state.Own(account, []string{d.By}):
		return refuse("You proposed this, so someone else must sign it.")
	}
	return retentionAuthority(account, state, now, choices...)
}

func periodAuthority(account *service.Account, state *service.State, d *store.Document, now time.Time) Authority {
	if len(d.Signatures) == 0 && state.Retention.Proposed.Entry != d.Entry {
		return refuse("A later proposal has replaced this one.")
	}
	what := "the retention period: " + strings.ToLower(d.Title)
	return secondPerson(account, state, d, now,
		Choice{Decision: evidence.Approve, Meaning: "Approval of " + what}, Choice{Decision: evidence.Reject, Meaning: "Rejection of " + what})
}

// Hold keeps a session, the sessions on a record, or everything from being erased. Like a stop, it
// takes no signature, and lasts until a signed release.
func (g *Gate) Hold(h service.Hold) error {
	h.Reason = strings.ToValidUTF8(strings.TrimSpace(h.Reason), "\uFFFD")
	return g.update(func(o op) error {
		switch state := o.Service(); {
		case !Works(state.Accounts[h.By], o.Now()):
			return onlyReads
		case h.Reason == "" || utf8.RuneCountInString(h.Reason) > MaxReason:
			return Refusal(fmt.Sprintf("Give a reason, of up to %d characters.", MaxReason))
		case h.Session != "" && h.Record != "":
			return Refusal("Hold a session or a record, not both.")
		case h.Session != "" && (!wire.ValidID(h.Session) || o.Ledger(h.Session).FirstEntry == 0):
			return Refusal("The log has no session with that id.")
		case h.Session != "" && o.Ledger(h.Session).Dormant():
			return Refusal("That session has already been erased.")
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
		return Refusal("No call has touched that record.")
	case !slices.ContainsFunc(spellings, func(s store.Spelling) bool { return s.Erased < s.Calls }):
		return Refusal("Every call on that record has already been erased, and a hold brings nothing back.")
	}
	return nil
}

// HoldAuthority says whether the holder of account may release the hold in an entry.
func HoldAuthority(account *service.Account, state *service.State, entry int64, now time.Time) Authority {
	i := slices.IndexFunc(state.Retention.Holds, func(h service.Hold) bool { return h.Entry == entry })
	if i < 0 {
		return refuse("That hold is not in force.")
	}
	a := retentionAuthority(account, state, now, Choice{Decision: evidence.Release, Meaning: "Release of the hold on " + state.Retention.Holds[i].Scope()})
	if a.NoSigning == "" {
		a.Subject = evidence.Subject{Entry: entry}
	}
	return a
}
