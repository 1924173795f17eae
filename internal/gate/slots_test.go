package gate_test

import (
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/gatetest"
	"github.com/holdpoint/holdpoint/internal/pace"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/wire"
)

func TestTheInterruptAfterADenialLeavesEvenIfItHasToWaitForASlot(t *testing.T) {
	f := start(t, gatetest.Policy)
	session := f.Session()
	f.Read(session)
	f.Must(f.Gate.Stop(service.Stop{By: gate.Host, Reason: "A drill."}))
	_, err := f.Gate.Enforce([]string{session}, nil)
	f.Must(err)

	spent := pace.NewLimiter(300)
	spent.Throttled(time.Hour)
	ask := f.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "search", "input": {}, ` + gatetest.Asks)
	step, err := f.Gate.Streamed(session, []wire.Event{ask}, spent)
	f.Must(err)
	for _, answers := range []int{1, 0} { // the denial, and then the interrupt
		step, err = f.Gate.Resume(session, step.Turn, spent)
		f.Must(err)
		if len(step.Sends) != 1 || len(step.Sends[0].Answers) != answers {
			t.Fatalf("a slot gave %+v, and not one request with %d answers", step.Sends, answers)
		}
	}
}
