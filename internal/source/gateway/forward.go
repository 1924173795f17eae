package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// forwarding is a call on its way to the system and back.
type forwarding struct {
	*exchange
	permit
	line     *line
	answered bool // the client has, or is about to get, the system's own answer
}

// failure is a call that its system has turned down.
type failure struct{ error }

var (
	errNoAnswer   = errors.New("the system's response ended with no answer to the call")
	errUnreadable = errors.New("the system's answer is not JSON-RPC")
	errNeedsInput = errors.New("the system asked for more input, and a call that needs a grant has to be one request")
	errTooLong    = fmt.Errorf("the call took over %.0f minutes", policy.MaxTimeout.Minutes())
)

// claimed reports whether the grant is a call's, and so needs a report.
func (p permit) claimed() bool { return p.key != store.CallKey{} }

// forward sends a granted call to its system, once. What came of it is on record before the client is told.
func (x *exchange) forward(p permit, body []byte) {
	ctx := x.ctx
	if p.claimed() && !mcpwire.IsStateless(x.in.Header) { // there, a client that leaves has not cancelled
		ctx = x.closing
	}
	ctx, cancel := context.WithTimeoutCause(ctx, policy.MaxTimeout, errTooLong)
	defer cancel()
	f := &forwarding{exchange: x, permit: p, line: openLine(ctx, x.system.Timeout)}
	defer f.line.close()

	err := f.exchangeWithSystem(body)
	if f.answered {
		return
	}
	cause := x.explain(f.line, err)
	x.Logger.Warn("a call through the gateway has no result", "system", x.system.Name, "error", cause)
	outcome, told := dossier.OutcomeUnknown, "The outcome of this call is unknown: %v. It may have run. Check before you try it again."
	switch {
	case errors.As(err, new(notSent)):
		outcome, told = dossier.NotSent, notRun+"It could not be sent to its system: %v."
	case errors.As(err, new(failure)):
		outcome, told = dossier.Failed, "The call failed: %v."
	}
	f.recordFailure(outcome, cause.Error())
	x.answerError(fmt.Sprintf(told, cause))
}

func (f *forwarding) recordFailure(outcome dossier.Outcome, why string) {
	switch {
	case !f.claimed():
		f.logFailure(f.Gate.PassFailed(f.connector, service.PassFailed{Key: f.Key, Outcome: string(outcome)}))
	case outcome == dossier.OutcomeUnknown:
		f.logFailure(f.Gate.Unreported(f.connector, f.key, why))
	default:
		f.report(call.Report{Failed: true, NotSent: outcome == dossier.NotSent}, []byte(why))
	}
}

func (f *forwarding) report(r call.Report, result []byte) {
	if f.claimed() {
		f.logFailure(f.Gate.Reported(f.connector, f.key, r, result))
	}
}

// exchangeWithSystem returns an error unless the call has been answered.
func (f *forwarding) exchangeWithSystem(body []byte) error {
	granted := http.Header{grant.Header: {f.Signed}, "Idempotency-Key": {f.Key}}
	err := f.receive(f.send(f.line, http.MethodPost, body, granted)) //nolint:bodyclose // receive does
	hasSessions := !mcpwire.IsStateless(f.in.Header)
	canResume := hasSessions && f.lastEvent.ID != ""
	inSession := hasSessions && f.in.Header.Get(mcpwire.SessionHeader) != ""
	closedEarly := f.streaming && errors.Is(err, errNoAnswer)
	if closedEarly && (canResume || inSession) && !f.claimed() {
		f.answered = true // the protocol allows that, and coming back for the rest is up to the client
	}
	for canResume && !f.answered && errors.Is(err, errNoAnswer) {
		err = f.resume()
	}
	return err
}

// resume asks for the rest of a stream that the system has closed early. That does not make the call again.
func (f *forwarding) resume() error {
	milliseconds, _ := strconv.Atoi(f.lastEvent.Retry)
	if !clock.Sleep(f.line.ctx, max(time.Duration(milliseconds)*time.Millisecond, 100*time.Millisecond)) {
		return f.line.ctx.Err()
	}
	response, err := f.send(f.line, http.MethodGet, nil, http.Header{"Last-Event-Id": {f.lastEvent.ID}, "Accept": {"text/event-stream"}})
	if err != nil {
		return fmt.Errorf("its stream could not be resumed: %s", err.Error()) // and not notSent, since the call has left
	}
	defer response.Body.Close()
	if !isStream(response) {
		return fmt.Errorf("its stream could not be resumed: %w", system.StatusError(response.StatusCode))
	}
	return f.copyAnswer(response)
}

func (f *forwarding) receive(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := f.checkStatus(response); errors.Is(err, system.ErrCredential) {
		return failure{err}
	} else if err != nil {
		return err
	}
	switch response.StatusCode / 100 {
	case 2:
		return f.copyAnswer(response)
	case 4:
		return f.copyRejection(response)
	}
	return system.StatusError(response.StatusCode)
}

// copyRejection passes on a 4xx that is about the protocol, since a client acts on those: it begins a new session, say.
func (f *forwarding) copyRejection(response *http.Response) error {
	body, err := readAnswer(listening{response.Body, f.line})
	if err != nil {
		return err
	}
	body = f.token.Mask(body)
	cause := fmt.Errorf("%w. %.200s", system.StatusError(response.StatusCode), body)
	messages, _, err := mcpwire.ReadReply(body)
	inProtocol := err == nil && len(messages) == 1 && messages[0].Error != nil
	sessionEnded := response.StatusCode == http.StatusNotFound && f.in.Header.Get(mcpwire.SessionHeader) != ""
	if !inProtocol && !sessionEnded {
		return failure{cause}
	}
	f.answered = true
	f.report(call.Report{Failed: true}, []byte(cause.Error()))
	f.begin(response)
	f.write(body)
	return nil
}

func (f *forwarding) copyAnswer(response *http.Response) error {
	err := f.copy(f.line, response, func(reply []byte) ([]byte, error) {
		if err := f.hear(reply); err != nil {
			return nil, err
		}
		if !f.answered && !f.streaming {
			return nil, errNoAnswer
		}
		return reply, nil
	})
	if err == nil && !f.answered {
		return errNoAnswer
	}
	return err
}

// hear looks in what the system has sent for its answer to the call, and reports that.
func (f *forwarding) hear(reply []byte) error {
	if f.answered {
		return nil
	}
	messages, _, err := mcpwire.ReadReply(reply)
	if err != nil {
		return errUnreadable
	}
	for _, m := range messages {
		if m.Answers(f.message) {
			return f.hearAnswer(m)
		}
	}
	return nil
}

func (f *forwarding) hearAnswer(m mcpwire.Message) (err error) {
	var result mcpwire.Result
	switch {
	case m.Error != nil:
		result = mcpwire.Result{Failed: true, Output: []byte(m.Error.Message)}
	case f.claimed():
		result, err = mcpwire.ReadResult(m.Result)
	case m.Result.Kind() != '{':
		err = mcpwire.ErrNoResult
	}
	if result.NeedsInput {
		err = failure{errNeedsInput}
	}
	if err != nil {
		return err
	}
	f.answered = true
	f.line.allow(0)
	f.report(call.Report{Failed: result.Failed}, result.Output)
	f.line.allow(time.Second) // for the end of the stream, which lets its connection be used again
	return nil
}
