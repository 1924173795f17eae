package console

import (
	"net/http"
	"slices"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/store"
)

// signableDepth is how many of the most urgent calls are searched for those that one can sign.
const signableDepth = 1000

type queuePage struct {
	Show     string // mine, signable, or anything else for all
	Rows     []queueRow
	Pager    pager
	Searched int // how many calls were looked at, if that is not all of them
}

type queueRow struct {
	row
	Deadlines []deadline
	OwnerName string
	Yours     bool // the visitor can sign it now
}

func (c *console) queue(v *visit) error {
	ctx, now, page := v.Context(), c.store.Now(), queuePage{Show: v.Form.Get("show")}
	err := c.store.View(ctx, func(r store.Reader) error {
		state, err := r.Service(ctx)
		if err != nil {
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
		barred := func(waiting *call.Call) bool {
			return !gate.CallAuthority(v.account, state, sessions[waiting.Session], waiting, now).Wanted()
		}
		if page.Show == "signable" {
			if total > signableDepth {
				page.Searched = signableDepth
			}
			calls = slices.DeleteFunc(calls, barred)
			calls, total = within(calls, v.page()), len(calls)
		}
		page.Pager = v.pager(total)
		waiting, err := rows(ctx, r, calls)
		for _, w := range waiting {
			page.Rows = append(page.Rows, queueRow{w, deadlines(w.Summary, now), nameOf(state, w.Call.Owner), !barred(w.Call)})
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "queue", page)
}
