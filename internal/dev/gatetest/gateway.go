package gatetest

import (
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Connector is the name under which Request and Answer act.
const Connector = "platform"

// Request has the gateway claim the call, which must get the given answer.
func (c Call) Request(want gate.Answer) Call {
	c.f.t.Helper()
	return c.claim(Connector, gate.Target{Session: c.Session, Call: c.ID, Gateway: true}, want)
}

// Answer records what the gateway says came of its grant.
func (c Call) Answer(report call.Report, result string) Call {
	c.f.t.Helper()
	c.f.Must(c.f.Gate.Reported(Connector, store.CallKey{Session: c.Session, ID: c.ID}, report, []byte(result)))
	return c
}
