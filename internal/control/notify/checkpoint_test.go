package notify_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestCheckpointsReachOnlyTheirChannelsAndCanBeHeld(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t))
	d.Start(gatetest.Policy, false)
	d.account("auditor", service.Auditor)
	d.account("admin", service.Admin)
	publish := func(channels ...string) (signed string) {
		d.Must(d.Store.Update(func(tx *store.Tx) error {
			signed = string(tx.Publish(service.Publication{By: service.Schedule, Channels: channels}).Body)
			return nil
		}))
		return signed
	}
	holds := func(text, want string) {
		t.Helper()
		if held, err := evidence.FindHeld("notice", []byte(text)); err != nil || len(held) != 1 || string(held[0].Signed) != want {
			t.Errorf("%s gives %q, %v", text, held, err)
		}
	}
	first := publish("email") // before the channel has ever looked
	d.on(d.email(), d.webhook(), d.must(notify.Slack(d.hook.url)), d.must(notify.Teams(d.hook.url)))
	d.after(time.Minute)
	letters := d.mail.take()
	if len(letters) != 1 || !strings.HasPrefix(letters[0].to, "auditor@") || len(d.hook.take()) != 0 {
		t.Fatalf("the letters are %+v", letters)
	}
	holds(letters[0].body, first)

	second := publish("webhook", "slack", "teams")
	d.after(time.Hour)
	posts := d.hook.take()
	if len(posts) != 3 || len(d.mail.take()) != 0 {
		t.Fatalf("there are %d posts", len(posts))
	}
	for _, p := range posts {
		holds(string(p.body), second)
	}
}
