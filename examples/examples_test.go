package examples_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/examples/worker"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// TestMain makes this binary a worker, for the test that needs one to kill.
func TestMain(m *testing.M) {
	session := os.Getenv("WORKER_SESSION")
	if session == "" {
		os.Exit(m.Run())
	}
	w := worker.Worker{
		Platform: anthropic.NewClient(option.WithoutEnvironmentDefaults(),
			option.WithBaseURL(os.Getenv("ANTHROPIC_BASE_URL")), option.WithAPIKey(os.Getenv("ANTHROPIC_API_KEY"))),
		Gate: &holdpoint.Remote{URL: os.Getenv("HOLDPOINT_URL"), Token: os.Getenv("HOLDPOINT_TOKEN")},
		Tool: worker.AmendDeviation{URL: os.Getenv("QMS_URL"), Token: writeToken}, Logger: slog.Default(),
	}
	fmt.Fprintln(os.Stderr, "the worker ended:", w.Serve(context.Background(), session))
}

func closed(c *call.Call) bool { return len(c.Results) > 0 }

func TestApprovedChangeCanBeTracedBothWays(t *testing.T) {
	eachPermission(t, func(t *testing.T, p *plant) {
		p.work()
		shown := p.review()
		p.wantAttempts(0)
		p.must(p.sign(shown, evidence.Allow))
		c := p.until("the call has its result and its effect", func(c *call.Call) bool { return closed(c) && c.Effect != nil })

		p.wantAttempts(1)
		entry := p.system.Trail()[0]
		if !slices.Equal(entry.Approvers, []string{"QA reviewer (qa), as qa"}) || entry.Reference != p.id || entry.Key != c.Grant.Key {
			t.Errorf("the trail does not lead to the call and its approver: %+v", entry)
		}
		if c.Class != call.HumanAllowed || c.Effect.AuditID != entry.AuditID || c.Effect.Version != "4" {
			t.Errorf("the evidence does not lead to %s: %s, %+v", entry.AuditID, c.Class, c.Effect)
		}
		if got := p.system.Records()["DEV-1"].Fields["root_cause"]; got != "An open door." {
			t.Errorf("the record says %q", got)
		}
		if exceptions := p.Exceptions(""); len(exceptions) > 0 {
			t.Errorf("a sound change opened %+v", exceptions[0])
		}
	})
}

func TestRecordEditedDuringReviewCannotBeApproved(t *testing.T) {
	eachPermission(t, func(t *testing.T, p *plant) {
		p.work()
		shown := p.review()
		_, err := p.system.Apply("DEV-1", "by hand", qms.Change{
			ExpectedVersion: 3, Fields: map[string]string{"root_cause": "A fault."}, By: "Process owner",
		})
		p.must(err)
		if err := p.sign(shown, evidence.Allow); client.StatusOf(err) != http.StatusConflict || !strings.Contains(err.Error(), "version") {
			t.Fatalf("the approval got %v, want a refusal that names the version", err)
		}
		p.must(p.sign(p.review(), evidence.Deny))
		if c := p.until("the agent has its answer", closed); c.Class != call.HumanDenied || c.Grant != nil {
			t.Errorf("the call is %+v", c)
		}
		p.wantAttempts(0)
	})
}

func TestTwentyWorkersMakeOneWrite(t *testing.T) {
	eachPermission(t, func(t *testing.T, p *plant) {
		var stops []func()
		for range 20 {
			stops = append(stops, p.work())
		}
		shown := p.review()
		rig.Eventually(t, "Holdpoint and every worker follow the session", func() bool { return p.session.Streams() > len(stops) })
		p.must(p.sign(shown, evidence.Allow))
		if c := p.until("the call has its result", closed); c.Results[0].Failed {
			t.Error("a loser's error took the place of the winner's result")
		}
		for _, stop := range stops {
			stop()
		}
		p.wantAttempts(1)
	})
}

func TestWorkerKilledAfterItsGrantIsNotReplaced(t *testing.T) {
	eachPermission(t, func(t *testing.T, p *plant) {
		p.silent.Store(true)
		self, err := os.Executable()
		p.must(err)
		doomed := exec.CommandContext(t.Context(), self)
		doomed.Env = append(p.Sim.Env(), "WORKER_SESSION="+p.session.ID, "HOLDPOINT_URL="+p.url, "HOLDPOINT_TOKEN="+p.token,
			"QMS_URL="+p.qmsURL)
		doomed.Stderr = t.Output()
		p.must(doomed.Start())
		p.must(p.sign(p.review(), evidence.Allow))
		rig.Eventually(t, "the change is made", func() bool { return len(p.system.Trail()) > 0 })
		p.must(doomed.Process.Kill())
		_ = doomed.Wait() // it says only that the process was killed

		p.silent.Store(false)
		p.work()
		p.ahead.Add(int64(call.ReportWithin))
		x := p.AwaitException(call.CauseOutcomeUnknown)
		c := p.until("the next worker has told the agent", closed)
		if x.Calls[0] != p.id || !c.Results[0].Failed || c.Report != nil || p.system.Trail()[0].Key != c.Grant.Key {
			t.Errorf("the call is %+v, with the exception %+v", c, x)
		}
		p.wantAttempts(1)
	})
}
