package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// ownership is who looks after a call or an exception, and who else could.
type ownership struct {
	User, Name string             // empty for nobody
	Candidates []*service.Account // empty if the visitor cannot change the owner
	Taker      string             // the visitor, if they could be the owner and are not
}

func (v *visit) ownership(state *service.State, owner string, now time.Time, couldOwn func(*service.Account) bool) ownership {
	o := ownership{User: owner, Name: nameOf(state, owner)}
	if !authority.CanOperate(v.account, now) {
		return o
	}
	for _, a := range state.Accounts {
		if couldOwn(a) {
			o.Candidates = append(o.Candidates, a)
		}
	}
	slices.SortFunc(o.Candidates, func(a, b *service.Account) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.User, b.User))
	})
	if owner != v.account.User && couldOwn(v.account) {
		o.Taker = v.account.User
	}
	return o
}

// nameOf returns a user's full name, or user itself if that is nobody's.
func nameOf(state *service.State, user string) string {
	if a := state.Accounts[user]; a != nil {
		return a.Name
	}
	return user
}

func (c *console) ownCall(v *visit) error {
	session, id := v.PathValue("session"), v.PathValue("id")
	if err := c.Gate.OwnCall(session, id, call.Owner{User: v.typed("owner"), By: v.account.User}); err != nil {
		return err
	}
	return v.done(roundAt(v.PostForm.Get(pageField)).At(callPath(session, id)), "The owner is saved.", "")
}

func (c *console) ownException(v *visit) error {
	due, err := v.day("due")
	if err != nil {
		return err
	}
	x, err := c.Store.Exception(v.Context(), v.PathValue("id"))
	if err != nil {
		return err
	}
	if x.Due.In(v.zone()).Format(time.DateOnly) == v.typed("due") { // someone in another zone may have set it
		due = x.Due
	}
	if err := c.Gate.OwnException(x.ID, call.Owner{User: v.typed("owner"), Due: due, By: v.account.User}); err != nil {
		return err
	}
	return v.done("/exceptions/"+x.ID, "The owner and the due date are saved.", "")
}
