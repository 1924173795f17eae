package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
)

func signaturesPath(user string) string { return personPath(user) + "/signatures" }

// countedPath is the address of the signatures that a review counts for a user.
func countedPath(user string, review int64) string {
	return fmt.Sprint(signaturesPath(user), "?review=", review)
}

type signaturesPage struct {
	holder
	Typed    url.Values
	Keys     []passkeyChoice
	Review   *documentView // if set, the list is of what that counts
	Count    string        // the review's own words for it
	Mistake  string        // in the form; there is then no list
	Narrowed bool
	Limited  bool // the visitor's roles are limited to some workflows
	Rows     []signatureRow
	Pager    pager
}

type passkeyChoice struct {
	evidence.Key
	Value   string
	Revoked bool
}

type signatureRow struct {
	*store.Signed
	What, Path string // Path is empty if no page shows more
	Badge      badge
	KeyName    string
}

// signatures lists what one person signed, by the time of signing.
func (c *console) signatures(v *visit) error {
	ctx, user := v.Context(), v.PathValue("user")
	page := signaturesPage{Typed: v.Form, Limited: !v.reach().Everything}
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, err := r.Service(ctx)
		if err != nil {
			return err
		}
		page.Account = state.Accounts[user]
		if page.Account == nil {
			return store.ErrNotFound
		}
		page.Keys, err = passkeyChoices(ctx, r, page.Account)
		if err != nil {
			return err
		}
		list := page.filtered
		if v.typed("review") != "" {
			list = page.counted
		}
		all, err := list(v, r)
		if err != nil {
			return err
		}
		for _, s := range all {
			row, err := page.rowOf(ctx, r, s)
			if err != nil {
				return err
			}
			page.Rows = append(page.Rows, row)
		}
		return nil
	})
	page.Mistake = v.mistakeIn(err)
	if page.Mistake != "" {
		return c.render(v, http.StatusBadRequest, "signatures", page)
	}
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "signatures", page)
}

func passkeyChoices(ctx context.Context, r store.Reader, a *service.Account) (choices []passkeyChoice, _ error) {
	keys, err := r.PasskeysEver(ctx, a.User)
	for _, key := range keys {
		held := slices.ContainsFunc(a.Passkeys, func(k evidence.Key) bool { return slices.Equal(k.ID, key.ID) })
		choices = append(choices, passkeyChoice{key, store.PasskeyName(key.ID), !held})
	}
	return choices, err
}

func (p *signaturesPage) passkey(value string) (choice passkeyChoice) {
	if i := slices.IndexFunc(p.Keys, func(k passkeyChoice) bool { return k.Value == value }); i >= 0 {
		return p.Keys[i]
	}
	return choice
}

func (p *signaturesPage) filtered(v *visit, r store.Reader) (_ []*store.Signed, err error) {
	filter := store.SignatureFilter{Signer: p.User, Passkey: v.typed("passkey")}
	if p.passkey(filter.Passkey).Value != filter.Passkey { // an empty list would say that it signed nothing
		return nil, problem{http.StatusBadRequest, "Passkey not known", "This account has never had that passkey."}
	}
	filter.Period, err = v.period()
	if err != nil {
		return nil, err
	}
	all, total, err := r.Signatures(v.Context(), filter, v.page())
	p.Narrowed, p.Pager = filter.Passkey != "" || filter.Period.Bounded(), v.pager(total)
	return all, err
}

func (p *signaturesPage) counted(v *visit, r store.Reader) ([]*store.Signed, error) {
	ctx := v.Context()
	reviews, err := r.Documents(ctx, 0, evidence.KindAudit)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(reviews, func(d *store.Document) bool { return fmt.Sprint(d.Entry) == v.typed("review") })
	if i < 0 {
		return nil, store.ErrNotFound
	}
	var review audit.Review
	if err := r.ReadDocument(ctx, reviews[i], &review); err != nil {
		return nil, err
	}
	for _, item := range review.Items {
		if item.Kind == audit.Decisions && item.Account == p.User {
			p.Count = item.Text
		}
	}
	all, err := review.Counted(ctx, r, p.User)
	p.Review, p.Narrowed = &documentView{Document: reviews[i]}, true
	all, p.Pager = pageOf(v, all)
	return all, err
}

// rowOf names what a signature is about, and the page that shows it.
func (p *signaturesPage) rowOf(ctx context.Context, r store.Reader, s *store.Signed) (signatureRow, error) {
	row, subject := signatureRow{Signed: s, Badge: signedBadge(s.Decision), KeyName: p.passkey(s.Passkey).Name}, s.Subject
	switch {
	case subject.Call != "":
		k, err := r.Call(ctx, subject.Session, subject.Call)
		if err != nil {
			return row, err
		}
		row.What, row.Path = k.Tool.String(), callPath(k.Session, k.ID)
		if k.RecordKey() != "" {
			row.What += " on " + k.Link.ID
		}
	case subject.Exception != "":
		x, err := r.Exception(ctx, subject.Exception)
		if err != nil {
			return row, err
		}
		row.What, row.Path = x.Cause.Label(), "/exceptions/"+x.ID
	case subject.Document != "":
		e, err := r.Entry(ctx, subject.Entry)
		if err != nil {
			return row, err
		}
		d := documentView{Document: &store.Document{Entry: e.Seq, Kind: e.Kind, Heading: fold.Read[service.Heading](e.Data)}}
		row.What, row.Path = d.Title, d.Path()
	case subject.Account != "":
		row.What, row.Path = "The account "+subject.Account, personPath(subject.Account)
	case s.Act == evidence.ActPolicy:
		row.What, row.Path = fmt.Sprintf("The policy %.12s", subject.Policy), fmt.Sprint("/policy/", subject.Entry)
	case s.Act == evidence.ActRelease:
		row.What, row.Path = "An emergency stop", fmt.Sprint("/stops/", subject.Entry)
	case s.Act == evidence.ActReleaseHold:
		row.What, row.Path = "A legal hold", fmt.Sprint("/holds/", subject.Entry)
	default:
		row.What = s.Meaning
	}
	return row, nil
}
