package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
)

// retrying calls its tool three times, and keeps the context.
type retrying struct {
	anthropic.BetaTool
	ctx context.Context
}

type content = anthropic.BetaToolResultBlockParamContentUnion

func (r *retrying) Execute(ctx context.Context, input json.RawMessage) (result []content, err error) {
	for range 3 {
		result, err = r.BetaTool.Execute(ctx, input)
	}
	r.ctx = ctx
	return result, err
}

func TestOneGrantRunsANestedToolOnce(t *testing.T) {
	w := open(t, rig.Options{})
	s, tool, c := w.Session(), &spy{name: "chart"}, to("custom:chart", "allow")
	s.Attempt(c)
	between := &retrying{BetaTool: holdpoint.Wrap(w.engine, s.ID, tool)[0]}
	_, retried := holdpoint.Wrap(w.engine, s.ID, between)[0].Execute(t.Context(), []byte(c.Input))
	_, afterwards := between.BetaTool.Execute(between.ctx, []byte(c.Input))
	equal(t, "runs", tool.runs(), 1)
	equal(t, "the later tries are refused", errors.Is(retried, holdpoint.ErrNotRun) && errors.Is(afterwards, holdpoint.ErrNotRun), true)
}

func TestWrappingAgainMovesAToolToAnotherSession(t *testing.T) {
	w := open(t, rig.Options{})
	s, tool, c := w.Session(), &spy{name: "chart"}, to("custom:chart", "allow")
	s.Attempt(c)
	_, err := holdpoint.Wrap(w.engine, s.ID, holdpoint.Wrap(w.engine, w.Session().ID, tool)...)[0].Execute(t.Context(), []byte(c.Input))
	must(t, err)
	equal(t, "runs", tool.runs(), 1)
}

func TestBodyThatIsCutOffLeavesItsOutcomeUnknown(t *testing.T) {
	w := open(t, rig.Options{})
	s := w.Session()
	id := s.Attempt(to("custom:chart", "allow"))[0]
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	claim := holdpoint.Claim{Session: s.ID, Name: "chart", CallID: id}
	_, err := holdpoint.Guard(ctx, w.engine, claim, func(ctx context.Context, _ map[string]any) (string, error) {
		cancel()
		return "", ctx.Err()
	})
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	equal(t, "unreported", w.Call(id).Unreported(), true)
}
