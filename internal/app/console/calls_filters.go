package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// callFilters are the fields of the form under Filters, each with its name in the form's summary.
var callFilters = []struct{ field, words string }{
	{"class", "class"}, {"tool", "tool"}, {"record", "record"}, {"application", "application"}, {"workflow", "workflow"},
	{"session", "session"}, {"from", "attempted from"}, {"to", "attempted to"},
	{"signer", "signed by"}, {"signed_from", "signed from"}, {"signed_to", "signed to"},
}

// appliedFilters says in a line what the filters are set to. It is empty if none is.
func (v *visit) appliedFilters() string {
	var applied []string
	for _, filter := range callFilters {
		value := v.typed(filter.field)
		if value == "" {
			continue
		}
		if filter.field == "class" {
			value = classBadge(call.Class(value)).Label
		}
		applied = append(applied, filter.words+" "+value)
	}
	return strings.Join(applied, " · ")
}

// RecordAsText is the address of the same list, with the record's id searched for and not filtered by.
func (p callsPage) RecordAsText() string {
	fields := url.Values{}
	for field := range p.Typed {
		if p.Typed.Get(field) != "" && field != "record" {
			fields[field] = p.Typed[field]
		}
	}
	fields.Set("search", strings.TrimSpace(p.Typed.Get("search")+" "+p.Typed.Get("record")))
	return "/calls?" + fields.Encode()
}

// signedBy is who signed a call, and when.
type signedBy struct {
	Name string
	Time time.Time
}

// signedAsAsked returns, earliest first, the signatures on a call that a search asks for. There are none if it asks for none.
func signedAsAsked(c *call.Call, q store.Search) (all []signedBy) {
	signer := cmp.Or(q.SignedBy, q.Signer)
	if signer == "" && !q.SignedIn.Bounded() {
		return nil
	}
	add := func(user, name string, at time.Time) {
		if cmp.Or(signer, user) == user && q.SignedIn.Contains(at) {
			all = append(all, signedBy{cmp.Or(name, user), at})
		}
	}
	for _, s := range slices.Concat(c.Lapsed, c.Signatures, c.Notes) {
		add(s.User, s.Name, s.Time)
	}
	if c.Erased != nil {
		for _, s := range c.Signers() {
			add(s.User, "", s.Signed)
		}
	}
	slices.SortFunc(all, func(a, b signedBy) int { return a.Time.Compare(b.Time) })
	return all
}
