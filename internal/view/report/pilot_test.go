package report_test

import (
	"maps"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestAPilotOf200CallsReportsItsShares(t *testing.T) {
	r := rig.Start(t, rig.Options{Policy: rig.Policy})
	f := gatetest.On(t, r.Store, r.Gate)
	f.Person("reviewer", "QA reviewer", "reviewer")
	times := func(n int, c simulator.Call) simulator.Step { return simulator.Repeat(n, simulator.Attempt(c)) }
	agent := r.Sim.AddAgent(rig.Agent)
	var sessions []*simulator.Session
	for range 10 {
		sessions = append(sessions, agent.Start(simulator.SessionOptions{Script: []simulator.Step{
			times(8, simulator.Call{Tool: "read"}), times(7, simulator.Call{Tool: "mcp:qms/update"}),
			times(2, simulator.Call{Tool: "mcp:qms/close"}),
			times(2, simulator.Call{Tool: "mcp:lims/purge", Auto: "deny"}), times(1, simulator.Call{Tool: "write"}),
		}}))
	}
	var got *report.Report
	rig.Eventually(t, "the pilot has run its course", func() bool {
		queue, _, err := r.Store.Queue(t.Context(), store.Page{})
		f.Must(err)
		for _, c := range queue {
			decision := map[string]string{"update": evidence.Allow, "close": evidence.Deny}[c.Tool.Name]
			f.Must(gatetest.Sign(r.Gate, "reviewer", gatetest.Deciding(c, decision, "Checked against the record.")))
		}
		got, err = report.Of(t.Context(), r.Store)
		f.Must(err)
		return got.Completeness.Joined == 200 && !got.Provisional
	})

	maps.DeleteFunc(got.Calls.Shares, func(_ call.Class, share float64) bool { return share == 0 })
	want := map[call.Class]float64{
		call.AutoAllowed: .40, call.HumanAllowed: .35, call.HumanDenied: .10, call.ServerDenied: .10, call.MissingTool: .05,
	}
	if got.Calls.Total != 200 || !maps.Equal(got.Calls.Shares, want) {
		t.Errorf("the shares of %d calls are %v", got.Calls.Total, got.Calls.Shares)
	}
	if len(got.Reviewers) != 1 || got.Reviewers[0].Calls != 90 || got.Reviewers[0].Denied != 20 || got.Costs.QueuedCalls != 90 {
		t.Errorf("the reviewers are %+v, and %d calls were queued", got.Reviewers, got.Costs.QueuedCalls)
	}
	if got.Sessions != 10 || got.Read != 10 || got.Exceptions != 20 {
		t.Errorf("the coverage is %+v", got.Coverage)
	}
	shows(t, written(t, got, "html"), `"row">Allowed by platform</th><td>80<`, `"col">Approved by reviewer<`)
	shows(t, written(t, got, "text"), `auto_allowed +80 +40.0% of 200`, `human_allowed +70 +35.0% of 200`, `human_denied +20 +10.0% of 200`,
		`server_denied +20 +10.0% of 200`, `missing_tool +10 +5.0% of 200`, `Sum of the classes +200 +100.0% of 200`,
		`answered by people: 90`)

	var billed int64
	for _, s := range sessions {
		f.Must(s.Wait(t.Context()))
		client := r.Sim.Client()
		shown, err := client.Beta.Sessions.Get(t.Context(), s.ID, anthropic.BetaSessionGetParams{})
		f.Must(err)
		billed += shown.Usage.InputTokens
	}
	rig.Eventually(t, "the report has the tokens that the platform shows", func() bool {
		got, err := report.Of(t.Context(), r.Store)
		f.Must(err)
		return billed > 0 && got.Costs.InputTokens == billed
	})
}
