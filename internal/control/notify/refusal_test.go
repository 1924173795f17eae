package notify_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

func gone(a *service.Account) { a.Email = "gone@example.org" }

// refuses checks whose addresses are on record as refused, and whether the channel counts as failing.
func (d *desk) refuses(failing bool, users ...string) {
	d.t.Helper()
	refusals, err := health.Refusals(d.t.Context(), d.Store.Reader, d.state(), d.Store.Now())
	d.Must(err)
	if got := slices.Sorted(maps.Keys(refusals)); !slices.Equal(got, users) || (len(d.troubles()) > 0) != failing {
		d.t.Errorf("the refused are %q, and the channel's troubles %+v", got, d.troubles())
	}
}

func TestARefusedAddressIsItsHoldersTroubleUntilItIsMended(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		d := newDesk(t, config)
		d.Start(gatetest.Policy, false)
		d.on(d.email()).staff("admin").account("qa", "qa", gone)
		d.lock("qa")
		d.mails(locked + ": admin fallback")
		d.refuses(false, "qa")
		d.account("qa", "qa")
		d.refuses(false)
	})
}

func TestMailFailsAsAChannelWhileNoLetterGetsThrough(t *testing.T) {
	d := mailDesk(t, gatetest.Policy)
	config := smtpOf(d.mail)
	config.Fallback = "gone@example.org"
	d.on(d.must(notify.Email(config))).lock("nobody")
	d.mails()
	d.refuses(false, health.Fallback)

	d.account("admin", "admin", gone)
	d.lock("nobody")
	d.mails()
	d.refuses(true, health.Fallback, "admin")

	d.account("second", "admin")
	d.account("admin", "admin")
	d.lock("nobody")
	d.mails(locked + ": admin second")
	d.refuses(false, health.Fallback)
}
