package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/store"
)

// gatewaySite has a call for each thing that can come of a request at the gateway, and returns their pages.
func gatewaySite(t *testing.T) (*site, map[string]string) {
	s, system := lookupSite(t)
	s.Start(strings.Replace(system.Policy(), "lookup:", `mcp: "http://localhost/mcp", lookup:`, 1), false)
	granted := func(changes string) gatetest.Call {
		return s.Ask("update", `{"id": "DEV-1042", "changes": `+changes+`}`).LookUp().
			Sign("reviewer", wire.Allow, "Matches the chiller log.").LookUp().Deliver().Request(gate.Granted)
	}
	const kept, receipt = `{"severity": "minor"}`, `{"version": 8, "audit_id": "AUD-311"}` // the system's values never change
	underWay, unsent, lost, done, wrong := granted(kept), granted(kept), granted(kept), granted(kept), granted(`{"severity": "major"}`)
	unsent.Answer(call.Report{Failed: true, NotSent: true}, "connection refused").Result(true)
	s.Must(s.Gate.Unreported(gatetest.Connector, store.CallKey{Session: lost.Session, ID: lost.ID}, "the system was silent for 50 s"))
	system.Version.Store(8)
	done.Answer(call.Report{}, receipt).Output(receipt)
	wrong.Answer(call.Report{}, `{"version": 9}`).Output(`{"version": 9}`)
	outsiders := s.Ask("update", change).Confirm(wire.Allow).Request(gate.Refused).Result(true)

	tool := agentconfig.Tool{Kind: agentconfig.MCP, Server: "qms", Name: "update"}
	stray := gate.ToolRequest{Connector: gatetest.Connector, Tool: tool, Arguments: []byte(`{"id": "<b>DEV-7"}`)}
	s.Must(s.Gate.Unmatched(stray, "No open call."))
	return s, map[string]string{
		"under-way": path(underWay), "not-sent": path(unsent), "lost": path(lost), "forwarded": path(done), "mismatch": path(wrong),
		"outsiders": path(outsiders), "stand-in": "/sessions/" + call.StandIn("qms", s.Store.Now()), "gateway-exceptions": "/exceptions",
	}
}

func TestACallsPageSaysWhatTheGatewayDidWithIt(t *testing.T) {
	s, pages := gatewaySite(t)
	c := s.as("reviewer")
	for name, want := range map[string][]string{
		"under-way": {"waiting for its system's answer"},
		"not-sent":  {"Not sent", "connection refused"},
		"lost":      {"Outcome unknown", "never sent again", "silent for 50 s"},
		"forwarded": {"GrantedExecuted", "8 fetched", "AUD-311"},
		"mismatch":  {"the tool claimed version 9", "not the approved ones: severity"},
		"outsiders": {"sent its system nothing", "someone outside Holdpoint allowed it"},
		"stand-in":  {"Unmatched requests at the gateway to qms", `{"id": "<b>DEV-7"}`},
	} {
		c.get(pages[name]).is(http.StatusOK).shows(want...).omits(" worker")
	}
}
