package wire

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

func TestToolIdentityComesFromTheEventAlone(t *testing.T) {
	const input = `"input":{"mcp_server_name":"qms","name":"x"}`
	for raw, want := range map[string]agentconfig.Tool{
		`{"type":"agent.tool_use","name":"read","mcp_server_name":"qms",` + input + `}`: {Kind: agentconfig.Builtin, Name: "read"},
		`{"type":"agent.mcp_tool_use","name":"read","mcp_server_name":"lims",` + input + `}`: {
			Kind: agentconfig.MCP, Server: "lims", Name: "read",
		},
		`{"type":"agent.custom_tool_use","name":"read","NAME":"other",` + input + `}`: {Kind: agentconfig.Custom, Name: "read"},
	} {
		if got := ParseEvent([]byte(raw)).Call.Tool; got != want {
			t.Errorf("%s: got %+v", raw, got)
		}
	}
}

func TestCopiesAgreeUnlessTheySayDifferentThings(t *testing.T) {
	original := ParseEvent([]byte(`{"id":"a","type":"agent.tool_use","name":"x","processed_at":"2026-12-01T09:00:00.123456Z",` +
		`"input":{"n":9007199254740993,"s":"é"}}`))
	for raw, want := range map[string]bool{
		`{"input": {"s":"\u00e9", "n":9007199254740993}, "id":"a","type":"agent.tool_use","name":"x",` +
			`"processed_at":"2026-12-01T09:00:00.123Z","evaluation":null}`: true,
		`{"id":"a","type":"agent.tool_use","name":"x","processed_at":null,"session_thread_id":"t","input":{"n":9007199254740993,` +
			`"s":"é"}}`: true,
		`{"id":"a","type":"agent.tool_use","name":"x","processed_at":"2026-12-01T09:00:00.123456Z","input":{"n":9007199254740992,` +
			`"s":"é"}}`: false,
		`{"id":"a","type":"agent.tool_use","name":"x","processed_at":"2026-12-01T09:00:01.123456Z","input":{"n":9007199254740993,` +
			`"s":"é"}}`: false,
		`{"id":"a","type":"agent.tool_use","name":"y","name":"x","input":{"n":9007199254740993,"s":"é"}}`: false,
	} {
		if Agree(original, ParseEvent([]byte(raw))) != want {
			t.Errorf("%s: want %v", raw, want)
		}
	}
}

func TestEventWithoutAnIDIsKeyedByItsContent(t *testing.T) {
	a, same := ParseEvent([]byte(`{"id":"","type":"user.interrupt"}`)), ParseEvent([]byte(`{"type": "user.interrupt", "id": ""}`))
	other := ParseEvent([]byte(`{"id":"","type":"user.interrupt","processed_at":"2026-12-01T09:00:00Z"}`))
	if a.Identified() || !ValidID(a.ID) || a.ID != same.ID || a.ID == other.ID {
		t.Errorf("got %s, %s and %s", a.ID, same.ID, other.ID)
	}
}

func TestConfigHashIgnoresLayoutAndSeesVaults(t *testing.T) {
	a, b := ParseSnapshot([]byte(`{"agent":{"id":"a","tools":[]}}`)).Agent,
		ParseSnapshot([]byte(`{"agent": {"tools": [], "id": "a"}}`)).Agent
	if a.ConfigHash([]string{"v1", "v2"}) != b.ConfigHash([]string{"v2", "v1"}) || a.ConfigHash(nil) == a.ConfigHash([]string{"v1"}) {
		t.Error("the hash follows the layout, or misses the vaults")
	}
}
