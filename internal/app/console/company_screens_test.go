//go:build long

package console_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/providertest"
)

func TestAProvidersPagesFitEveryScreen(t *testing.T) {
	flags := identity.ProviderConfig{Groups: []string{objectID(1) + "=reviewer", objectID(2) + "=admin"}}
	b, c := browsertest.Start(t), newCompany(t, providertest.Entra{Groups: true, NoConsent: true}, flags)
	who := employee(objectIDs(1), nil)
	who.Email = "gone@example.org"
	c.enter(who)
	c.Ask("close", `{}`)
	c.mailed()
	signIn := func(who providertest.Person, arrival string) {
		c.provider.LogIn(who)
		b.Open(c.url + "/signin?next=/people/quality@example.org")
		b.Click(`[action="/signin/provider"] button`)
		b.Await(arrival)
	}

	signIn(employee(objectIDs(201), nil), "Your groups could not be read")
	onEveryScreen(t, b, "provider-refusal")
	admin := providertest.Person{Subject: "subject-2", Login: "it", Name: "Administrator", Groups: []string{objectID(2)}}
	signIn(admin, "Mail to this address")
	b.Click("details:has([value=passkey-link]) summary")
	onEveryScreen(t, b, "provider-person")
	b.Type("form:has([value=passkey-link]) [name=reason]", "They asked for one.")
	b.Follow("[value=passkey-link]")
	onEveryScreen(t, b, "passkey-link")
}
