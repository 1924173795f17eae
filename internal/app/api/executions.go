package api

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
)

// maxExecutionBody has room for the largest input or result, with every character escaped.
const maxExecutionBody = 8 << 20

// Execution is the answer to a claim.
type Execution struct {
	Status string `json:"status" enum:"granted,not_yet,refused,absent,taken"`
	Call   string `json:"call_id,omitzero" doc:"The call that the claim was taken to mean. Name it in every further request."`
	Cause  string `json:"cause,omitzero" doc:"Why the call may not run now, in words that the agent may be told."`
	Busy   bool   `json:"busy,omitzero" doc:"Another worker has just been granted the call. Ask again before you send an error result, which would take the place of that worker's."` //nolint:lll // a tag cannot be split

	Name      string               `json:"name,omitzero"`
	Input     jsontext.Value       `json:"input,omitzero" doc:"What was judged, and what must run. It is absent if it can be read in two ways."` //nolint:lll // a tag cannot be split
	InputText string               `json:"input_text,omitzero" doc:"The same, byte for byte."`
	Key       string               `json:"idempotency_key,omitzero" doc:"For the destination to spot a repeat by."`
	DecidedBy call.Decider         `json:"decided_by,omitzero" enum:"rule,human"`
	Approvals []evidence.Signature `json:"approvals,omitzero" doc:"For the destination's own audit trail."`
}

// UnmaskedMembers gives the worker the input that was judged, whatever it holds.
func (Execution) UnmaskedMembers() []string { return []string{"input", "input_text"} }

var answers = map[gate.Answer]struct {
	code           int
	status, advice string
}{
	gate.Granted: {http.StatusCreated, protocol.Granted, "Run the call now, then report its outcome."},
	gate.NotYet:  {http.StatusAccepted, protocol.NotYet, "A person or the platform must still act."},
	gate.Refused: {http.StatusForbidden, protocol.Refused,
		"The call is denied, closed, stopped or not governed; or the token may not claim it."},
	gate.Absent: {http.StatusNotFound, protocol.Absent, "The platform's history has no such call."},
	gate.Taken:  {http.StatusConflict, protocol.Taken, "The call has been granted before."},
}

// Describe turns the gate's answer into the API's.
func Describe(x gate.Execution) Execution {
	out := Execution{
		Status: answers[x.Answer].status, Call: x.Call, Cause: x.Cause, Busy: x.Busy,
		Name: x.Tool, InputText: string(x.Input), Key: x.Key, DecidedBy: x.By, Approvals: x.Approvals,
	}
	if input := jsontext.Value(x.Input); input.IsValid() {
		out.Input = input
	}
	return out
}

type executionResponse struct {
	Status int
	Body   Execution
}

func (s *server) addExecutions() {
	op := s.operation(executors, "claim-call", http.MethodPost, "/executions", "Claim a custom call, to run it once")
	op.MaxBodyBytes = maxExecutionBody
	op.DefaultStatus = http.StatusCreated
	op.Errors = []int{http.StatusUnauthorized, http.StatusServiceUnavailable}
	huma.Register(s.api, op, s.claim)
	responses := s.api.OpenAPI().Paths[op.Path].Post.Responses
	content := responses["201"].Content
	for _, a := range answers {
		responses[strconv.Itoa(a.code)] = &huma.Response{Description: a.advice, Content: content}
	}

	op = s.operation(executors, "report-outcome", http.MethodPost, "/executions/outcomes", "Say what came of a granted call")
	op.MaxBodyBytes = maxExecutionBody
	op.Errors = append(op.Errors, http.StatusConflict)
	huma.Register(s.api, op, s.reportOutcome)
}

func (s *server) reportOutcome(ctx context.Context, in *struct{ Body protocol.Outcome }) (*nothing, error) {
	o := in.Body
	err := s.Gate.Report(callerOf(ctx).User, o.Session, o.Call, o.Failed, []byte(o.Result))
	return &nothing{}, s.problem("report-outcome", err)
}

func (s *server) claim(ctx context.Context, in *struct{ Body protocol.Claim }) (*executionResponse, error) {
	c := in.Body
	if c.Call == "" && c.Name == "" {
		return nil, huma.Error422UnprocessableEntity("Give call_id, or else name and input.")
	}
	if err := s.checkOwnSession(ctx, c.Session); err != nil {
		return nil, err
	}
	target := gate.Target{Session: c.Session, Call: c.Call, Name: c.Name, Input: c.Input}
	x, err := s.Claim(ctx, callerOf(ctx).User, target, time.Duration(c.Wait)*time.Second)
	if errors.Is(err, watch.ErrUnread) {
		return nil, huma.Error503ServiceUnavailable("The session's history cannot be read now, so nothing was granted. Ask again.")
	}
	if err != nil {
		return nil, s.problem("claim-call", err)
	}
	return &executionResponse{answers[x.Answer].code, Describe(x)}, nil
}

// checkOwnSession keeps an application to the sessions that it has started. An executor can claim in any.
func (s *server) checkOwnSession(ctx context.Context, id string) error {
	account := callerOf(ctx).Account
	if account.Has(service.Executor, s.Gate.Now()) {
		return nil
	}
	var own bool
	err := s.Gate.View(ctx, func(r store.Reader) error {
		session, err := r.Session(ctx, id)
		own = err == nil && session.Application == account.User
		return err
	})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return s.problem("claim-call", err)
	}
	if !own {
		return huma.Error403Forbidden("An application can claim calls only in the sessions that it has started through the proxy.")
	}
	return nil
}
