package dossier_test

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

func TestTimelineTellsEachThingOnceHoweverItIsPaged(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		f.Person("reviewer", "QA reviewer")
		session := f.Session()
		const message = `{"id": "sevt_request", "type": "user.message", ` +
			`"content": [{"type": "text", "text": "Close it."}, {"type": "image"}]`
		f.Read(session, wire.ParseEvent([]byte(message+`}`)))
		f.Read(session, wire.ParseEvent([]byte(message+`, "processed_at": "2027-01-12T09:30:00Z"}`)), f.Event(`"type": "agent.thinking"`))
		c := f.Attempt(session, "close", `{}`, gatetest.Asks).Sign("reviewer", wire.Allow, "Checked.").Deliver().Result(true).Terminate()

		whole, err := dossier.TimelineBefore(t.Context(), f.Store.Reader, session, math.MaxInt64, 100)
		f.Must(err)
		var kinds []string
		for _, item := range whole {
			kinds = append(kinds, string(item.Kind))
		}
		if got := strings.Join(kinds, " "); got != "message call verdict signature decision confirmation result status" {
			t.Fatalf("the kinds are %s", got)
		}
		if whole[0].Text != "Close it.\n(image)" || whole[3].Who != "QA reviewer" || whole[6].Call != c.ID {
			t.Errorf("the items are %+v", whole)
		}

		var paged []timeline.Item
		for from, more := int64(0), true; more; {
			var items []timeline.Item
			items, from, err = dossier.Timeline(t.Context(), f.Store.Reader, session, from, 3)
			f.Must(err)
			paged, more = append(paged, items...), len(items) == 3
		}
		if diff := cmp.Diff(whole, paged); diff != "" {
			t.Error(diff)
		}
	})
}
