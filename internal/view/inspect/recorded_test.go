package inspect_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

func TestEachRecordedConfigurationIsListedOnce(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		first := f.Ask("search", "{}")
		updated := f.Session()
		f.Read(updated)
		f.Read(updated, f.Event(`"type": "session.updated", "agent": {"name": "Opened",
			"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms", "default_config": {"permission_policy": {"type": "auto"}}}]}`))
		f.Read(updated, f.Event(`"type": "session.status_running"`))
		f.Session(`"agent": {"name": "Odd", "tools": 7}`)

		ctx, r, p := t.Context(), f.Store.Reader, must(policies.Present(t.Context(), f.Store.Reader))
		all, total, err := inspect.Recorded(ctx, r, p, store.Page{})
		f.Must(err)
		var got []string
		for _, c := range all {
			got = append(got, fmt.Sprintf("%s %d %s", c.Agent.Name, c.Sessions, found(&c.Report)))
		}
		if want := []string{
			"Opened 1 runs_unasked:mcp:qms/update reserved_enabled:mcp:qms/release",
			"Deviation clerk 2 reserved_enabled:mcp:qms/release", "Odd 1 unknown_tool!",
		}; total != 3 || !slices.Equal(got, want) {
			t.Errorf("got %q of %d, want %q", got, total, want)
		}
		if page, _, err := inspect.Recorded(ctx, r, p, store.Page{Offset: 1, Limit: 1}); err != nil || len(page) != 1 ||
			page[0].Hash != first.Now().Config.Hash {
			t.Errorf("the second page is %v, %v", page, err)
		}

		thread := wire.ParseSnapshot([]byte(`{"id": "sthr_2", "parent_thread_id": "sthr_1", "agent": {"name": "Helper", "tools": ` +
			`[{"type": "custom", "name": "ship"}]}}`))
		f.Must(f.Gate.BeginRead(updated, false).RecordThreads(thread))
		if c := must(inspect.RecordedAs(ctx, r, p, thread.Agent.ConfigHash(nil))); c.Session != updated ||
			found(&c.Report) != "ungated_custom_tool:custom:ship" {
			t.Errorf("the thread's configuration is %+v", c)
		}
		for _, hash := range []string{all[0].Hash[1:], "%", "\x00"} {
			if _, err := inspect.RecordedAs(ctx, r, p, hash); !errors.Is(err, store.ErrNotFound) {
				t.Errorf("%q gives %v", hash, err)
			}
		}
	})
}

// BenchmarkRecorded reads a page of 50 from 10,000 sessions, no two of which have the same vaults.
func BenchmarkRecorded(b *testing.B) {
	f := gatetest.New(b, storetest.SQLite(b)).Start(gatetest.Policy, false)
	sessions := make([]wire.Snapshot, 10_000)
	for i := range sessions {
		sessions[i] = wire.ParseSnapshot(fmt.Appendf(nil, `{"id": "sesn_%d", "vault_ids": ["vlt_%[1]d"], "agent": {"name": "Clerk",
			"tools": [{"type": "agent_toolset_20260401"}, {"type": "mcp_toolset", "mcp_server_name": "qms"}]}}`, i))
	}
	f.Must(f.Gate.Sessions(sessions...))
	p := must(policies.Present(b.Context(), f.Store.Reader))
	for b.Loop() {
		_, _, err := inspect.Recorded(b.Context(), f.Store.Reader, p, store.Page{Limit: 50})
		f.Must(err)
	}
}
