package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

type stopsPage struct {
	Allowed   bool          // the visitor can stop agents
	Session   *call.Session // the one that the visitor came from, or nil
	NotSeen   bool          // the visitor came from a session that cannot be stopped
	Observing bool
	Workflows []string
	MaxReason int
	Stops     []dossier.Stop
	Pager     pager
}

func (c *console) stops(v *visit) error {
	ctx := v.Context()
	page := stopsPage{Allowed: authority.CanOperate(v.account, c.Store.Now()), MaxReason: gate.MaxReason}
	err := c.Store.View(ctx, func(r store.Reader) error {
		p, err := policies.Present(ctx, r)
		if err != nil {
			return err
		}
		state, s, err := stateAndSession(ctx, r, v.typed("session"))
		switch {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return err
		case err == nil && s.Live:
			page.Session = s
		default:
			page.NotSeen = v.typed("session") != ""
		}
		page.Observing = state.Observing
		all, err := dossier.Stops(ctx, r)
		page.Workflows = v.reach().Among(p.WorkflowsFor(""))
		page.Stops, page.Pager = pageOf(v, all)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "stops", page)
}

func (c *console) putStop(v *visit) error {
	// Nobody should have to compose a sentence while an agent does harm.
	stop := service.Stop{By: v.account.User, Reason: cmp.Or(v.typed("reason"), service.NoReason)}
	scope, name, _ := strings.Cut(v.typed("scope"), ":")
	switch {
	case scope == "session" && name != "":
		stop.Session = name
	case scope == "workflow" && name != "":
		stop.Workflow = name
	case scope != "all":
		return authority.Refusal("Choose what to stop.")
	}
	entry, err := c.Gate.Stop(stop)
	if err != nil {
		return err
	}
	return v.done(fmt.Sprint("/stops/", entry), "Your stop is in force.", "It holds until someone signs its release.")
}

type stopPage struct {
	dossier.Stop
	Running []runningRow
	Signing signingForm
}

// runningRow is a session that still runs under a stop.
type runningRow struct {
	*call.Session
	Interrupt string // what has become of it
}

var interruptOutcomes = map[call.Outcome]string{
	"":             "Its interrupt was sent, and has had no reply.",
	call.Accepted:  "The platform took its interrupt, and has not shown it to have stopped.",
	call.Refused:   "The platform refused its interrupt.",
	call.Postponed: "The platform did not take its interrupt.",
	call.Uncertain: "Its interrupt failed or timed out.",
	call.Deferred:  "Its interrupt waits for the platform's rate limit.",
}

func runningRowOf(state *service.State, s *call.Session) runningRow {
	if s.Halt.Stop != state.StopOf(s.ID, s.Workflow).Entry {
		return runningRow{s, "Its interrupt has yet to be sent."}
	}
	return runningRow{s, interruptOutcomes[s.Halt.Outcome]}
}

func (c *console) stop(v *visit) error {
	all, err := dossier.Stops(v.Context(), c.Store.Reader)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(s dossier.Stop) bool { return strconv.FormatInt(s.Entry, 10) == v.PathValue("entry") })
	if i < 0 {
		return store.ErrNotFound
	}
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	form, err := c.signing(v, c.Store.Reader, evidence.ActRelease, evidence.Subject{Entry: all[i].Entry})
	if err != nil {
		return err
	}
	working, err := gate.StillWorking(v.Context(), c.Store.Reader, state)
	if err != nil {
		return err
	}
	page := stopPage{Stop: all[i], Signing: form}
	for _, s := range working[page.Entry] {
		page.Running = append(page.Running, runningRowOf(state, s))
	}
	return c.render(v, http.StatusOK, "stop", page)
}
