package identity_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// halfway gives a user's password, and returns the sign-in that then waits, with its challenge.
func halfway(t *testing.T, f *gatetest.Stage, user string) (secret string, challenge evidence.Hash) {
	t.Helper()
	secret, err := identity.New(f.Store).SignIn(t.Context(), user, password)
	is(t, identity.ErrSecondFactor)(nil, err)
	_, challenge, err = f.Identity.Halfway(t.Context(), secret)
	f.Must(err)
	return secret, challenge
}

func signInWith(t *testing.T, f *gatetest.Stage, user string, device gatetest.Device) string {
	t.Helper()
	secret, challenge := halfway(t, f, user)
	whole, err := f.Identity.FinishWithPasskey(t.Context(), secret, device.Assert(challenge))
	f.Must(err)
	return whole
}

func TestAPasswordAloneOpensNothingWhereASecondFactorIsRequired(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f, ctx := withReviewer(t, config), t.Context()
		f.Person("other", "Other reviewer")
		own, others := f.Passkey("reviewer"), f.Passkey("other")
		before, err := f.Identity.SignIn(ctx, "reviewer", password)
		f.Must(err)
		f.Must(f.Identity.RequireSecondFactor(true))
		is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, before))

		secret, challenge := halfway(t, f, "reviewer")
		_, anotherChallenge := halfway(t, f, "reviewer")
		is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, secret))
		is(t, identity.ErrInvalid)(f.Identity.IssueCode(ctx, secret))
		is(t, identity.ErrPasskey)(f.Identity.FinishWithPasskey(ctx, secret, others.Assert(challenge)))
		is(t, identity.ErrPasskey)(f.Identity.FinishWithPasskey(ctx, secret, own.Assert(anotherChallenge)))
		is(t, identity.ErrCode)(f.Identity.FinishWithCode(ctx, secret, secret))
		_, err = f.Identity.FinishWithFirstPasskey(ctx, secret, gatetest.Origin, "Mine", gatetest.NewDevice().Create(challenge))
		says(t, err, "has a passkey already")

		whole, err := f.Identity.FinishWithPasskey(ctx, secret, own.Assert(challenge))
		f.Must(err)
		is(t, nil)(f.Identity.SignedIn(ctx, whole))
		is(t, identity.ErrInvalid)(f.Identity.FinishWithPasskey(ctx, secret, own.Assert(challenge)))

		late, challenge := halfway(t, f, "reviewer")
		f.Pass(identity.StepLife)
		is(t, identity.ErrInvalid)(f.Identity.FinishWithPasskey(ctx, late, own.Assert(challenge)))
		f.Must(f.Identity.RequireSecondFactor(false))
		is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, before))
		is(t, nil)(f.Identity.SignedIn(ctx, whole))
		is(t, nil)(f.Identity.SignIn(ctx, "reviewer", password))
	})
}

func TestALostPasskeyEndsItsSignInsAndItsHolderAddsAnother(t *testing.T) {
	f, ctx := gatetest.New(t, storetest.SQLite(t)), t.Context()
	f.Person("auditor", "Auditor", service.Auditor)
	f.Must(f.Identity.RequireSecondFactor(true))
	addFirst := func() (gatetest.Device, string) {
		device := gatetest.NewDevice()
		secret, challenge := halfway(t, f, "auditor")
		whole, err := f.Identity.FinishWithFirstPasskey(ctx, secret, gatetest.Origin, "Phone", device.Create(challenge))
		f.Must(err)
		return device, whole
	}
	lost, onThePhone := addFirst()
	f.Must(f.Identity.RevokePasskey("auditor", lost.ID))
	is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, onThePhone))
	_, again := addFirst()
	is(t, nil)(f.Identity.SignedIn(ctx, again))
}

func TestWhoeverIssuedALinkLeavesNoPasskeyBehindBySigningIn(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	f.Person("admin", "Administrator", service.Admin)
	f.Must(f.Identity.RequireSecondFactor(true))
	admin := f.Identity.As("admin").Because("The phone was lost.")
	says(t, admin.RequireSecondFactor(false), "only on the host")
	link, err := admin.Reinvite("reviewer")
	f.Must(err)
	f.Must(f.Identity.Accept(ctx, link, password))
	secret, challenge := halfway(t, f, "reviewer")
	_, err = f.Identity.FinishWithFirstPasskey(ctx, secret, gatetest.Origin, "Phone", gatetest.NewDevice().Create(challenge))
	says(t, err, "must first confirm")
}

func TestACodeStandsForItsHoldersPasskeyOnceAndBriefly(t *testing.T) {
	f, ctx := withReviewer(t, storetest.SQLite(t)), t.Context()
	f.Person("other", "Other reviewer")
	device := f.Passkey("reviewer")
	f.Must(f.Identity.RequireSecondFactor(true))
	inBrowser := signInWith(t, f, "reviewer", device)
	issue := func() string {
		code, err := f.Identity.IssueCode(ctx, inBrowser)
		f.Must(err)
		return code
	}
	use := func(user, code string) (string, error) {
		secret, _ := halfway(t, f, user)
		return f.Identity.FinishWithCode(ctx, secret, code)
	}
	code, unused := issue(), issue()
	is(t, identity.ErrInvalid)(f.Identity.SignedIn(ctx, code))
	is(t, identity.ErrCode)(use("other", code))
	is(t, nil)(use("reviewer", code))
	is(t, identity.ErrCode)(use("reviewer", code))
	f.Pass(identity.StepLife)
	is(t, identity.ErrCode)(use("reviewer", unused))
	code = issue()
	f.Must(f.Identity.RevokePasskey("reviewer", device.ID))
	is(t, identity.ErrCode)(use("reviewer", code))
}
