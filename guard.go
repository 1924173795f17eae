package holdpoint

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

// Claim names the custom call that a worker wants to run. It serves only to find the call.
type Claim struct {
	Session string
	Name    string // of the tool
	CallID  string // the id of the agent.custom_tool_use event
	Input   []byte // JSON; without a CallID, the oldest open call with this name and input is meant
}

// Guard runs fn once if g grants the call, and reports the outcome. While a person must sign, it
// waits for as long as ctx allows. If fn did not run, the error wraps [ErrNotRun].
//
// fn gets the input that was judged, decoded strictly: each member must match a field of In, in
// the same case. A map or a json.RawMessage takes any input. fn finds its grant with [GrantFrom].
// If it panics, the outcome is a failure and Guard returns an error.
func Guard[In, Out any](ctx context.Context, g Gate, c Claim, fn func(context.Context, In) (Out, error)) (out Out, err error) {
	findsCall := c.CallID != "" || len(c.Input) > 0
	if c.Session == "" || c.Name == "" || !findsCall {
		return out, notRun(errors.New("a claim takes a session, the tool's name, and the call's id or input"))
	}
	w := worker{gate: g, Claim: protocol.Claim{Session: c.Session, Call: c.CallID, Name: c.Name, Input: c.Input}}
	err = w.run(ctx, func(ctx context.Context, input []byte) (_ string, err error) {
		var in In
		if err := json.Unmarshal(input, &in, json.RejectUnknownMembers(true)); err != nil {
			return "", notRun(fmt.Errorf("its input does not fit: %w", err))
		}
		out, err = fn(ctx, in)
		return asText(out), err
	})
	return out, err
}

// asText returns a string or bytes as they are, and anything else as JSON.
func asText(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case []byte:
		return string(v)
	}
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return fmt.Sprintf("(a %T, which has no JSON form)", v)
	}
	return string(text)
}
