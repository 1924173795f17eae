package console_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func TestInvitedPersonSignsOnceASecondPersonConfirms(t *testing.T) {
	s := newSite(t)
	s.Person("admin", "Administrator", "admin")
	c, admin, reviewer := s.Ask("close", `{}`), s.as("admin"), s.as("reviewer")
	invitation := url.Values{"user": {"second"}, "name": {"Second reviewer"}, "role": {"Reviewer"}, "until": {"2027-06-30"}}
	admin.post("/people", invitation).is(http.StatusForbidden).shows(`did you mean "reviewer"?`)
	invitation.Set("role", "reviewer")
	admin.post("/people", invitation).is(http.StatusForbidden).shows("Give a reason")
	invitation.Set("reason", "Joins the team.")
	reviewer.post("/people", invitation).is(http.StatusForbidden).shows("Only an administrator")
	link := regexp.MustCompile(`/invite/\w+`).FindString(admin.post("/people", invitation).is(http.StatusOK).html)
	s.stranger().post(link, url.Values{"password": {gatetest.Password}, "again": {gatetest.Password}}).is(http.StatusSeeOther)

	second := s.as("second")
	second.get(path(c)).shows("second person confirms")
	if admin.get("/people/second").shows("You issued the link").offers(evidence.Confirm) {
		t.Error("whoever issued the link is offered the confirmation")
	}
	reviewer.post("/sign", reviewer.get("/people/second").signing(evidence.Confirm)).leadsTo("/people/second")
	admin.get("/people/second").shows("Holder confirmed", "QA reviewer (reviewer) signed as qa", "Until 2027-06-30 23:59:59 UTC",
		"A one-time link was issued by admin.")
	second.post("/sign", second.get(path(c)).signing(wire.Allow)).leadsTo(path(c))
}

func TestAdministratorChangesOthersAndTheListLooksBack(t *testing.T) {
	s := newSite(t)
	s.Person("admin", "Administrator", "admin")
	s.Pass(24 * time.Hour)
	admin, reviewer := s.as("admin"), s.as("reviewer")
	const page = "/people/reviewer"
	for _, do := range []string{"grant", "revoke", "unlock", "reset", "disable"} {
		form := url.Values{"do": {do}, "role": {"qa"}, "held": {"admin"}}
		reviewer.post("/people/admin", form).is(http.StatusForbidden).shows("Only an administrator")
		admin.post("/people/admin", form).is(http.StatusForbidden).shows("Nobody changes their own account")
	}
	grant := url.Values{"do": {"grant"}, "reason": {"Moved."}, "role": {"qa-lead"}, "workflow": {"deviations"}, "training": {"TRN-7"}}
	admin.post(page, grant).is(http.StatusForbidden).shows(`The policy names no workflow "deviations"`)
	grant.Set("unnamed", "on")
	admin.post(page, grant).leadsTo(page)
	admin.post(page, url.Values{"do": {"revoke"}, "reason": {"Moved."}, "held": {"qa"}}).leadsTo(page)
	reviewer.get(page).shows("admin granted qa-lead in deviations.", "training TRN-7", "admin revoked qa. Reason: Moved.").omits("Disable")
	reviewer.get("/people").shows("qa-lead in deviations").omits("Invite a person")
	reviewer.get("/people?at=2027-01-12").shows("2027-01-12 23:59:59 UTC").omits("in deviations")
	reviewer.get("/people?at=yesterday").is(http.StatusBadRequest)

	admin.post(page, url.Values{"do": {"disable"}, "reason": {"Moved."}}).leadsTo(page)
	reviewer.get("/").leadsTo("/signin")
}

func TestSignatureNeedsTheUserNameAsWellAndADoubleTapSignsOnce(t *testing.T) {
	s := newSite(t)
	c, reviewer := s.Ask("update", `{}`), s.as("reviewer")
	form := reviewer.get(path(c)).signing(wire.Allow)
	form.Del("user")
	reviewer.post("/sign", form).is(http.StatusForbidden).shows("needs your user name", form.Get("reason"))
	form.Set("user", "owner")
	reviewer.post("/sign", form).is(http.StatusForbidden).shows("The user name or the password is wrong.", form.Get("reason"))
	form.Set("user", " Reviewer ")
	for range 2 {
		reviewer.post("/sign", form).leadsTo(path(c))
	}
	if signatures := c.Now().Signatures; len(signatures) != 1 {
		t.Errorf("the signatures are %+v", signatures)
	}
}

func TestTypedTextOutlivesASignInAndTheFormItself(t *testing.T) {
	s := newSite(t)
	s.Person("second", "Second reviewer")
	c, reviewer := s.Ask("close", `{}`), s.as("reviewer")
	form := reviewer.get(path(c)).signing(wire.Deny)
	form.Set("message", "Leave it </textarea> open & say so.")
	s.Pass(identity.SignInIdle)

	shown := reviewer.post("/sign", form).is(http.StatusForbidden).shows("Your sign-in had ended.")
	for _, password := range []string{"a wrong guess", gatetest.Password} {
		carried := regexp.MustCompile(`name="draft" value="([^"]*)"`).FindStringSubmatch(shown.html)[1]
		shown = reviewer.post("/signin", url.Values{"user": {"reviewer"}, "password": {password}, "draft": {html.UnescapeString(carried)}})
	}
	if !shown.is(http.StatusOK).shows("Nothing was signed.", form.Get("reason"), form.Get("message")).offers(wire.Deny) {
		t.Error("the form is gone")
	}

	c.Sign("second", wire.Allow, "Fine.")
	for _, page := range []string{path(c), "/nowhere", "//example.org"} {
		form.Set("page", page)
		reviewer.post("/sign", form).is(http.StatusConflict).
			shows("already been decided, by Second reviewer", form.Get("reason"), form.Get("message"))
	}
}
