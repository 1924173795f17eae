package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// signableDepth is how many of the most urgent calls are searched for those that one can sign.
const signableDepth = 1000

type queuePage struct {
	Show     string // mine, signable, or anything else for all
	Rows     []queueRow
	Pager    pager
	Searched int // how many calls were looked at, if that is not all of them

	Ungoverned      []row // the oldest of the calls that wait in sessions outside every workflow
	UngovernedTotal int
}

// ungovernedShown is how many such calls the queue lists.
const ungovernedShown = 20

func (page *queuePage) addUngoverned(ctx context.Context, r store.Reader) error {
	calls, total, err := r.UngovernedQueue(ctx, store.Page{Limit: ungovernedShown})
	if err != nil {
		return err
	}
	page.UngovernedTotal = total
	page.Ungoverned, err = rows(ctx, r, calls)
	return err
}

type queueRow struct {
	row
	Deadlines []deadline
	OwnerName string
	Yours     bool // the visitor can sign it now
}

func (c *console) queue(v *visit) error {
	ctx, now, page := v.Context(), c.Store.Now(), queuePage{Show: v.Form.Get("show")}
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, err := r.Service(ctx)
		if err != nil {
			return err
		}
		if err := page.addUngoverned(ctx, r); err != nil {
			return err
		}
		owner, part := "", v.page()
		switch page.Show {
		case "mine":
			owner = v.account.User
		case "signable":
			part = store.Page{Limit: signableDepth}
		default:
			page.Show = ""
		}
		calls, total, err := r.QueueOf(ctx, owner, part)
		if err != nil {
			return err
		}
		sessions, err := sessionsOf(ctx, r, calls)
		if err != nil {
			return err
		}
		notForVisitor := func(waiting *call.Call) bool {
			return !authority.Signer{Account: v.account, State: state, Now: now}.ForCall(sessions[waiting.Session], waiting).Wanted()
		}
		page.Pager = v.pager(total)
		if page.Show == "signable" {
			if total > signableDepth {
				page.Searched = signableDepth
			}
			calls = slices.DeleteFunc(calls, notForVisitor)
			calls, page.Pager = pageOf(v, calls)
		}
		waiting, err := rows(ctx, r, calls)
		for _, w := range waiting {
			page.Rows = append(page.Rows, queueRow{w, deadlines(w.Summary, now), nameOf(state, w.Call.Owner), !notForVisitor(w.Call)})
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "queue", page)
}
