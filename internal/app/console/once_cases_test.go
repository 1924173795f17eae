package console_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestNoAddressBringsUpANotice(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.as("reviewer").get("/account?done=password").omits("is changed")
	s.stranger().get("/signin?notice=password").omits("is set")
}

func TestReloadsOfAFailedSigningLockNobody(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c, reviewer := s.Ask("close", `{}`), s.as("reviewer")
	form := reviewer.get(path(c)).signing(wire.Allow)
	form.Set("password", "a wrong guess")
	for range identity.MaxFailures + 1 {
		reviewer.post("/sign", form).is(http.StatusForbidden).shows("the password is wrong", form.Get("reason"))
	}
	form.Set("password", gatetest.Password)
	reviewer.post("/sign", form).is(http.StatusSeeOther)
}

func TestAOneTimeLinkIsKeptOnlyForItsFormAndOnlyForTwoDays(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Person("admin", "Administrator", "admin")
	s.Person("other", "Second administrator", "admin")
	admin := s.as("admin")
	reset := admin.get("/people/reviewer").form("", `value="reset"`).with(fields("reason", "Forgotten."))
	token := regexp.MustCompile(`/invite/(\w+)`).FindStringSubmatch(admin.send(reset).html)[1]
	answers := func() map[string][]byte {
		all, err := store.Notes[[]byte]("answer").All(t.Context(), s.Store.Reader)
		s.Must(err)
		return all
	}
	for id, sealed := range answers() {
		if strings.Contains(string(sealed), token) || strings.Contains(string(sealed), "Status") {
			t.Errorf("the answer %s is in clear", id)
		}
	}
	s.stranger().send(reset).omits(token)

	s.Pass(23 * time.Hour) // which is past midnight, and past the sign-in
	s.as("admin").send(reset).shows(token)
	s.Pass(2 * time.Hour)
	s.as("admin").send(reset).is(http.StatusConflict).shows("over a day ago").omits(token)
	s.stranger().get("/invite/" + token).is(http.StatusOK)

	s.Pass(24 * time.Hour)
	other := s.as("other")
	other.send(other.get("/account").form("", "own_zone")).is(http.StatusSeeOther)
	if n := len(answers()); n != 1 {
		t.Errorf("%d answers are kept, want only the latest", n)
	}
}

func TestStrangersCannotFillTheStoreWithAnswers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	stranger := s.stranger()
	for i := range 300 {
		stranger.post("/signin/provider", fields("once", strings.Repeat("x", i))).is(http.StatusForbidden)
		stranger.post("/invite/unknown", fields("once", strings.Repeat("x", i))).is(http.StatusNotFound)
	}
	all, err := store.Notes[[]byte]("answer").All(t.Context(), s.Store.Reader)
	if err != nil || len(all) > 256 {
		t.Errorf("%d answers are kept: %v", len(all), err)
	}
}

func TestAnyFormOutlivesItsSignIn(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	owner := s.as("owner")
	hold := owner.get("/retention").form("", "/holds").with(fields("scope", "all", "reason", "An inspection is announced."))
	s.Pass(identity.SignInIdle)
	signIn := owner.send(hold).is(http.StatusForbidden).shows("Nothing was done.").form("", `name="password"`).
		with(fields("user", "owner", "password", gatetest.Password))
	logged := s.logs()
	for range 2 {
		owner.send(signIn).is(http.StatusOK).shows("Retention period", "send the form again", "An inspection is announced.")
	}
	if kinds := logged(); kinds != "access" {
		t.Errorf("the sign-in logs %q", kinds)
	}
}

func TestAReloadAfterAFailedLoginKeepsTheReason(t *testing.T) {
	t.Parallel()
	f := newFederation(t)
	c := f.Ask("close", `{}`)
	reviewer, _ := f.enter(nil)
	form := reviewer.get(path(c)).signing(wire.Allow)
	back := f.logIn(reviewer.post("/sign", form), claims{"sub": "someone-else"})
	reviewer.get(back).is(http.StatusForbidden).shows("Nothing was signed.", form.Get("reason"))
	logged := f.logs()
	reviewer.get(back).is(http.StatusForbidden).shows("Nothing was signed.", form.Get("reason"))
	f.stranger().get(back).omits(form.Get("reason"))
	if kinds := logged(); kinds != "" {
		t.Errorf("the reload logs %q", kinds)
	}
}

// A sign-in page carries a form on in clear, so it has to know each secret field by its name.
func TestNoPasswordIsCarriedThroughASignIn(t *testing.T) {
	t.Parallel()
	top, _ := filepath.Glob("templates/*.html") // the patterns are well formed
	shared, _ := filepath.Glob("templates/*/*.html")
	form, name := fields("page", "/account"), regexp.MustCompile(`name="(\w+)"`)
	for _, file := range append(top, shared...) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, input := range regexp.MustCompile(`<input [^>]*type="password"[^>]*>`).FindAllString(string(source), -1) {
			form.Set(name.FindStringSubmatch(input)[1], "hush")
		}
	}
	if shown := newSite(t).stranger().post("/account", form); len(form) < 4 || strings.Contains(shown.html, "hush") {
		t.Errorf("the sign-in page carries on one of %v", form)
	}
}

func TestAStopThatIsSentAgainMuchLaterIsNotSaidToBeInForce(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	owner := s.as("owner")
	stop := owner.get("/stops").form("", `action="/stops"`).with(fields("scope", "all"))
	made := owner.send(stop).is(http.StatusSeeOther).header.Get("Location")
	s.Pass(5 * time.Minute)
	owner.send(stop).leadsTo(made)
	owner.get(made).shows("You sent this form before, so nothing more was done.").omits("Your stop is in force.")
}
