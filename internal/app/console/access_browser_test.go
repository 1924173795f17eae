package console_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// plugIn gives the browser an authenticator, and returns a switch for whether it recognises its user.
func plugIn(b *browsertest.Browser) (recognise func(bool)) {
	var id webauthn.AuthenticatorID
	browsertest.Run(b, "adding an authenticator", chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		if _, err := chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{}); err != nil {
			return err
		}
		added, err := chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{
			Options: &webauthn.VirtualAuthenticatorOptions{
				Protocol: "ctap2", Transport: "internal", HasResidentKey: true,
				HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
			},
		})
		if err == nil {
			id = added.AuthenticatorID
		}
		return err
	}))
	return func(verified bool) {
		browsertest.Run(b, "switching the authenticator", chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Call(ctx, webauthn.SetResponseOverrideBits,
				webauthn.SetResponseOverrideBitsParams{AuthenticatorID: id, IsBadUV: new(!verified)})
			return err
		}))
	}
}

func typeCredentials(b *browsertest.Browser, form, user string) {
	b.Type(form+" [name=user]", user)
	b.Type(form+" [name=password]", gatetest.Password)
}

func addPasskey(b *browsertest.Browser) {
	b.Await("Your device asks twice")
	b.Type("[name=name]", "Work phone")
	b.Click("[data-passkey]")
	b.Await("The passkey is added.")
}

func TestPasskeySignatureVerifiesWithTheSignersOwnKey(t *testing.T) {
	b, f := browsertest.Start(t), newFederation(t)
	recognise := plugIn(b)
	f.Person("reviewer", "QA reviewer", "reviewer")
	f.Person("second", "Second reviewer", "reviewer")
	c, contested := f.Ask("close", `{"deviation_id": "DEV-1042"}`), f.Ask("close", `{}`)

	b.Open(f.url + "/account")
	onEveryScreen(t, b, "signin-provider")
	typeCredentials(b, "main", "reviewer")
	b.Follow(`[action="/signin"] button`)
	b.Click("#add-passkey summary")
	typeCredentials(b, "#add-passkey", "reviewer")
	b.Follow("#add-passkey button")
	onEveryScreen(t, b, "passkey")
	addPasskey(b)
	onEveryScreen(t, b, "account")

	const reason = "The investigation is complete."
	decide := func(c gatetest.Call) {
		b.Open(f.url + path(c))
		b.Click("[value=allow]")
		b.Type("[name=reason]", reason)
	}
	decide(c)
	recognise(false)
	b.Click("[data-passkey]")
	b.Await("Nothing was s")
	onEveryScreen(t, b, "passkey-refused")
	recognise(true)
	b.Click("[data-passkey]")
	b.Await("You approved")

	signed := c.Now()
	e, err := f.Store.Entry(t.Context(), signed.Signatures[0].Seq)
	f.Must(err)
	signature, proof, err := evidence.ParseSignature(e)
	f.Must(err)
	keys := f.accounts()["reviewer"].Passkeys
	if err := proof.Assertion.Verify(e.Body, keys); err != nil || signature.Reason != reason || signed.Decision.Result != wire.Allow {
		t.Errorf("the signature is %+v: %v", signature, err)
	}
	if proof.Assertion.Verify(bytes.Replace(e.Body, []byte(`"allow"`), []byte(`"deny"`), 1), keys) == nil {
		t.Error("the assertion verifies for another decision")
	}

	decide(contested)
	contested.Sign("second", wire.Deny, "Not yet.")
	b.Click("[data-passkey]")
	b.Await("Nothing was signed. This call has already been decided, by Second reviewer")
	b.Await(reason)

	b.Open(f.url + "/account")
	b.Click("details:has([value=revoke-passkey]) summary")
	b.Type("form:has([value=revoke-passkey]) [name=reason]", "The phone is lost.")
	b.Follow("[value=revoke-passkey]")
	if v, err := f.Store.Verify(t.Context()); err != nil || v.Passkeys != 1 || len(f.accounts()["reviewer"].Passkeys) > 0 {
		t.Errorf("after the key was revoked, verify counts %d passkey signatures: %v", v.Passkeys, err)
	}
}

func TestStaleLoginSignsNothingAndKeepsTheReason(t *testing.T) {
	b, f := browsertest.Start(t), newFederation(t)
	plugIn(b)
	c := f.Ask("close", `{"deviation_id": "DEV-1042"}`)
	b.Open(f.url + path(c))
	f.expect(nil)
	b.Click(`[action="/signin/provider"] button`)
	b.Await("Your decision")

	const reason = "The investigation is complete."
	b.Click("[value=allow]")
	b.Type("[name=reason]", reason)
	for _, test := range []struct {
		authTime any
		shows    string
	}{
		{f.Store.Now().Add(-time.Minute).Unix(), "did not ask you to log in again"},
		{nil, "did not say when you logged in"},
		{f.Store.Now().Unix(), "by a new login at the identity provider"},
	} {
		typed := browsertest.Eval[string](b, `document.querySelector("[name=reason]").value`)
		if held := c.Now(); held.Class != call.Pending || typed != reason {
			t.Fatalf("the call is %s, or the reason is gone", held.Class)
		}
		onEveryScreen(t, b, "provider-refused")
		f.expect(claims{"auth_time": test.authTime})
		b.Click("form.signing [type=submit]")
		b.Await(test.shows)
	}
	if signatures := c.Now().Signatures; len(signatures) != 1 || signatures[0].Reason != reason || signatures[0].Method != evidence.OIDC {
		t.Errorf("the signatures are %+v", signatures)
	}

	b.Open(f.url + "/account")
	b.Click("#add-passkey summary")
	f.expect(claims{"auth_time": nil})
	b.Click("#add-passkey button")
	b.Await("Nothing was done.")
	f.expect(nil)
	b.Click("#add-passkey button")
	addPasskey(b)
}

func TestAPasskeyIsTheSecondFactorAndSignsADocument(t *testing.T) {
	b, f := browsertest.Start(t), newFederation(t)
	recognise := plugIn(b)
	f.Person("reviewer", "QA reviewer", "reviewer")
	f.Person("second", "Second reviewer", "reviewer")
	f.Must(f.Identity.RequireSecondFactor(true))
	statement := fmt.Sprint(f.url, "/criticality/", f.StateCriticality("second", "", service.NotCritical))
	givePassword := func(user, then string) {
		b.Open(statement)
		typeCredentials(b, "main", user)
		b.Follow(`[action="/signin"] button`)
		b.Await(then)
	}
	givePassword("reviewer", "you have none yet")
	onEveryScreen(t, b, "first-passkey")
	b.Type("[name=name]", "Work phone")
	b.Click("[data-passkey]")
	b.Await("A statement of criticality")

	b.Open(f.url + "/account")
	onEveryScreen(t, b, "account-second-factor")
	b.Follow("[value=code]")
	onEveryScreen(t, b, "code")
	b.Click(".bar .menu summary")
	b.Follow(`[action="/signout"] button`)

	givePassword("reviewer", "Use your passkey")
	onEveryScreen(t, b, "second-factor")
	recognise(false)
	b.Click("[data-passkey]")
	b.Await("answer was not accepted")
	recognise(true)
	givePassword("reviewer", "Use your passkey")
	b.Click("[data-passkey]")
	b.Await("A statement of criticality")

	b.Click("[value=approve]")
	b.Type("[name=reason]", "Agrees with the risk assessment.")
	b.Click("[data-passkey]")
	b.Await("In force")
	if v, err := f.Store.Verify(t.Context()); err != nil || v.Passkeys != 1 {
		t.Errorf("verify counts %d passkey signatures: %v", v.Passkeys, err)
	}
}
