package identity_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/softkey"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

const origin = gatetest.Origin

func approval(f *gatetest.Stage, user string) []byte {
	statement, err := f.Gate.Prepare(user, gatetest.Deciding(f.Ask("close", `{}`).Now(), evidence.Allow, "Checked."))
	f.Must(err)
	return statement
}

func TestEnrolmentIsForOneKeyFromOneBrowser(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t))
	challenge, err := f.Identity.BeginEnrolment("reviewer", "this browser")
	f.Must(err)
	d, unverified := gatetest.NewDevice(), gatetest.NewDevice()
	enrol := func(browser string, answer identity.NewPasskey) error {
		return f.Identity.Enrol("reviewer", browser, origin, "Work phone", answer)
	}
	unverified.Flags = softkey.UserPresent
	unproven := d.Create(challenge)
	unproven.Assertion.Signature = gatetest.NewDevice().Assert(challenge).Signature
	for _, answer := range []identity.NewPasskey{{}, unproven, unverified.Create(challenge), d.Create(evidence.Hash{})} {
		is(t, identity.ErrPasskey)(nil, enrol("this browser", answer))
	}
	says(t, enrol("another browser", d.Create(challenge)), "start again")
	f.Must(enrol("this browser", d.Create(challenge)))
	says(t, enrol("this browser", gatetest.NewDevice().Create(challenge)), "start again")

	challenge, err = f.Identity.BeginEnrolment("reviewer", "this browser")
	f.Must(err)
	says(t, enrol("this browser", d.Create(challenge)), "already been added")
	f.Pass(time.Hour)
	says(t, enrol("this browser", gatetest.NewDevice().Create(challenge)), "start again")
}

func TestPasskeySignsOnlyItsHoldersOwnStatement(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	f.Person("second", "Second reviewer")
	own, others := f.Passkey("reviewer"), f.Passkey("second")
	statement, theirs := approval(f, "reviewer"), approval(f, "second")
	digest, padded := evidence.StatementDigest(statement), append([]byte(" "), statement...)
	unverified, elsewhere := own, own
	unverified.Flags, elsewhere.Origin = softkey.UserPresent, "https://other.example.com"

	for name, test := range map[string]struct {
		statement []byte
		assertion *evidence.Assertion
	}{
		"no assertion":        {statement, nil},
		"another's key":       {statement, others.Assert(digest)},
		"another's statement": {theirs, own.Assert(evidence.StatementDigest(theirs))},
		"another challenge":   {statement, own.Assert(evidence.Hash{})},
		"padded":              {padded, own.Assert(evidence.StatementDigest(padded))},
		"user not verified":   {statement, unverified.Assert(digest)},
		"another site":        {statement, elsewhere.Assert(digest)},
	} {
		t.Run(name, func(t *testing.T) {
			is(t, identity.ErrPasskey)(nil, f.Identity.AuthenticatePasskey("reviewer", test.statement, test.assertion))
			is(t, nil)(nil, f.Identity.AuthenticatePasskey("reviewer", statement, own.Assert(digest)))
		})
	}

	f.Must(f.Identity.As("reviewer").Because("Lost.").RevokePasskey("reviewer", own.ID))
	says(t, f.Gate.Sign(statement, evidence.Proof{Method: evidence.Passkey, Assertion: own.Assert(digest)}), "no longer sign")
	for range identity.MaxFailures - 1 {
		is(t, identity.ErrPasskey)(nil, f.Identity.AuthenticatePasskey("second", theirs, nil))
	}
	is(t, identity.ErrLocked)(nil, f.Identity.AuthenticatePasskey("second", theirs, nil))
	is(t, identity.ErrLocked)(nil, f.Identity.AuthenticatePasskey("second", theirs, others.Assert(evidence.StatementDigest(theirs))))
}

func TestLogAloneShowsWhetherAPasskeySignatureHolds(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	latest := func(seq int64) evidence.Entry {
		e, err := f.Store.Entry(t.Context(), seq)
		f.Must(err)
		return e
	}
	d, statement := f.Passkey("reviewer"), approval(f, "reviewer")
	added := latest(reviewer(t, f).Entry)
	size, err := f.Store.Size(t.Context())
	f.Must(err)
	f.Must(f.Gate.Sign(statement, evidence.Proof{Method: evidence.Passkey, Assertion: d.Assert(evidence.StatementDigest(statement))}))
	f.Must(f.Identity.RevokePasskey("reviewer", d.ID))
	signed, revoked := latest(size), latest(reviewer(t, f).Entry)
	if v, err := f.Store.Verify(t.Context()); err != nil || v.Passkeys != 1 {
		t.Errorf("verify counts %d passkey signatures: %v", v.Passkeys, err)
	}

	reworded, moved, givenAway := signed, signed, added
	reworded.Body = bytes.Replace(signed.Body, []byte("Checked."), []byte("Skimmed."), 1)
	moved.Key, givenAway.Key = "sevt_another", service.Admin
	for _, test := range []struct {
		log  []evidence.Entry
		want string
	}{
		{[]evidence.Entry{added, reworded}, "challenge"},
		{[]evidence.Entry{added, moved}, "another call"},
		{[]evidence.Entry{added, signed, signed}, "repeats"},
		{[]evidence.Entry{signed}, "not the signer's"},
		{[]evidence.Entry{givenAway, signed}, "not the signer's"},
		{[]evidence.Entry{added, revoked, signed}, "not the signer's"},
	} {
		var verifier evidence.PasskeyVerifier
		for _, e := range test.log[:len(test.log)-1] {
			f.Must(verifier.Next(e))
		}
		says(t, verifier.Next(test.log[len(test.log)-1]), test.want)
	}
}
