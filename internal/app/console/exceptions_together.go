package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// togetherField has a value for each exception that is ticked: its id, and the entry up to which it was read.
const togetherField = "together"

// tickable is an exception that a signing form offers to close with others.
type tickable struct {
	*call.Exception
	In     *call.Session
	Value  string
	Ticked bool
}

type togetherPage struct {
	Signing signingForm
	Others  int    // that are open, and not offered
	TickAll string // the address of this page with all ticked
}

// together offers the open exceptions of a list in one form. A drift is left out, since accepting
// it lets rules allow calls again.
func (c *console) together(v *visit) error {
	ctx, query := v.Context(), v.URL.Query()
	query.Set("tick", "all")
	page, filter := togetherPage{TickAll: "?" + query.Encode()}, v.exceptionFilter()
	filter.Open = true
	err := c.Store.View(ctx, func(r store.Reader) error {
		all, total, err := r.Exceptions(ctx, filter, store.Page{Limit: pageSize})
		if err != nil {
			return err
		}
		var offered []tickable
		var roles []string
		for _, x := range all {
			form, err := c.signing(v, r, evidence.ActDispose, evidence.Subject{Exception: x.ID})
			if err != nil {
				return err
			}
			if len(form.Choices) == 0 || x.Cause == call.CauseDrift {
				continue
			}
			session, err := r.Session(ctx, x.Session)
			if err != nil {
				return err
			}
			offered = append(offered, tickable{x, session, fmt.Sprint(x.ID, " ", form.Subject.Entry), v.Form.Has("tick")})
			page.Signing, roles = form, append(roles, form.Roles...)
		}
		slices.Sort(roles)
		page.Signing.Subject, page.Signing.Roles, page.Signing.Together = evidence.Subject{}, slices.Compact(roles), offered
		page.Others = total - len(offered)
		return nil
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "together", page)
}

// ticked returns a statement for each exception that is ticked. Nothing else is signed together.
func ticked(s evidence.Statement, form url.Values) (each []evidence.Statement) {
	if s.Act != evidence.ActDispose {
		return nil
	}
	for _, value := range form[togetherField][:min(len(form[togetherField]), pageSize)] {
		id, read, _ := strings.Cut(value, " ")
		entry, _ := strconv.ParseInt(read, 10, 64) // 0 matches no subject
		one := s
		one.Subject, one.Nonce = evidence.Subject{Exception: id, Entry: entry}, s.Nonce+"_"+id
		each = append(each, one)
	}
	return each
}

// signRest goes on when the first of several exceptions is closed. A password covers them all, as a
// sitting. A passkey or a login is bound to one statement, so the others come back, still ticked.
func (c *console) signRest(v *visit, d *draft, first evidence.Signature) error {
	desk, err := v.desk(c.Store.Reader)
	if err != nil {
		return err
	}
	closed, cause := 1, "These are signed one at a time. Sign again for the next."
	if first.Method == evidence.Password && desk.Pause > 0 {
		proof := evidence.Proof{Method: evidence.Password, Sitting: cmp.Or(first.Sitting, first.Seq)}
		for _, s := range d.together[1:] {
			err := c.signAlso(v, s, proof)
			if err == nil {
				closed++
			} else {
				cause = "The others are not signed. " + c.problemOf(v, err).Text
			}
		}
	}
	if closed == len(d.together) {
		return v.done("/exceptions", "You closed "+prose.Count(closed, "exception")+".", "")
	}
	partly := problem{http.StatusOK, fmt.Sprintf("You closed %d of %d exceptions", closed, len(d.together)), cause}
	return c.showAgain(v, sentTo("/sign", d.form), partly, notice{wait, partly.Title + ".", cause})
}

func (c *console) signAlso(v *visit, s evidence.Statement, proof evidence.Proof) error {
	statement, err := c.Gate.Prepare(v.account.User, s)
	if errors.Is(err, gate.ErrSigned) {
		return nil
	} else if err != nil {
		return err
	}
	return c.Gate.Sign(statement, proof)
}

const errNoneTicked authority.Refusal = "Tick the exceptions to close."
