package console

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

func sessionPath(id string) string { return "/sessions/" + url.PathEscape(id) }

func stateAndSession(ctx context.Context, r store.Reader, id string) (*service.State, *call.Session, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, nil, err
	}
	session, err := r.Session(ctx, id)
	return state, session, err
}

type sessionRow struct {
	*call.Session
	Badge badge
}

func sessionRowOf(state *service.State, s *call.Session) sessionRow {
	b := badge{Label: cmp.Or(s.Status, "not known"), Tone: info}
	underStop := state.StopOf(s.ID, s.Workflow) != nil
	switch {
	case s.Dormant():
		b.Label = "erased"
	case !s.Live:
		b.Label = "imported"
	case s.Ended() != "":
		b.Label = s.Ended()
	case underStop && s.Working():
		b = badge{Label: "still running", Tone: bad}
	case underStop:
		b = badge{Label: "stopped", Tone: bad}
	case s.Status == wire.Running:
		b.Tone = good
	case s.StopReason == "requires_action":
		b = badge{Label: "waiting", Tone: wait}
	}
	return sessionRow{s, b}
}

type sessionsPage struct {
	Filter store.SessionFilter
	Rows   []sessionRow
	Pager  pager
}

func (c *console) sessions(v *visit) error {
	page := sessionsPage{Filter: store.SessionFilter{Search: v.typed("search"), Workflow: v.typed("workflow")}}
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	all, total, err := c.Store.Sessions(v.Context(), page.Filter, v.page())
	if err != nil {
		return err
	}
	for _, s := range all {
		page.Rows = append(page.Rows, sessionRowOf(state, s))
	}
	page.Pager = v.pager(total)
	return c.render(v, http.StatusOK, "sessions", page)
}

// timelineSize is the number of items on one page of a timeline.
const timelineSize = 200

type sessionPage struct {
	sessionRow
	Items   []timeline.Item
	Earlier int64 // the entry before which there is more; 0 if there is none
	Past    bool  // the page does not end with the latest item
	CanHold bool
	CanStop bool // the visitor can interrupt and stop it

	CanMessage bool // the visitor can send it a message now
	MaxMessage int
}

// Attribution says who started the session, as its calls' pages do.
func (p sessionPage) Attribution() dossier.Session { return dossier.SessionOf(p.Session) }

// Waits reports whether the agent waits for a call's answer. Until then the platform takes no message.
func (p sessionPage) Waits() bool {
	return p.Status != wire.Running && p.StopReason == "requires_action"
}

// IsStandIn reports whether the page is of no real session, but of unmatched requests at the gateway.
func (p sessionPage) IsStandIn() bool { return call.IsStandIn(p.ID) }

func (c *console) session(v *visit) error {
	ctx := v.Context()
	before, _ := strconv.ParseInt(v.typed("before"), 10, 64) // anything else is the latest page
	page := sessionPage{Past: before > 0, MaxMessage: gate.MaxInstruction}
	if !page.Past {
		before = math.MaxInt64
	}
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, s, err := stateAndSession(ctx, r, v.PathValue("session"))
		if err != nil {
			return err
		}
		page.sessionRow = sessionRowOf(state, s)
		page.CanHold = v.reach().Everything && !s.Dormant()
		page.CanStop = authority.CanOperate(v.account, c.Store.Now()) && s.Live && s.Ended() == "" && !state.Observing
		takesMessage := page.CanStop && state.StopOf(s.ID, s.Workflow) == nil && !page.Waits()
		page.CanMessage = takesMessage && authority.CanMessage(v.account, state, s.Workflow, c.Store.Now())
		page.Items, err = dossier.TimelineBefore(ctx, r, s.ID, before, timelineSize+1)
		return err
	})
	if err != nil {
		return err
	}
	if len(page.Items) > timelineSize {
		page.Items, page.Earlier = page.Items[1:], page.Items[1].Entry
	}
	return c.render(v, http.StatusOK, "session", page)
}
