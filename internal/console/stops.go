package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/dossier"
	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

type stopsPage struct {
	Allowed   bool          // the visitor can stop agents
	Session   *call.Session // the one that the visitor came from, or nil
	Workflows []string
	MaxReason int
	Stops     []dossier.Stop
	Pager     pager
}

func (c *console) stops(v *visit) error {
	ctx := v.Context()
	page := stopsPage{Allowed: gate.Works(v.account, c.store.Now()), MaxReason: gate.MaxReason}
	err := c.store.View(ctx, func(r store.Reader) error {
		p, err := c.Gate.PolicyIn(ctx, r)
		if err != nil {
			return err
		}
		if id := v.typed("session"); id != "" {
			if page.Session, err = r.Session(ctx, id); err != nil {
				return err
			}
		}
		all, err := dossier.Stops(ctx, r)
		page.Workflows, page.Stops, page.Pager = p.WorkflowsFor(""), within(all, v.page()), v.pager(len(all))
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "stops", page)
}

func (c *console) putStop(v *visit) error {
	// Nobody should have to compose a sentence while an agent does harm.
	stop := service.Stop{By: v.account.User, Reason: cmp.Or(v.typed("reason"), "No reason was given.")}
	switch scope, name, _ := strings.Cut(v.typed("scope"), ":"); {
	case scope == "session" && name != "":
		stop.Session = name
	case scope == "workflow" && name != "":
		stop.Workflow = name
	case scope != "all":
		return gate.Refusal("Choose what to stop.")
	}
	if err := c.Gate.Stop(stop); err != nil {
		return err
	}
	return v.redirect("/stops#stops")
}

type stopPage struct {
	dossier.Stop
	Signing signingForm
}

func (c *console) stop(v *visit) error {
	all, err := dossier.Stops(v.Context(), c.store.Reader)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(s dossier.Stop) bool { return strconv.FormatInt(s.Entry, 10) == v.PathValue("entry") })
	if i < 0 {
		return store.ErrNotFound
	}
	state, err := c.store.Service(v.Context())
	if err != nil {
		return err
	}
	form, err := c.signing(v, evidence.ActRelease, gate.ReleaseAuthority(v.account, state, all[i].Entry, c.store.Now()))
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "stop", stopPage{all[i], form})
}
