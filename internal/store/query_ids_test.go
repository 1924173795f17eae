package store_test

import (
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestAPrefixFindsOnlyTheIDsOfItsKindThatBeginWithIt(t *testing.T) {
	const workflow = "workflows: [{name: deviations, agents: [agent_clerk]}]\n"
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f, ctx := gatetest.New(t, config).Start(gatetest.Policy+workflow, false), t.Context()
		denied := f.Attempt(f.Session(), "purge", `{}`, gatetest.Denied).Result(true) // the result's id is no call's
		waiting := f.Ask("update", `{}`)
		is := func(want ...string) func([]store.WholeID, error) {
			return func(found []store.WholeID, err error) {
				t.Helper()
				if err != nil || !slices.EqualFunc(found, want, func(w store.WholeID, id string) bool { return w.ID == id }) {
					t.Errorf("found %v, want %v: %v", found, want, err)
				}
			}
		}
		is(denied.ID, waiting.ID)(f.Store.CallIDs(ctx, "", "sevt_", 10))
		is(denied.ID)(f.Store.CallIDs(ctx, "", "sevt_", 1))
		is(waiting.ID)(f.Store.CallIDs(ctx, "", waiting.ID, 10))
		is(waiting.ID)(f.Store.CallIDs(ctx, waiting.Session, "s", 10))
		is(denied.Session, waiting.Session)(f.Store.SessionIDs(ctx, "sesn_", 10))
		is(denied.Now().Raised...)(f.Store.ExceptionIDs(ctx, "exc_", 10))
		is()(f.Store.CallIDs(f.Store.Within(ctx, service.Reach{Workflows: []string{"other"}}), "", "sevt_", 10))
		is(denied.ID, waiting.ID)(f.Store.CallIDs(f.Store.Within(ctx, service.Reach{Workflows: []string{"deviations"}}), "", "sevt_", 10))
		for _, prefix := range []string{"SEVT_", "sevt%", "s_vt", "sevt_\x00", "sevt_\xff"} {
			is()(f.Store.CallIDs(ctx, "", prefix, 10))
		}
	})
}
