package gate_test

import (
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

func TestTheInterruptAfterADenialLeavesEvenIfItHasToWaitForASlot(t *testing.T) {
	f := start(t, gatetest.Policy)
	session := f.Session()
	f.Read(session)
	f.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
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
