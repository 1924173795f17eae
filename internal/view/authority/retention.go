package authority

import (
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// forRetention is the right to sign anything that brings an erasure nearer. It takes the role
// that approves changes to the policy, where the policy names one.
func forRetention(account *service.Account, state *service.State, now time.Time, choices ...Choice) Authority {
	if refusal := Barred(account, now); refusal != "" {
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

// secondPerson is forRetention for a document, which takes one signature, and not its author's.
func secondPerson(account *service.Account, state *service.State, d *store.Document, now time.Time, choices ...Choice) Authority {
	switch {
	case len(d.Signatures) > 0:
		return refuse("This has been decided.")
	case state.Own(account, []string{d.By}):
		return refuse("You proposed this, so someone else must sign it.")
	}
	return forRetention(account, state, now, choices...)
}

func forPeriod(account *service.Account, state *service.State, d *store.Document, now time.Time) Authority {
	if len(d.Signatures) == 0 && state.Retention.Proposed.Entry != d.Entry {
		return refuse("A later proposal has replaced this one.")
	}
	what := "the retention period: " + strings.ToLower(d.Title)
	return secondPerson(account, state, d, now,
		Choice{Decision: evidence.Approve, Meaning: "Approval of " + what}, Choice{Decision: evidence.Reject, Meaning: "Rejection of " + what})
}

// ForHold says whether the holder of account may release the hold in an entry.
func ForHold(account *service.Account, state *service.State, entry int64, now time.Time) Authority {
	i := slices.IndexFunc(state.Retention.Holds, func(h service.Hold) bool { return h.Entry == entry })
	if i < 0 {
		return refuse("That hold is not in force.")
	}
	a := forRetention(account, state, now, Choice{Decision: evidence.Release, Meaning: "Release of the hold on " + state.Retention.Holds[i].Scope()})
	if a.NoSigning == "" {
		a.Subject = evidence.Subject{Entry: entry}
	}
	return a
}
