package console

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// accessRoutes adds the pages by which people get in, sign, and look after accounts.
func (c *console) accessRoutes(mux *http.ServeMux) {
	mux.Handle("GET /signin", c.public(c.signInForm))
	mux.Handle("POST /signin", c.public(c.once(c.signIn)))
	mux.Handle("POST /signin/passkey", c.public(c.once(c.signInWithPasskey)))
	mux.Handle("POST /signin/provider", c.public(c.once(c.signInAtProvider)))
	mux.Handle("GET "+CallbackPath, c.public(c.callback))
	mux.Handle("POST /signout", c.public(c.signOut))
	mux.Handle("GET /invite/{token}", c.public(c.inviteForm))
	mux.Handle("POST /invite/{token}", c.public(c.withInvitation(c.once(c.accept))))

	mux.Handle("POST /sign", c.signer(c.sign))
	mux.Handle("POST /sign/challenge", c.signer(c.challenge))

	mux.Handle("GET /account", c.private(c.ownAccount))
	mux.Handle("POST /account", c.private(c.changeOwnAccount))
	mux.Handle("POST /account/zone", c.private(c.chooseZone))
	mux.Handle("GET /account/passkey/{token}", c.private(c.openPasskeyLink))
	mux.Handle("GET /people", c.private(c.people))
	mux.Handle("POST /people", c.private(c.addPerson))
	mux.Handle("GET /people/{user}", c.private(c.person))
	mux.Handle("POST /people/{user}", c.private(c.changePerson))
}

// signInFirst sends a visitor to sign in, and then back to their page, or to their form as they left it.
func (c *console) signInFirst(v *visit) error {
	switch {
	case v.PostForm.Has(pageField) && v.Method == http.MethodPost:
		return c.signInWith(v, v.sent())
	case v.Method == http.MethodPost:
		return v.tell("/signin", notice{warn, "Nothing was done.", "Your sign-in had ended. Sign in, then try again."})
	case v.URL.RequestURI() == "/":
		return v.redirect("/signin")
	}
	return v.redirect("/signin?" + url.Values{"next": {v.URL.RequestURI()}}.Encode())
}

func (c *console) signInWith(v *visit, f sentForm) error {
	ended := notice{warn, f.nothingDone(), "Your sign-in had ended. Sign in, and you will find what you typed."}
	return c.showSignIn(v, http.StatusForbidden, url.Values{"draft": {f.encode()}}, ended)
}

// ownPath admits only a path of plain segments, which no browser reads as another site.
var ownPath = regexp.MustCompile(`^(/|(/([\w:@&=+$~-]|%[0-9A-Fa-f]{2})([\w:@&=+$~.-]|%[0-9A-Fa-f]{2})*)+)(\?[!"$-~]*)?$`)

// ownPage returns next if it is an address in this console, and otherwise the queue's.
func ownPage(next string) string {
	if ownPath.MatchString(next) {
		return next
	}
	return "/"
}

type signInPage struct {
	User, Next, Draft string
	Notice            notice
	Provider, Local   bool // the ways in that someone has
}

func (c *console) signInForm(v *visit) error {
	form := url.Values{"next": v.Form["next"], "user": v.Form["user"]}
	return c.showSignIn(v, http.StatusOK, form, notice{})
}

// showSignIn shows the sign-in page. Of form, it carries on "next" and "draft", and fills in "user".
func (c *console) showSignIn(v *visit, status int, form url.Values, n notice) error {
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	page := signInPage{Next: form.Get("next"), Draft: form.Get("draft"), User: form.Get("user"), Notice: n, Provider: c.Provider != nil}
	for _, a := range state.Accounts {
		if !a.Token && !a.Disabled && !a.External() {
			page.Local = true
		}
	}
	return c.render(v, status, "signin", page)
}

// onward is what a sign-in form carries on. It leaves out the name, where people do type passwords.
func (v *visit) onward() url.Values {
	return url.Values{"next": v.PostForm["next"], "draft": v.PostForm["draft"]}
}

func (c *console) signIn(v *visit) error {
	secret, err := c.Identity.SignIn(v.Context(), v.PostForm.Get("user"), v.PostForm.Get("password"))
	switch {
	case errors.Is(err, identity.ErrWrong):
		return c.refusePassword(v)
	case errors.Is(err, identity.ErrSecondFactor):
		return c.askForPasskey(v, secret)
	}
	return c.finishSignIn(v, v.onward(), secret, err)
}

// refusePassword tells of a lock only a browser from which that person has signed in. Any other
// gets words that are true of a wrong password, a lock and a name that is nobody's alike.
func (c *console) refusePassword(v *visit) error {
	until, err := c.Identity.LockShownTo(v.Context(), v.cookieValue(markCookie), v.PostForm.Get("user"))
	if err != nil {
		return err
	}
	const rule = "After %d failed attempts, an account takes no password for %s, unless an administrator unlocks it."
	n := notice{bad, "The user name or the password is wrong, or the account is locked.",
		fmt.Sprintf(rule, identity.MaxFailures, prose.Span(identity.LockTime))}
	if !until.IsZero() {
		left := until.Sub(c.Store.Now())
		n.Title = fmt.Sprintf("Your account is locked for another %s.", prose.Count(int(math.Ceil(left.Minutes())), "minute"))
	}
	return c.showSignIn(v, http.StatusForbidden, v.onward(), n)
}

// markLife is how long a browser keeps its mark, in seconds.
const markLife = 365 * 24 * 60 * 60

// leaveMark has the browser remember who has just signed in from it, if they have a password.
func (c *console) leaveMark(v *visit) error {
	mark, err := c.Identity.BrowserMark(v.Context(), v.secret())
	if mark != "" {
		cookie := v.newCookie(markCookie, mark)
		cookie.MaxAge = markLife
		http.SetCookie(v.w, cookie)
	}
	return err
}

// finishSignIn ends a sign-in of either kind, and takes the visitor to where they were going.
func (c *console) finishSignIn(v *visit, onward url.Values, secret string, err error) error {
	if cause, refused := c.identityRefusal(err); refused {
		n := notice{Tone: bad, Title: cause}
		if errors.Is(err, identity.ErrProvider) {
			n.Title, n.Text = "You are not signed in.", cause+" If it happens again, show this to an administrator."
		}
		return c.showSignIn(v, http.StatusForbidden, onward, n)
	}
	if err != nil {
		return err
	}
	if err := c.Identity.SignOut(v.Context(), v.secret()); err != nil { // whoever had the browser before
		return err
	}
	v.setSecret(secret)
	if err := c.leaveMark(v); err != nil {
		return err
	}
	if onward.Get("draft") == "" {
		return v.redirect(ownPage(onward.Get("next")))
	}
	f := decodeForm(onward.Get("draft"))
	ended := problem{http.StatusOK, "You are signed in", "Your sign-in had ended. Read the page once more, then send the form again."}
	return c.showAgain(v, f, ended, notice{warn, f.nothingDone(), ended.Text})
}

func (c *console) signOut(v *visit) error {
	if err := c.Identity.SignOut(v.Context(), v.secret()); err != nil {
		return err
	}
	v.setSecret("")
	return v.tell("/signin", notice{info, "You have signed out.", ""})
}
