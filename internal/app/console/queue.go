package console

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// signableDepth is how many of the most urgent calls are searched for those that one can sign.
const signableDepth = 1000

type queuePage struct {
	round
	Rows     []queueRow
	Pager    pager
	Searched int // how many calls were looked at, if that is not all of them

	LockedUntil time.Time // zero unless the visitor is locked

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
	namedCall
	Changes   briefChanges
	Deadlines []deadline
	OwnerName string
	May       authority.Authority // what the visitor can sign
	HoldsUp   int                 // approved calls of its session
}

func (c *console) queue(v *visit) error {
	ctx, page := v.Context(), queuePage{round: round{Show: roundOf(v.Form).Show}}
	err := c.Store.View(ctx, func(r store.Reader) error {
		signer, err := c.signerAt(v, r)
		if err != nil {
			return err
		}
		page.LockedUntil, err = c.Identity.LockedUntil(ctx, r, v.account.User)
		if err != nil {
			return err
		}
		if err := page.addUngoverned(ctx, r); err != nil {
			return err
		}
		calls, err := page.selectCalls(v, signer)
		if err != nil {
			return err
		}
		return page.addRows(ctx, signer, calls)
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "queue", page)
}

// selectCalls returns the calls that the page's filter and offset ask for, and sets its pager.
func (page *queuePage) selectCalls(v *visit, signer authority.Signer) ([]*call.Call, error) {
	ctx, r := v.Context(), signer.Reader
	if page.Show != "signable" {
		calls, total, err := r.QueueOf(ctx, page.owner(v.account.User), v.page())
		page.Pager = v.pager(total)
		return calls, err
	}
	calls, total, err := r.Queue(ctx, store.Page{Limit: signableDepth})
	if err != nil {
		return nil, err
	}
	sessions, err := sessionsOf(ctx, r, calls)
	if err != nil {
		return nil, err
	}
	if total > signableDepth {
		page.Searched = signableDepth
	}
	calls = slices.DeleteFunc(calls, func(c *call.Call) bool { return !signer.ForCall(sessions[c.Session], c).Approvable() })
	calls, page.Pager = pageOf(v, calls)
	return calls, nil
}

func (page *queuePage) addRows(ctx context.Context, signer authority.Signer, calls []*call.Call) error {
	r := signer.Reader
	waiting, err := rows(ctx, r, calls)
	if err != nil {
		return err
	}
	open := map[string][]*call.Call{} // by session
	for _, w := range waiting {
		next := queueRow{
			row: w, Deadlines: deadlines(w.Summary, signer.Now), OwnerName: nameOf(signer.State, w.Call.Owner),
			May: signer.ForCall(w.Session, w.Call),
		}
		next.namedCall, err = nameCall(ctx, r, w.Call)
		if err != nil {
			return err
		}
		next.Changes, err = changesOf(ctx, r, w.Call)
		if err != nil {
			return err
		}
		if open[w.SessionID] == nil {
			open[w.SessionID], err = r.AwaitingResult(ctx, w.SessionID)
			if err != nil {
				return err
			}
		}
		next.HoldsUp = approvedBehind(w.Session, w.Call, open[w.SessionID])
		page.Rows = append(page.Rows, next)
	}
	return nil
}
