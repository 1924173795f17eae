package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/view/objections"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

// endsSoon is how long before a token's end its page warns of it.
const endsSoon = 14 * 24 * time.Hour

// maxGroups is how many kinds of objection one list shows.
const maxGroups = 20

type applicationsPage struct {
	Working, Ended []application
	Connectors     []application   // the gateway's tokens, whether or not they work
	Systems        []policy.System // behind the gateway
	Observing      bool
	ProxyURL       string    // empty if this replica does not serve the proxy
	Days, Entries  int       // the bounds on the objections
	CutAt          time.Time // see objections.Summary
}

// application is a token for the proxy or the gateway, and what the proxy has objected to.
type application struct {
	identity.Token
	Connector         bool // it is for the gateway
	Badge             badge
	Workflow          string
	UnknownWorkflow   bool
	EndsSoon          bool
	Refused, Observed objectionList
}

// objectionList is a tally, as far as a page shows it.
type objectionList struct {
	objections.Tally
	More int // groups left out
}

func (c *console) applications(v *visit) error {
	ctx, now := v.Context(), c.Store.Now()
	tokens, err := c.Identity.Tokens(ctx)
	if err != nil {
		return err
	}
	state, err := c.Store.Service(ctx)
	if err != nil {
		return err
	}
	p, err := policies.Present(ctx, c.Store.Reader)
	if err != nil {
		return err
	}
	recent, err := objections.Recent(ctx, c.Store.Reader, now)
	if err != nil {
		return err
	}
	page := applicationsPage{
		Observing: state.Observing, ProxyURL: c.ProxyURL, Days: objections.Days, Entries: objections.MaxEntries, CutAt: recent.CutAt,
		Systems: p.Gatewayed(),
	}
	for _, t := range tokens {
		a := applicationOf(t, p, now)
		if !v.reach().Has(a.Workflow) {
			continue
		}
		a.Refused, a.Observed = listOf(recent.Refused[t.User]), listOf(recent.Observed[t.User])
		_, works := t.AsToken(service.Application, now)
		hasObjections := a.Refused.Total+a.Observed.Total > 0 // which outlast a role that is revoked
		switch {
		case a.Connector:
			page.Connectors = append(page.Connectors, a)
		case works:
			page.Working = append(page.Working, a)
		case soleGrant(t.Account) != nil || hasObjections:
			page.Ended = append(page.Ended, a)
		}
	}
	return c.render(v, http.StatusOK, "applications", page)
}

func applicationOf(t identity.Token, p *policy.Policy, now time.Time) application {
	a := application{Token: t, Badge: accountBadge(t.Account, now)}
	g := soleGrant(t.Account)
	if g == nil {
		return a
	}
	a.Connector, a.Workflow = g.Role == service.Connector, g.Workflow
	if workflow, works := t.AsToken(g.Role, now); works {
		a.Badge, a.Workflow = accountBadges["active"], workflow
		a.UnknownWorkflow = p.CheckWorkflow(workflow) != nil
		if a.UnknownWorkflow {
			a.Badge = badge{Label: "Unknown workflow", Tone: warn}
		}
		a.EndsSoon = !t.Expires().IsZero() && t.Expires().Sub(now) < endsSoon
	}
	return a
}

// soleGrant returns what makes an account an application's token or a connector's, even if it has ended, or nil.
func soleGrant(a *service.Account) *service.RoleGrant {
	i := slices.IndexFunc(a.Grants, func(g service.RoleGrant) bool { return service.IsSoleRole(g.Role) })
	if !a.Token || i < 0 {
		return nil
	}
	return &a.Grants[i]
}

// Path is the address of the token's own page.
func (a application) Path() string { return personPath(a.User) }

func listOf(t *objections.Tally) objectionList {
	if t == nil {
		return objectionList{}
	}
	list := objectionList{*t, max(len(t.Groups)-maxGroups, 0)}
	list.Groups = t.Groups[:len(t.Groups)-list.More]
	return list
}
