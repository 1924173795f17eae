package console

import (
	"context"
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// refusedMail returns, by user name, the refused addresses that a reader can mend: their own or, for an administrator, all.
func (c *console) refusedMail(ctx context.Context, state *service.State, reader *service.Account) (map[string]health.Refusal, error) {
	now := c.Store.Now()
	refusals, err := health.Refusals(ctx, c.Store.Reader, state, now)
	maps.DeleteFunc(refusals, func(user string, _ health.Refusal) bool { return user != reader.User && !reader.Administers(now) })
	return refusals, err
}

// mailWarnings tells a reader of the refusals of the last day. A person's page has theirs for as long as it stands.
func (c *console) mailWarnings(ctx context.Context, state *service.State, reader *service.Account) (all []notice, err error) {
	refusals, err := c.refusedMail(ctx, state, reader)
	add := func(title, text string) { all = append(all, notice{warn, title, text}) }
	var others []string
	for _, user := range slices.Sorted(maps.Keys(refusals)) {
		switch r := refusals[user]; {
		case !r.Recent(c.Store.Now()):
			continue
		case user == reader.User:
			add("Your notices are not reaching you.", "The mail server refuses "+r.Address+". Tell an administrator.")
		case user == health.Fallback:
			add("The mail server refuses the fallback address.", "Mend that mailbox, or change --mail-fallback.")
		default:
			others = append(others, user)
		}
	}
	if others != nil {
		add("The mail server refuses the address of "+prose.Some(others)+".", "Their page under People has the cause.")
	}
	return all, err
}
