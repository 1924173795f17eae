package gate_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

func TestUnmatchedRequestsAreDisposedExportedAndErasedAsASessionIs(t *testing.T) {
	t.Parallel()
	f := gatetest.New(t, storetest.SQLite(t)).Start("version: 1", false)
	f.Person("qa", "QA reviewer", "reviewer")
	f.Person("owner", "Process owner", "reviewer")
	tool := agentconfig.Tool{Kind: agentconfig.MCP, Server: "qms", Name: "update"}
	for range 3 {
		f.Must(f.Gate.Unmatched(gate.ToolRequest{Connector: "platform", Tool: tool, Arguments: []byte(`"` + marker + `"`)}, "No call."))
	}
	standIn := call.StandIn("qms", f.Store.Now())
	whole, err := f.Store.Indexed(t.Context(), standIn)
	if err != nil || len(whole.Exceptions) != 1 || whole.Exceptions[0].Count != 3 {
		t.Fatalf("got %+v, %v", whole, err)
	}
	f.Dispose(standIn, "qa", "A test of the connector.")
	packed := func(q packfile.Query) *pack.Result {
		var file bytes.Buffer
		f.Must(export.Write(t.Context(), f.Store, &file, export.Request{Query: q, By: "qa"}))
		report, err := pack.VerifyZip(t.Context(), bytes.NewReader(file.Bytes()), int64(file.Len()), pack.Options{})
		f.Must(err)
		return report
	}
	if got := packed(packfile.Query{Session: standIn}); got.Calls.Total != 0 {
		t.Errorf("the requests count as %d calls", got.Calls.Total)
	}
	f.Retain(30, "owner", "qa")
	f.Pass(31 * gatetest.Day)
	f.Erase("owner", "qa")
	if got := packed(packfile.Query{}); len(got.Erasures) != 1 || got.Erasures[0].Sessions != 1 {
		t.Errorf("got the erasures %+v", got.Erasures)
	}
}

func TestACustomCallsRecordIsHeldAgainstWhatItsWorkerClaims(t *testing.T) {
	for claimed, want := range map[string]string{"8": "", "9": "the tool claimed version 9"} {
		t.Run(claimed, func(t *testing.T) {
			f, system := withLookups(t)
			c := f.Custom(routine, gatetest.Allowed).Claim(gate.Granted)
			system.Version.Store(8)
			c.Report(false, `{"version": `+claimed+`}`)
			whole, err := f.Store.Indexed(t.Context(), c.Session)
			f.Must(err)
			var got string
			for _, x := range whole.Exceptions {
				got += x.Summary
			}
			if after := c.Now().After; after == nil || after.Version != "8" || !strings.Contains(got, want) || (got == "") != (want == "") {
				t.Errorf("the lookup found %+v, and the exceptions say %q", after, got)
			}
		})
	}
}
