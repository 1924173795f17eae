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
	// answered is an identical call whose result the runner already has, so it is not this one.
	answered string
}

// body is a tool's own work. It returns its result as text, for the evidence.
type body func(ctx context.Context, input []byte) (string, error)

// run does the work once if the gate grants the call, on the gate's copy of the input.
func (w *worker) run(ctx context.Context, do body) (err error) {
	if w.gate == nil {
		return notRun(errNoGate)
	}
	if h, ok := ctx.Value(heldKey{}).(held); ok && w.covered(h) {
		if h.spent.Swap(true) {
			return notRun(errors.New("its grant has been used, and a call is not run twice"))
		}
		_, err := h.under(ctx, do) // the wrapper around this one reports
		return err
	}
	x, err := w.await(ctx)
	if err != nil {
		return notRun(err)
	}

	var result string
	err = errors.New("the tool ended without returning")
	defer func() {
		if p := recover(); p != nil {
			slog.ErrorContext(ctx, "holdpoint: a tool panicked", "tool", w.Name, "call", x.Call, "stack", string(debug.Stack()))
			err = fmt.Errorf("the tool crashed, and may have done some of its work: %v", p)
		}
		if err != nil && ctx.Err() != nil && !errors.Is(err, ErrNotRun) {
			return // it was cut off, and may or may not have written; silence has the gate ask a person
		}
		if err != nil {
			result = err.Error()
		}
		w.report(ctx, protocol.Outcome{Session: w.Session, Call: x.Call, Failed: err != nil, Result: result[:min(len(result), protocol.MaxResult)]})
	}()
	switch {
	case x.Name != w.Name:
		return notRun(fmt.Errorf("the call is to %q, not to %q", x.Name, w.Name))
	case ctx.Err() != nil:
		return notRun(cancelled(ctx))
	}
	result, err = hold(w.gate, w.Session, x).under(ctx, do)
	return err
}

// covered reports whether h is the grant for this very call, as it is in a tool wrapped twice.
func (w *worker) covered(h held) bool {
	outer, isRemote := h.gate.(*Remote)
	inner, _ := w.gate.(*Remote)
	sameGate := h.gate == w.gate || isRemote && inner != nil && inner.URL == outer.URL
	sameCall := w.Call == h.CallID || w.Call == "" && bytes.Equal(rawjson.Rounded(w.Input), rawjson.Rounded(h.input))
	return sameGate && sameCall && w.Session == h.Session && w.Name == h.name
}

// await claims the call until it is granted, or returns why it will not be.
func (w *worker) await(ctx context.Context) (protocol.Answer, error) {
	left := patience(ctx)
	for failures := 0; ; {
		if ctx.Err() != nil {
			return protocol.Answer{}, cancelled(ctx)
		}
		x, err := w.gate.Claim(ctx, w.Claim)
		switch {
		case errors.Is(err, protocol.ErrUnavailable):
		case err != nil && ctx.Err() != nil:
			return x, cancelled(ctx)
		case err != nil:
			return x, err
		case w.Call != "" && x.Call != "" && x.Call != w.Call, x.Status == protocol.Granted && (x.Call == "" || x.Key == "" || x.InputText == ""):
			return x, errors.New("the gate's answer is malformed")
		case x.Status == protocol.Granted:
			w.Call = x.Call
			return x, nil
		case x.Status == protocol.Absent: // history can lag the stream
			err = errors.New(x.Cause)
		case w.Call == "" && x.Call != "" && x.Call == w.answered: // and it can lag a twin's result
			err = errors.New("an identical call before this one is still open")
		default:
			// From here on the call is named, so that a later twin is never taken for it.
			w.Call, failures = x.Call, 0
			if x.Status != protocol.NotYet && !x.Busy {
				return x, errors.New(x.Cause)
			}
			if left() <= 0 {
				return x, fmt.Errorf("the worker's time limit for a tool came before the call was allowed. %s", x.Cause)
			}
			w.Wait = int(left() / time.Second)
			clock.Sleep(ctx, min(protocol.FirstPause, left()))
			continue
		}
		if failures == retries || left() <= 0 {
			return x, err
		}
		clock.Sleep(ctx, min(protocol.FirstPause<<failures, left()))
		failures++
	}
}

// patience returns a function that says how long the next request may wait. Waiting ends a little
// before ctx's deadline, since past it the SDK's runner tells the agent only that the tool timed
// out, and since a tool that is granted needs time to run.
func patience(ctx context.Context) func() time.Duration {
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
	for i := 0; i < retries && errors.Is(err, protocol.ErrUnavailable) && clock.Sleep(ctx, protocol.FirstPause<<i); i++ {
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
