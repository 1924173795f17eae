package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

type callsPage struct {
	report.Selection
	Typed   url.Values
	Mistake string // in the form; there is then no list
	Applied string // the filters, in words
	Tools   []string
	Classes []call.Class
	People  []*service.Account
	Rows    []row
	Pager   pager
}

// maxSearch is the longest text that is searched for, in characters.
const maxSearch = 200

// Now is the address of the same list as the log stands now.
func (p callsPage) Now() string {
	p.At = 0
	return callsPath(&p.Selection)
}

// AboutEvidence reports whether the list is to say what each call lacks.
func (p callsPage) AboutEvidence() bool {
	return slices.ContainsFunc(p.Terms, report.Term.AboutEvidence)
}

// Signer is the person whose signatures the list is about, by its filter or its figure. It is empty if there is none.
func (p callsPage) Signer() string { return cmp.Or(p.Typed.Get("signer"), p.Filter().Signer) }

// SignaturesPath is the address of all that Signer signed in the list's period.
func (p callsPage) SignaturesPath() string {
	days := url.Values{"zone": {p.Period.Zone}}
	for _, bound := range []string{"from", "to"} {
		days.Set(bound, cmp.Or(p.Typed.Get("signed_"+bound), p.Typed.Get(bound)))
	}
	return signaturesPath(p.Signer()) + "?" + days.Encode()
}

// Dated reports whether the list has a period of either kind.
func (p callsPage) Dated() bool {
	return p.Period.Bounded() || p.Typed.Get("signed_from")+p.Typed.Get("signed_to") != ""
}

// search returns what the form asks for, within a figure's selection.
func (v *visit) search(selection report.Selection) (q store.Search, err error) {
	workflow := selection.Workflow
	selection.Workflow = "" // the index has one term for it, in place of those of all its dimensions
	q = store.Search{
		CallFilter: selection.Filter().WithTool(v.typed("tool")),
		Text:       v.typed("search"), Record: v.typed("record"), Application: v.typed("application"), SignedBy: v.typed("signer"),
	}
	q.Workflow, q.Session, q.Class = workflow, v.typed("session"), call.Class(v.typed("class"))
	q.SignedIn, err = v.periodIn("signed_from", "signed_to")
	switch {
	case err != nil:
		return q, err
	case utf8.RuneCountInString(q.Text) > maxSearch:
		return q, problem{http.StatusBadRequest, "Search too long", fmt.Sprintf("Search for %d characters at most.", maxSearch)}
	case q.At != 0 && q.BeyondFilter():
		return q, problem{http.StatusBadRequest, "Search not possible",
			"A search looks at the calls as they are now, so it takes no log position."}
	}
	return q, nil
}

func (c *console) calls(v *visit) (err error) {
	page := callsPage{Typed: v.Form, Classes: slices.Concat(call.Classes, []call.Class{call.Ungated, call.NoPermission})}
	page.Applied = v.appliedFilters()
	page.Tools, err = c.Store.ToolsCalled(v.Context())
	if err != nil {
		return err
	}
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	page.People = peopleIn(state)
	err = c.findCalls(v, state, &page)
	page.Mistake = v.mistakeIn(err)
	if page.Mistake != "" {
		return c.render(v, http.StatusBadRequest, "calls", page)
	}
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "calls", page)
}

func (c *console) findCalls(v *visit, state *service.State, page *callsPage) (err error) {
	page.Selection, err = v.selection()
	if err != nil {
		return err
	}
	q, err := v.search(page.Selection)
	if err != nil {
		return err
	}
	if q.SignedBy != "" && state.Accounts[q.SignedBy] == nil { // an empty list would say that they signed nothing
		return problem{http.StatusBadRequest, "Signer not known", "No account has that user name."}
	}
	err = c.Store.Search(v.Context(), q, v.page(), func(r store.Reader, found store.Found) (err error) {
		page.Pager = v.pager(found.Total)
		page.Rows, err = rows(v.Context(), r, found.Calls)
		for i := range page.Rows {
			page.Rows[i].SignedBy = signedAsAsked(page.Rows[i].Call, q)
		}
		return err
	})
	return explainPosition(err)
}

// peopleIn lists, by name, everyone who could ever have signed.
func peopleIn(state *service.State) []*service.Account {
	people := slices.DeleteFunc(slices.Collect(maps.Values(state.Accounts)), func(a *service.Account) bool { return a.Token })
	slices.SortFunc(people, func(a, b *service.Account) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.User, b.User))
	})
	return people
}
