package identity_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

const password = gatetest.Password

func withReviewer(t *testing.T, config store.Config) *gatetest.Stage {
	f := gatetest.New(t, config)
	f.Person("reviewer", "QA reviewer")
	return f
}

// is returns a check on the error that comes last among a call's results.
func is(t *testing.T, want error) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Errorf("the error is %v, want %v", err, want)
		}
	}
}

// accesses returns what the log says happened to a user's credentials.
func accesses(t *testing.T, f *gatetest.Stage, user string) (all []service.Access) {
	entries, err := f.Store.Entries(t.Context(), "", 0, 1000)
	f.Must(err)
	for _, e := range entries {
		if e.Kind == service.KindAccess && e.Key == user {
			all = append(all, service.Access{})
			f.Must(json.Unmarshal(e.Data, &all[len(all)-1]))
		}
	}
	return all
}

func TestAccessIsLoggedAndNoSecretIsStored(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f, ctx := gatetest.New(t, config), t.Context()
		link, err := f.Identity.Invite(" Reviewer ", "QA reviewer", nil)
		f.Must(err)
		f.Must(f.Identity.Accept(ctx, link, password))
		is(t, identity.ErrWrong)(f.Identity.SignIn(ctx, "reviewer", "a wrong guess"))
		is(t, identity.ErrWrong)(f.Identity.SignIn(ctx, "typed-as-the-name", ""))
		ended, err := f.Identity.SignIn(ctx, "REVIEWER", password)
		f.Must(err)
		f.Must(f.Identity.SignOut(ctx, ended))
		signIn, err := f.Identity.SignIn(ctx, "reviewer", password)
		f.Must(err)
		token, err := f.Identity.AddToken("reporting", service.Auditor)
		f.Must(err)

		if account, err := f.Identity.SignedIn(ctx, signIn); err != nil || !account.Has(identity.Reviewer, f.Store.Now()) ||
			!account.Signs(f.Store.Now()) {
			t.Errorf("signed in as %+v: %v", account, err)
		}
		signedIn := service.Access{Act: service.SignedIn, Method: evidence.Password}
		want := []service.Access{
			{Act: service.Invited, By: service.Host}, {Act: service.PasswordSet},
			{Act: service.SignInFailed, Cause: identity.ErrWrong.Error()}, signedIn, {Act: service.SignedOut}, signedIn,
		}
		if got := accesses(t, f, "reviewer"); !slices.Equal(got, want) {
			t.Errorf("the log has %v, want %v", got, want)
		}

		rows, err := storetest.SQL(t, config).Query(`SELECT key, data FROM entries UNION ALL SELECT id, value FROM notes`)
		f.Must(err)
		defer rows.Close()
		for rows.Next() {
			var key, value []byte
			f.Must(rows.Scan(&key, &value))
			for _, secret := range []string{link, password, "a wrong guess", "typed-as-the-name", ended, signIn, token} {
				if bytes.Contains(append(key, value...), []byte(secret)) {
					t.Errorf("the store holds %q", secret)
				}
			}
		}
		f.Must(rows.Err())
	})
}

func TestLinkWorksOnceAndExpires(t *testing.T) {
	f, ctx := gatetest.New(t, storetest.SQLite(t)), t.Context()
	expired, err := f.Identity.Invite("reviewer", "QA reviewer", nil)
	f.Must(err)
	is(t, identity.ErrWrong)(f.Identity.SignIn(ctx, "reviewer", ""))
	f.Pass(identity.InviteLife)
	is(t, identity.ErrInvalid)(nil, f.Identity.Accept(ctx, expired, password))

	link, err := f.Identity.Reinvite("reviewer")
	f.Must(err)
	is(t, identity.ErrLength)(nil, f.Identity.Accept(ctx, link, "too short"))
	results := make([]error, 4)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() { results[i] = f.Identity.Accept(ctx, link, password) })
	}
	wg.Wait()
	if spent := slices.DeleteFunc(results, func(err error) bool { return !errors.Is(err, identity.ErrInvalid) }); len(spent) != 3 {
		t.Errorf("%d of 4 uses were refused, want 3", len(spent))
	}
}

func TestReinviteAndDisableEndAccessAtOnce(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	signIn, err := f.Identity.SignIn(ctx, "reviewer", password)
	f.Must(err)
	replaced, err := f.Identity.Reinvite("reviewer")
	f.Must(err)
	link, err := f.Identity.Reinvite("reviewer")
	f.Must(err)
	is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, signIn))
	is(t, identity.ErrInvalid)(f.Identity.Invited(ctx, replaced))
	is(t, identity.ErrWrong)(nil, f.Identity.Authenticate(ctx, "reviewer", "reviewer", password))

	f.Must(f.Identity.Accept(ctx, link, password))
	token, err := f.Identity.AddToken("reporting", service.Auditor)
	f.Must(err)
	f.Must(errors.Join(f.Identity.Disable("reviewer"), f.Identity.Disable("reporting")))
	is(t, identity.ErrWrong)(f.Identity.SignIn(ctx, "reviewer", password))
	is(t, identity.ErrInvalid)(f.Identity.Bearer(ctx, token))
	if _, err := f.Identity.Reinvite("reviewer"); err == nil {
		t.Error("a disabled account got a link")
	}
}

func TestSecretServesOnlyItsOwnPurpose(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	signIn, err := f.Identity.SignIn(ctx, "reviewer", password)
	f.Must(err)
	token, err := f.Identity.AddToken("reporting", identity.Reviewer)
	f.Must(err)
	is(t, identity.ErrInvalid)(f.Identity.Bearer(ctx, signIn))
	is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, token))
	is(t, identity.ErrInvalid)(nil, f.Identity.Accept(ctx, token, password))
	is(t, identity.ErrWrong)(f.Identity.SignIn(ctx, "reporting", token))
	if account, err := f.Identity.Bearer(ctx, token); err != nil || account.Signs(f.Store.Now()) {
		t.Errorf("the token's account is %+v: %v", account, err)
	}
}

func TestSignInIdlesOutAndEndsEvenInUse(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	idle, err := f.Identity.SignIn(ctx, "reviewer", password)
	f.Must(err)
	busy, err := f.Identity.SignIn(ctx, "reviewer", password)
	f.Must(err)
	const step = identity.SignInIdle / 2
	for age := step; age < identity.SignInLife; age += step {
		f.Pass(step)
		is(t, nil)(f.Identity.SignedIn(ctx, busy))
		if age >= identity.SignInIdle {
			is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, idle))
		}
	}
	f.Pass(step)
	is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, busy))
}

func TestFailedSignInsAndSigningsLockTogether(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	is(t, identity.ErrWrong)(f.Identity.SignIn(ctx, "reviewer", "a wrong guess"))
	f.Must(f.Identity.Authenticate(ctx, "reviewer", "reviewer", password)) // which starts the count again
	for range identity.MaxFailures - 1 {
		is(t, identity.ErrWrong)(f.Identity.SignIn(ctx, "reviewer", "a wrong guess"))
	}
	is(t, identity.ErrLocked)(nil, f.Identity.Authenticate(ctx, "reviewer", "reviewer", "a wrong guess"))

	restarted := identity.New(f.Store)
	f.Pass(identity.LockTime - time.Second)
	is(t, identity.ErrLocked)(nil, restarted.Authenticate(ctx, "reviewer", "reviewer", password))
	is(t, identity.ErrWrong)(restarted.SignIn(ctx, "reviewer", password))
	f.Pass(time.Second)
	is(t, nil)(restarted.SignIn(ctx, "reviewer", password))

	got, want := accesses(t, f, "reviewer"), []service.Access{
		{Act: service.SigningFailed, Cause: identity.ErrWrong.Error()}, {Act: service.Locked}, {
			Act: service.SignedIn, Method: evidence.Password, Refused: 2,
		},
	}
	if !slices.Equal(got[len(got)-3:], want) {
		t.Errorf("the log has %v, want it to end in %v", got, want)
	}
}

func TestGuessesAtOnceGetNoMoreTriesAndCannotFillTheLog(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := withReviewer(t, config)
		before := len(accesses(t, f, "reviewer"))
		var wg sync.WaitGroup
		for i := range 2 * identity.MaxFailures {
			for _, user := range []string{"reviewer", strings.Repeat("x", i)} {
				wg.Go(func() { is(t, identity.ErrWrong)(f.Identity.SignIn(t.Context(), user, "a wrong guess")) })
			}
		}
		wg.Wait()
		const want = identity.MaxFailures + 1 // with the lock's own entry
		if known, unknown := len(accesses(t, f, "reviewer"))-before, len(accesses(t, f, "")); known != want || unknown != want {
			t.Errorf("%d entries for the account and %d for unknown names, want %d each", known, unknown, want)
		}
	})
}

func TestAccentsMatchHoweverTheyAreSpelled(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t))
	link, err := f.Identity.Invite("reviewer", "QA reviewer", nil)
	f.Must(err)
	f.Must(f.Identity.Accept(t.Context(), link, "contr\u00f4le qualit\u00e9"))
	is(t, nil)(f.Identity.SignIn(t.Context(), "reviewer", "contro\u0302le qualite\u0301"))
}

func TestBadAccountsAreRefused(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t))
	for _, test := range []struct{ user, name, roles, want string }{
		{"Reviewer", "Second reviewer", "qa", "is taken"},
		{"two words", "QA lead", "qa", "must begin"},
		{"lead", " ", "qa", "full name"},
		{"lead", "QA \u202elead", "qa", "full name"},
		{"lead", "QA lead", "QA", "lower-case"},
		{"lead", "QA lead", "executor", "not for a person"},
		{"lead", "QA lead", "admin qa", "never approves"},
	} {
		if _, err := f.Identity.Invite(test.user, test.name, strings.Fields(test.roles)); err == nil ||
			!strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
