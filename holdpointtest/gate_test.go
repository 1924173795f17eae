package holdpointtest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/holdpointtest"
)

type comment struct {
	Text string `json:"text"`
}

func sign(ctx context.Context, in comment) (string, error) {
	grant, _ := holdpoint.GrantFrom(ctx)
	return in.Text + " " + grant.Approvers[0].Name, nil
}

func TestAWrappedToolRunsUnderAGrantAndIsReported(t *testing.T) {
	type block = anthropic.BetaToolResultBlockParamContentUnion
	addComment, err := toolrunner.NewBetaToolFromJSONSchema("add_comment", "Adds a comment.",
		func(ctx context.Context, in comment) (block, error) {
			text, err := sign(ctx, in)
			return block{OfText: &anthropic.BetaTextBlockParam{Text: text}}, err
		})
	if err != nil {
		t.Fatal(err)
	}

	gate := holdpointtest.Allow(t, holdpoint.Approver{User: "qa", Name: "QA reviewer", Role: "reviewer"})
	tool := holdpoint.Wrap(gate, "sesn_test", addComment)[0]
	_, err = tool.Execute(t.Context(), []byte(`{"text": "Seal intact."}`))

	_, errOfTwin := tool.Execute(t.Context(), []byte(`{"text": "Seal intact."}`))
	want := []holdpointtest.Outcome{
		{CallID: "sevt_test1", Result: "Seal intact. QA reviewer"},
		{CallID: "sevt_test2", Result: "Seal intact. QA reviewer"},
	}
	if err != nil || errOfTwin != nil || !slices.Equal(gate.Outcomes(), want) {
		t.Errorf("got %v, with the errors %v and %v", gate.Outcomes(), err, errOfTwin)
	}
}

var claim = holdpoint.Claim{Session: "sesn_test", Name: "add_comment", CallID: "sevt_1", Input: []byte(`{"text": "Seal intact."}`)}

func TestACallIsGrantedOnce(t *testing.T) {
	gate := holdpointtest.Allow(t, holdpoint.Approver{Name: "QA reviewer"})
	_, first := holdpoint.Guard(t.Context(), gate, claim, sign)
	_, second := holdpoint.Guard(t.Context(), gate, claim, sign)
	if first != nil || !errors.Is(second, holdpoint.ErrNotRun) || len(gate.Outcomes()) != 1 {
		t.Errorf("got %v, with the errors %v and %v", gate.Outcomes(), first, second)
	}
}

func TestADeniedCallDoesNotRun(t *testing.T) {
	gate := holdpointtest.Deny(t, "The record is closed.")
	_, err := holdpoint.Guard(t.Context(), gate, claim, sign)
	if !errors.Is(err, holdpoint.ErrNotRun) || !strings.Contains(err.Error(), "The record is closed.") || len(gate.Outcomes()) > 0 {
		t.Errorf("got %v, with the error %v", gate.Outcomes(), err)
	}
}

func TestANilOrZeroGateGrantsNothing(t *testing.T) {
	for _, gate := range []*holdpointtest.Gate{nil, {}} {
		if _, err := holdpoint.Guard(t.Context(), gate, claim, sign); !errors.Is(err, holdpoint.ErrNotRun) {
			t.Errorf("got %v", err)
		}
	}
}
