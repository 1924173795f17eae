package mcpwire_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
)

// results has, for each, whether it failed, whether it needs input, and its output.
var results = map[string]string{
	`{"content": []}`: "false false ",
	`{"content": [{"text": "a"}, {"type": "image", "data": "AA=="}, {"text": "b"}]}`: "false false a\nb",
	`{"content": [{"text": "a"}], "structuredContent": {"n": 9007199254740993}}`:     `false false {"n": 9007199254740993}`,
	`{"content": [{"text": "a"}], "structuredContent": null}`:                        "false false a",
	`{"content": [{"text": "why"}], "structuredContent": {}, "isError": true}`:       "true false why",
	`{"resultType": "complete", "structuredContent": [1]}`:                           "false false [1]",
	`{"resultType": "input_required", "content": [{"text": "a"}]}`:                   "false true ",

	`{"resultType": "task", "taskId": "1"}`: "error: not a tool's result",
	`{"content": [], "isError": "yes"}`:     "error: not a tool's result",
	`{"content": "a"}`:                      "error: not a tool's result",
	`{}`:                                    "error: not a tool's result",
	`null`:                                  "error: not a tool's result",
	``:                                      "error: not a tool's result",
}

func TestAResultGivesItsStructuredContentOrElseItsText(t *testing.T) {
	for raw, want := range results {
		r, err := mcpwire.ReadResult([]byte(raw))
		expect(t, raw, fmt.Sprintf("%v %v %s", r.Failed, r.NeedsInput, r.Output), err, want)
	}
}

func FuzzAResultFailsOnlyIfItSaysSo(f *testing.F) {
	for raw := range results {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		r, err := mcpwire.ReadResult([]byte(raw))
		if errors.Is(err, mcpwire.ErrNoResult) || r.NeedsInput {
			return
		}
		var members map[string]json.RawMessage
		err = errors.Join(err, json.Unmarshal([]byte(raw), &members))
		if err != nil || r.Failed != (string(members["isError"]) == "true") {
			t.Errorf("got %+v, %v", r, err)
		}
	})
}
