package mcpwire_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
)

// expect requires what was read, or else the error, to be as wanted. The wanted error is some of its words.
func expect(t *testing.T, input, got string, err error, want string) {
	t.Helper()
	words, wantsError := strings.CutPrefix(want, "error: ")
	switch {
	case err == nil && got != want:
		t.Errorf("%s: got %s, want %s", input, got, want)
	case err != nil && (!wantsError || !strings.Contains(err.Error(), words)):
		t.Errorf("%s: got the error %q, want %s", input, err, want)
	}
}

var requests = map[string]string{
	`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "a"}}`: "[tools/call] false",
	`{"id": "", "method": "tools\u002fcall"}`:                                      "[tools/call] false",
	`{"method": "notifications/cancelled", "params": {"requestId": 1}}`:            "[notifications/cancelled] false",
	`{"id": 1, "result": {}}`:                                                      "[] false",
	` [{"id": 1, "method": "ping"}, {"id": 2, "method": "tools/list"}]`:            "[ping tools/list] true",

	`{"id": 1, "method": "ping", "method": "tools/call"}`:                          "error: repeats a key",
	`{"id": 1, "method": "ping", "\u006dethod": "tools/call"}`:                     "error: repeats a key",
	`{"id": 1, "method": "tools/call", "params": {"arguments": {"a": 1, "a": 2}}}`: "error: repeats a key",
	`{"id": 1, "method": "ping", "Method": "tools/call"}`:                          "error: a key that JSON-RPC does not have",
	`{"id": 1, "method": "Tools/Call"}`:                                            "error: must be spelt",
	`{"id": 1, "method": " tools/call\u0000"}`:                                     "error: must be spelt",
	`[{"id": 1, "method": "ping"}, {"id": 2, "method": "tools/call"}]`:             "error: a batch cannot",
	`{"method": "tools/call"}`:                                                     "error: needs an id",
	`{"id": null, "method": "tools/call"}`:                                         "error: needs an id",
	`{"method": "ping"} {"id": 1, "method": "tools/call"}`:                         "error: not a JSON-RPC message",
	`[[{"id": 1, "method": "tools/call"}]]`:                                        "error: not a JSON-RPC message",
	`{"id": 1, "method": ["tools/call"]}`:                                          "error: not a JSON-RPC message",
	"{\"method\": \"ping\xff\"}":                                                   "error: valid UTF-8",
	bom + `{"method": "ping"}`:                                                     "error: not a JSON-RPC message",
	`[]`:                                                                           "error: not a JSON-RPC message",
	``:                                                                             "error: not a JSON-RPC message",
}

func TestARequestIsReadOnlyIfItHasOneMeaning(t *testing.T) {
	for body, want := range requests {
		messages, batch, err := mcpwire.ReadRequest([]byte(body))
		var methods []string
		for _, m := range messages {
			methods = append(methods, m.Method)
		}
		expect(t, body, fmt.Sprint(methods, batch), err, want)
	}
}

// encoding/json stands for a system's lax parser: it ignores the case of keys, and takes the last of two.
func FuzzReadRequest(f *testing.F) {
	for body := range requests {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		messages, batch, err := mcpwire.ReadRequest([]byte(body))
		if err != nil {
			return
		}
		if !batch {
			body = "[" + body + "]"
		}
		var lax []struct{ Method string }
		if err := json.Unmarshal([]byte(body), &lax); err != nil || len(lax) != len(messages) {
			t.Fatalf("another parser finds %d messages and not %d: %v", len(lax), len(messages), err)
		}
		for i, m := range messages {
			isLoneCall := m.Method == mcpwire.CallTool && m.HasID() && !batch
			if lax[i].Method != m.Method || strings.EqualFold(strings.TrimSpace(m.Method), mcpwire.CallTool) != isLoneCall {
				t.Errorf("the method is %q, and %q for another parser", m.Method, lax[i].Method)
			}
		}
	})
}

var callParams = map[string]string{
	`{"name": "a", "arguments": {"n": 9007199254740993,  "x": 1.0}}`: `a {"n": 9007199254740993,  "x": 1.0} true`,
	`{"name": "a", "_meta": {"progressToken": 1}}`:                   "a  true",
	`{"name": "a", "arguments": null}`:                               "a  true",
	`{"name": "a", "task": {}}`:                                      "a  false",
	`{"name": "a", "inputResponses": {}}`:                            "a  false",
	`{"name": "a", "requestState": ""}`:                              "a  false",

	`{"name": "a", "Name": "b"}`:       "error: a key that a tools/call does not have",
	`{"name": "a", "argumentſ": {}}`:   "error: a key that a tools/call does not have",
	`{"name": "a", "name": "b"}`:       "error: need a tool's name",
	`{"name": "a", "arguments": []}`:   "error: arguments that are an object",
	`{"name": "a", "arguments": "{}"}`: "error: arguments that are an object",
	`{"name": 1}`:                      "error: need a tool's name",
	`{"arguments": {}}`:                "error: need a tool's name",
	``:                                 "error: need a tool's name",
}

func TestACallKeepsTheBytesOfItsArguments(t *testing.T) {
	for raw, want := range callParams {
		p, err := mcpwire.ReadCallParams([]byte(raw))
		expect(t, raw, fmt.Sprintf("%s %s %v", p.Name, []byte(p.Arguments), p.TakesOneRequest()), err, want)
	}
}

func FuzzReadCallParams(f *testing.F) {
	for raw := range callParams {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		p, err := mcpwire.ReadCallParams([]byte(raw))
		if err != nil {
			return
		}
		var lax struct {
			Name      string
			Arguments json.RawMessage
		}
		err = json.Unmarshal([]byte(raw), &lax)
		if err != nil || lax.Name != p.Name || strings.TrimPrefix(string(lax.Arguments), "null") != string(p.Arguments) {
			t.Errorf("the call is %s %s, and %s %s for another parser: %v", p.Name, p.Arguments, lax.Name, lax.Arguments, err)
		}
	})
}

func TestAResponseAnswersTheRequestWithItsID(t *testing.T) {
	request := mcpwire.Message{ID: []byte("1"), Method: mcpwire.CallTool}
	for reply, want := range map[string]string{
		`{"id": 1, "result": {}}`:                "true",
		`{"id": 1.0, "result": {}, "extra": 1}`:  "true",
		`[{"id": 1, "error": {"code": -32603}}]`: "true",
		`{"id": "1", "result": {}}`:              "false",
		`{"id": 2, "result": {}}`:                "false",
		`{"id": 1, "method": "ping"}`:            "false",
		`{"id": 1}`:                              "false",
	} {
		messages, _, err := mcpwire.ReadReply([]byte(reply))
		expect(t, reply, fmt.Sprint(messages[0].Answers(request)), err, want)
	}
}
