package worker

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/examples/qms"
)

// AmendDeviation is the custom tool. Its token is the only way to write to the quality system,
// and the agent never sees it.
type AmendDeviation struct{ URL, Token string }

type input struct {
	Deviation       string            `json:"deviation_id"`
	ExpectedVersion int               `json:"expected_version"`
	Changes         map[string]string `json:"changes"`
}

// Name is the tool's name in the agent's definition.
func (AmendDeviation) Name() string { return "amend_deviation" }

// Description is for the agent.
func (AmendDeviation) Description() string {
	return "Sets fields of a deviation, at the version last read."
}

// InputSchema is for the agent.
func (AmendDeviation) InputSchema() anthropic.BetaToolInputSchemaParam {
	of := func(kind string) map[string]string { return map[string]string{"type": kind} }
	return anthropic.BetaToolInputSchemaParam{
		Properties: map[string]any{"deviation_id": of("string"), "expected_version": of("integer"), "changes": of("object")},
		Required:   []string{"deviation_id", "expected_version", "changes"},
	}
}

// Execute makes the change. Its result is the system's receipt, in which the policy finds the new
// version and the audit id.
func (t AmendDeviation) Execute(ctx context.Context, raw stdjson.RawMessage) ([]anthropic.BetaToolResultBlockParamContentUnion, error) {
	grant, ok := holdpoint.GrantFrom(ctx)
	if !ok {
		return nil, errors.New("this tool runs only under a grant")
	}
	// Strictly, so that "Deviation_ID" cannot name another record than the one that was judged.
	var in input
	if err := json.Unmarshal(raw, &in, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	change := qms.Change{
		ExpectedVersion: in.ExpectedVersion,
		Fields:          in.Changes,
		By:              "The agent of session " + grant.Session,
		Reference:       grant.CallID,
	}
	for _, a := range grant.Approvers {
		change.Approvers = append(change.Approvers, fmt.Sprintf("%s (%s), as %s", a.Name, a.User, a.Role))
	}
	receipt, err := t.patch(ctx, in.Deviation, grant.IdempotencyKey, change)
	if err != nil {
		return nil, err
	}
	return []anthropic.BetaToolResultBlockParamContentUnion{{OfText: &anthropic.BetaTextBlockParam{Text: receipt}}}, nil
}

func (t AmendDeviation) patch(ctx context.Context, id, key string, change qms.Change) (receipt string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	body, err := json.Marshal(change)
	if err != nil {
		return "", err
	}
	address := t.URL + "/api/deviations/" + url.PathEscape(id)
	request, err := http.NewRequestWithContext(ctx, http.MethodPatch, address, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+t.Token)
	request.Header.Set("Idempotency-Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the quality system answered %s: %s", response.Status, bytes.TrimSpace(answer))
	}
	return string(answer), err
}
