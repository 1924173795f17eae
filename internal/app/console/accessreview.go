package console

import (
	"fmt"
	"net/http"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

func accessReviewView(state *service.State, d *store.Document) documentView {
	return reviewView(state, d, "Needs a second reviewer")
}

func (c *console) accessReviews(v *visit) error {
	state, all, err := stateAndDocuments(v.Context(), c.Store.Reader, evidence.KindAccessReview)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "access-reviews", c.listDocuments(v, state, all, accessReviewView))
}

func (c *console) freezeAccessReview(v *visit) error {
	entry, err := freeze.Access(v.Context(), c.Gate, c.Identity, v.account.User)
	if err != nil {
		return err
	}
	return v.done(fmt.Sprint("/access/", entry), "The accounts are frozen for review.", "")
}

type accessReviewPage struct {
	signedDocument
	SecondFactor                       bool
	Remarked, People, Tokens, Disabled []reviewedAccount
}

type reviewedAccount struct{ service.ReviewedAccount }

// Path is the address of the account's page.
func (a reviewedAccount) Path() string { return personPath(a.User) }

// Badge shows its standing when the review was frozen.
func (a reviewedAccount) Badge() badge { return accountBadges[a.Status] }

func (c *console) accessReview(v *visit) error {
	var review service.AccessReview
	document, err := c.readDocument(v, evidence.KindAccessReview, accessReviewView, &review)
	if err != nil {
		return err
	}
	page := accessReviewPage{signedDocument: document, SecondFactor: review.SecondFactor}
	for _, found := range review.Accounts {
		a := reviewedAccount{found}
		if len(a.Remarks) > 0 {
			page.Remarked = append(page.Remarked, a)
		}
		switch {
		case a.Status == "disabled":
			page.Disabled = append(page.Disabled, a)
		case a.Token:
			page.Tokens = append(page.Tokens, a)
		default:
			page.People = append(page.People, a)
		}
	}
	return c.render(v, http.StatusOK, "access-review", page)
}
