package console

import (
	"net/http"
	"net/url"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// holder is an account as it stood at one moment.
type holder struct {
	*service.Account
	GrantsInForce []service.RoleGrant
	Badge         badge
	Locked        time.Time // until when; zero if it is not
	Vouched       time.Time // when the identity provider last spoke of the holder; zero if that is not known
}

var accountBadges = map[string]badge{
	"active":      {Label: "Active", Tone: good},
	"invited":     {Label: "Invited", Tone: wait},
	"unconfirmed": {Label: "Needs confirmation", Tone: warn},
	"token":       {Label: "Token", Tone: info},
	"no role":     {Label: "No role", Tone: info},
	"suspended":   {Label: "Suspended", Tone: bad},
	"disabled":    {Label: "Disabled", Tone: info},
}

func accountBadge(a *service.Account, at time.Time) badge {
	status := a.Status(at)
	if a.Token && status == "no role" && len(a.Grants) > 0 {
		return badge{Label: "Expired", Tone: warn}
	}
	return accountBadges[status]
}

func holderAt(a *service.Account, at, locked time.Time) holder {
	h := holder{Account: a, GrantsInForce: a.InForce(at), Badge: accountBadge(a, at), Locked: locked}
	if !locked.IsZero() && !a.Disabled && !a.Suspended {
		h.Badge = badge{Label: "Locked", Tone: bad}
	}
	return h
}

// Path is the address of the account's page.
func (h holder) Path() string { return personPath(h.User) }

// SoleRole is "application" for a token of the proxy, "connector" for one of the gateway, and otherwise empty.
func (h holder) SoleRole() string {
	if g := soleGrant(h.Account); g != nil {
		return g.Role
	}
	return ""
}

func personPath(user string) string { return "/people/" + url.PathEscape(user) }

type peoplePage struct {
	identity.Roster
	Holders []holder
	Admin   bool
	Notice  notice
	Form    url.Values

	grantNames
	Administrators []string // by full name
	SecondFactor   bool
	AllWorkflows   bool // the visitor reads them, and so the access reviews
}

func (c *console) people(v *visit) error {
	status, n := http.StatusOK, notice{}
	at, err := identity.ParseMoment(v.moment("at"))
	if cause, refused := c.identityRefusal(err); refused {
		status, n = http.StatusBadRequest, notice{bad, "This is the list as it is now.", cause}
	}
	roster, err := c.Identity.Roster(v.Context(), at)
	if err != nil {
		return err
	}
	page := peoplePage{Roster: roster, Admin: !roster.Past && v.account.Administers(roster.At), Notice: n, Form: v.Form}
	vouched, err := c.Identity.LastVouched(v.Context())
	if err != nil {
		return err
	}
	page.grantNames, err = c.grantNames(v)
	if err != nil {
		return err
	}
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	page.SecondFactor, page.AllWorkflows = state.SecondFactor && !roster.Past, v.reach().Everything
	for _, a := range roster.Accounts {
		if a.Administers(roster.At) {
			page.Administrators = append(page.Administrators, a.Name)
		}
		h := holderAt(a, roster.At, roster.Locks[a.User])
		if !roster.Past {
			h.Vouched = vouched[a.User]
		}
		page.Holders = append(page.Holders, h)
	}
	return c.render(v, status, "people", page)
}

func (c *console) addPerson(v *visit) error {
	g, err := c.readGrant(v)
	if err != nil {
		return err
	}
	token, err := c.changingAs(v).Add(service.Account{
		User: v.PostForm.Get("user"), Name: v.PostForm.Get("name"), Email: v.PostForm.Get("email"),
		JobTitle: v.PostForm.Get("job_title"), Grants: []service.RoleGrant{g},
	})
	if err != nil {
		return err
	}
	return c.showLink(v, token)
}

type linkPage struct {
	holder
	Link, Life string
}

// showLink shows a one-time link to the administrator who has just made it. No other page has it.
func (c *console) showLink(v *visit, token string) error {
	account, err := c.Identity.Invited(v.Context(), token)
	if err != nil {
		return err
	}
	page := linkPage{holder{Account: account}, c.URL + InvitePath(token), prose.Span(identity.InviteLife)}
	return c.render(v, http.StatusOK, "link", page)
}
