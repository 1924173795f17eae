package identity_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

func reviewer(t *testing.T, f *gatetest.Stage) *service.Account {
	state, err := f.Store.Service(t.Context())
	f.Must(err)
	return state.Accounts["reviewer"]
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want one with %q", err, want)
	}
}

func second(_ any, err error) error { return err }

func TestLogSaysWhoHeldWhichRoleOnAPastDate(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := withReviewer(t, config)
		const day = 24 * time.Hour
		start := f.Store.Now()
		f.Pass(day)
		f.Must(f.Identity.Grant("reviewer", service.RoleGrant{
			Role: "qa", Workflow: "deviations", Until: start.Add(3 * day), Training: "TRN-7",
		}))
		f.Pass(day)
		f.Must(f.Identity.Revoke("reviewer", "reviewer", ""))
		f.Pass(2 * day)

		for days, want := range map[time.Duration]string{
			-1: "", 0: "reviewer", 1: "reviewer, qa in deviations until 2027-01-15 09:30 UTC",
			2: "qa in deviations until 2027-01-15 09:30 UTC", 3: "none",
		} {
			at, got := start.Add(days*day), ""
			accounts, err := identity.AccountsAt(t.Context(), f.Store.Reader, at)
			f.Must(err)
			for _, a := range accounts {
				got += service.Describe(a.InForce(at))
			}
			if got != want {
				t.Errorf("on day %d the roles were %q, want %q", days, got, want)
			}
		}
		is(t, identity.ErrNoRole)(f.Identity.SignIn(t.Context(), "reviewer", password))
	})
}

func TestAccessEndsWithTheLastGrant(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t))
	f.Must(f.Identity.Grant("reviewer", service.RoleGrant{Role: "reviewer", Until: f.Store.Now().Add(time.Minute)}))
	signIn, err := f.Identity.SignIn(t.Context(), "reviewer", password)
	f.Must(err)
	f.Pass(time.Minute)
	is(t, identity.ErrInvalid)(f.Identity.SignedIn(t.Context(), signIn))
}

func TestOnlyAnotherAdministratorChangesAnAccount(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t))
	f.Person("admin", "Administrator", service.Admin)
	f.Must(second(f.Identity.AddToken("script", service.Admin)))
	admin, qa, now := f.Identity.As("admin").Because("Asked for."), service.RoleGrant{Role: "qa"}, f.Store.Now()

	for _, user := range []string{"reviewer", "script", "nobody", ""} {
		is(t, identity.ErrNotAdmin)(nil, f.Identity.As(user).Grant("reviewer", qa))
		is(t, identity.ErrNotAdmin)(f.Identity.As(user).Invite("new", "New reviewer", nil))
	}
	for _, err := range []error{
		admin.Grant("admin", qa), admin.Revoke("Admin", service.Admin, ""), admin.Unlock("admin"), second(admin.Reinvite("admin")),
	} {
		says(t, err, "their own account")
	}
	says(t, admin.Rename("reviewer", "Another name", ""), "only on the host")
	says(t, admin.Grant("reviewer", service.RoleGrant{Role: service.Admin, Until: now.Add(time.Hour)}), "never approves")
	says(t, f.Identity.Grant("admin", qa), "never approves")
	says(t, f.Identity.Grant("admin", service.RoleGrant{Role: service.Auditor}), "only reads")
	says(t, admin.Grant("reviewer", service.RoleGrant{Role: "qa", Until: now}), "already passed")
	says(t, admin.Grant("reviewer", service.RoleGrant{Role: "qa", Workflow: "a+b"}), "lower-case")
	says(t, admin.Revoke("reviewer", "qa", ""), "no such grant")

	f.Must(admin.Grant("reviewer", qa))
	if a := reviewer(t, f); a.By != "admin" || a.Change != "granted qa" {
		t.Errorf("the change is logged as %q by %q", a.Change, a.By)
	}
}

func TestLoneAdministratorCannotGetASignature(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	f.Start(gatetest.Policy, false)
	f.Person("admin", "Administrator", service.Admin)
	f.Person("deputy", "Deputy administrator", service.Admin)
	f.Person("owner", "Process owner", "process-owner")
	admin, key := f.Identity.As("admin").Because("Asked for."), f.Passkey("reviewer")
	c := f.Ask("close", `{}`)
	approve := func() error {
		return gatetest.Sign(f.Gate, "reviewer", gatetest.Deciding(c.Now(), evidence.Allow, "Checked."))
	}
	confirm := func(by string, entry int64) error {
		return gatetest.Sign(f.Gate, by, evidence.Statement{
			Act: evidence.ActConfirm, Subject: evidence.Subject{Account: "reviewer", Entry: entry}, Decision: evidence.Confirm,
			Reason: "Asked in person.",
		})
	}
	latest := func() int64 { return reviewer(t, f).Entry }
	takeUp := func(link string, err error) {
		f.Must(err)
		f.Must(f.Identity.Accept(ctx, link, password))
	}

	link, err := admin.Reinvite("reviewer")
	says(t, confirm("owner", latest()), "Nobody has taken up")
	takeUp(link, err)
	says(t, approve(), "second person confirms")
	says(t, confirm("admin", latest()), "You issued the link")
	says(t, confirm("reviewer", latest()), "second person confirms")
	says(t, second(f.Identity.BeginEnrolment("reviewer", "")), "must first confirm")
	if left := reviewer(t, f).Passkeys; len(left) > 0 {
		t.Errorf("the passkey %x outlived the reset", key.ID)
	}

	// Nor through a second administrator's account, whether new or taken over.
	takeUp(admin.Invite("stand-in", "Second administrator", []string{service.Admin}))
	takeUp(admin.Reinvite("deputy"))
	for _, taken := range []string{"stand-in", "deputy"} {
		is(t, identity.ErrNotAdmin)(f.Identity.As(taken).Reinvite("reviewer"))
		says(t, confirm(taken, latest()), "second person confirms")
	}

	// Nor by a reset just before a confirmation, or after one.
	shown := latest()
	takeUp(admin.Reinvite("reviewer"))
	says(t, confirm("owner", shown), "has changed")
	f.Must(confirm("owner", latest()))
	takeUp(admin.Reinvite("reviewer"))
	says(t, approve(), "second person confirms")

	f.Must(confirm("owner", latest()))
	f.Must(approve())
}

func TestAnotherPersonUnlocks(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	f.Person("admin", "Administrator", service.Admin)
	says(t, f.Identity.As("admin").Because("Asked for.").Unlock("reviewer"), "not locked")
	for range identity.MaxFailures {
		is(t, identity.ErrWrong)(f.Identity.SignIn(ctx, "reviewer", "a wrong guess"))
	}
	is(t, identity.ErrNotAdmin)(nil, f.Identity.As("reviewer").Unlock("reviewer"))
	f.Must(f.Identity.As("admin").Because("Asked for.").Unlock("reviewer"))
	if all := accesses(t, f, "reviewer"); all[len(all)-1] != (service.Access{Act: service.Unlocked, By: "admin", Reason: "Asked for."}) {
		t.Errorf("the log has %v", all)
	}
	f.Must(f.Identity.Authenticate(ctx, "reviewer", "reviewer", password))
}

func TestAddressBelongsToOnePersonAndIsRemembered(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t))
	f.Must(errors.Join(f.Identity.Rename("reviewer", "", "qa@example.com"), f.Identity.Rename("reviewer", "", "quality@example.com")))
	if !reviewer(t, f).Is("QA@example.com") {
		t.Error("a session started under the earlier address is no longer the reviewer's")
	}
	says(t, second(f.Identity.Add(service.Account{User: "twin", Name: "QA reviewer", Email: "Quality@example.com",
		Grants: []service.RoleGrant{{Role: "qa"}}})), "only one account")
	says(t, f.Identity.Rename("reviewer", "", "qa@example.com\nBcc: all@example.com"), "not an e-mail address")
}

func TestNewPasswordEndsOtherSignIns(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	here, err := f.Identity.SignIn(ctx, "reviewer", password)
	f.Must(err)
	elsewhere, err := f.Identity.SignIn(ctx, "reviewer", password)
	f.Must(err)
	is(t, identity.ErrWrong)(nil, f.Identity.ChangePassword(ctx, here, "a wrong guess", "a different password"))
	f.Must(f.Identity.ChangePassword(ctx, here, password, "a different password"))
	is(t, nil)(f.Identity.SignedIn(ctx, here))
	is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, elsewhere))
	f.Must(f.Identity.Authenticate(ctx, "reviewer", "reviewer", "a different password"))
}

func TestPeekingLetsASignInIdleOut(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	signIn, err := f.Identity.SignIn(ctx, "reviewer", password)
	f.Must(err)
	for _, want := range []error{nil, identity.ErrInvalid} {
		f.Pass(identity.SignInIdle / 2)
		is(t, want)(f.Identity.Peek(ctx, signIn))
	}
	if all := accesses(t, f, "reviewer"); all[len(all)-1].Act != service.TimedOut {
		t.Errorf("the log has %v", all)
	}
}
