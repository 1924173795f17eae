package holdpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

const (
	longestWait  = 25 * time.Second // of one request; proxies cut longer ones
	reportWithin = 4 * time.Second  // the SDK's runner abandons a tool 5 s after its timeout
	retries      = 6
)

// worker runs one call by the gate's protocol.
type worker struct {
	gate Gate
	protocol.Claim
	// answered is the id of an identical call whose result the runner already has, so it is not this one.
	answered string
}

// toolBody is a tool's own work. It returns its result as text, for the evidence.
type toolBody func(ctx context.Context, input []byte) (string, error)

// run does the work once if the gate grants the call, on the gate's copy of the input.
func (w *worker) run(ctx context.Context, do toolBody) error {
	if w.gate == nil {
		return notRun(errNoGate)
	}
	if outer, ok := ctx.Value(grantKey{}).(activeGrant); ok && w.isGrantedBy(outer) {
		alreadyUsed := outer.used.Swap(true)
		if alreadyUsed {
			return notRun(errors.New("its grant has been used, and a call is not run twice"))
		}
		_, err := outer.run(ctx, do) // the wrapper around this one reports
		return err
	}
	granted, err := w.await(ctx)
	if err != nil {
		return notRun(err)
	}
	return w.runAndReport(ctx, granted, do)
}

// runAndReport does the work under a new grant, and reports the outcome however the work ends.
func (w *worker) runAndReport(ctx context.Context, granted protocol.Answer, do toolBody) (err error) {
	var result string
	err = errors.New("the tool ended without returning") // this stays if it calls runtime.Goexit
	defer func() {
		if p := recover(); p != nil {
			slog.ErrorContext(ctx, "holdpoint: a tool panicked", "tool", w.Name, "call", granted.Call, "stack", string(debug.Stack()))
			err = fmt.Errorf("the tool crashed, and may have done some of its work: %v", p)
		}
		cutOff := err != nil && ctx.Err() != nil && !errors.Is(err, ErrNotRun)
		if cutOff {
			return // It may or may not have written. With no report, the gate asks a person.
		}
		if err != nil {
			result = err.Error()
		}
		result = result[:min(len(result), protocol.MaxResult)]
		w.report(ctx, protocol.Outcome{Session: w.Session, Call: granted.Call, Failed: err != nil, Result: result})
	}()
	switch {
	case granted.Name != w.Name:
		return notRun(fmt.Errorf("the call is to %q, not to %q", granted.Name, w.Name))
	case ctx.Err() != nil:
		return notRun(cancelled(ctx))
	}
	result, err = newActiveGrant(w.gate, w.Session, granted).run(ctx, do)
	return err
}

// isGrantedBy reports whether active is the grant for this very call, as it is in a tool wrapped twice.
func (w *worker) isGrantedBy(active activeGrant) bool {
	outer, isRemote := active.gate.(*Remote)
	inner, _ := w.gate.(*Remote)
	sameServer := isRemote && inner != nil && inner.URL == outer.URL
	sameGate := active.gate == w.gate || sameServer
	sameCall := w.Call == active.CallID || (w.Call == "" && bytes.Equal(rawjson.Rounded(w.Input), rawjson.Rounded(active.input)))
	return sameGate && sameCall && w.Session == active.Session && w.Name == active.name
}

// await claims the call until it is granted, or returns why it will not be.
func (w *worker) await(ctx context.Context) (protocol.Answer, error) {
	left := waitLimit(ctx)
	failures := 0 // in a row
	for ctx.Err() == nil {
		answer, retry, err := w.claimOnce(ctx)
		switch {
		case retry && failures < retries && left() > 0:
			clock.Sleep(ctx, min(protocol.FirstPause<<failures, left()))
			failures++
		case err != nil, answer.Status == protocol.Granted:
			return answer, err
		case left() <= 0:
			return answer, fmt.Errorf("the worker's time limit for a tool came before the call was allowed. %s", answer.Cause)
		default:
			failures = 0
			w.Wait = int(left() / time.Second)
			clock.Sleep(ctx, min(protocol.FirstPause, left()))
		}
	}
	return protocol.Answer{}, cancelled(ctx)
}

// claimOnce asks the gate for the call. With no error, the call is granted or waits for someone else.
// With an error, retry says whether asking again may help.
func (w *worker) claimOnce(ctx context.Context) (answer protocol.Answer, retry bool, err error) {
	answer, err = w.gate.Claim(ctx, w.Claim)
	switch {
	case errors.Is(err, protocol.ErrUnavailable):
		return answer, true, err
	case err != nil && ctx.Err() != nil:
		return answer, false, cancelled(ctx)
	case err != nil:
		return answer, false, err
	case w.malformed(answer):
		return answer, false, errors.New("the gate's answer is malformed")
	case answer.Status == protocol.Granted:
		w.Call = answer.Call
		return answer, false, nil
	case answer.Status == protocol.Absent: // history may not show the call yet
		return answer, true, errors.New(answer.Cause)
	case w.Call == "" && answer.Call != "" && answer.Call == w.answered: // or the result of the call before
		return answer, true, errors.New("an identical call before this one is still open")
	}
	w.Call = answer.Call // later claims name the call, so that a later identical one is never taken for it
	if answer.Status != protocol.NotYet && !answer.Busy {
		return answer, false, errors.New(answer.Cause)
	}
	return answer, false, nil
}

// malformed reports whether an answer is about another call, or is a grant with a part missing.
func (w *worker) malformed(a protocol.Answer) bool {
	otherCall := w.Call != "" && a.Call != "" && a.Call != w.Call
	incomplete := a.Call == "" || a.Key == "" || a.InputText == ""
	return otherCall || (a.Status == protocol.Granted && incomplete)
}

// waitLimit returns a function that says how long the next request may wait. Waiting ends a little
// before ctx's deadline. A tool that is granted needs time to run, and past the deadline the SDK's
// runner tells the agent only that the tool timed out.
func waitLimit(ctx context.Context) func() time.Duration {
	deadline, ok := ctx.Deadline()
	if !ok {
		return func() time.Duration { return longestWait }
	}
	deadline = deadline.Add(-min(time.Until(deadline)/4, 30*time.Second))
	return func() time.Duration { return min(time.Until(deadline), longestWait) }
}

// report tells the gate what came of a grant. If it cannot, the gate raises an exception in time.
func (w *worker) report(ctx context.Context, o protocol.Outcome) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportWithin)
	defer cancel()
	err := w.gate.Report(ctx, o)
	for i := 0; i < retries && errors.Is(err, protocol.ErrUnavailable); i++ {
		clock.Sleep(ctx, protocol.FirstPause<<i)
		if ctx.Err() != nil {
			break
		}
		err = w.gate.Report(ctx, o)
	}
	if err != nil {
		slog.WarnContext(ctx, "holdpoint: a call's outcome could not be reported", "session", o.Session, "call", o.Call, "error", err)
	}
}

func notRun(cause error) error { return fmt.Errorf("%w: %w", ErrNotRun, cause) }

func cancelled(ctx context.Context) error {
	return fmt.Errorf("the wait for the gate was cancelled: %w", context.Cause(ctx))
}
