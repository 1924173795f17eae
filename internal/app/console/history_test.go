package console_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
)

func TestCallThatWasCopiedLateIsDatedByThePlatform(t *testing.T) {
	s := newSite(t)
	attempt := s.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "search", "input": {}, ` + gatetest.Allowed)
	s.Pass(14 * gatetest.Day)
	session := s.Session()
	s.Read(session, attempt)
	s.as("reviewer").get("/calls/"+session+"/"+attempt.ID).shows("attempted 2027-01-12 09:30:01 UTC",
		"The agent attempted the call. 2027-01-12 09:30:01 UTC on the platform · recorded 2027-01-26 09:30:01 UTC")
}
