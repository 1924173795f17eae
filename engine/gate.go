package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

// ownWorker is who the log says claimed a call. No account can have this name.
const ownWorker = "embedded engine"

// Claim asks once for a call. Use holdpoint.Wrap or holdpoint.Guard, which also wait, run and report.
func (e *Engine) Claim(ctx context.Context, c protocol.Claim) (answer protocol.Answer, err error) {
	err = e.untilClosed(ctx, func(ctx context.Context) error {
		target := gate.Target{Session: c.Session, Call: c.Call, Name: c.Name, Input: c.Input}
		x, err := e.server.Watcher.Claim(ctx, ownWorker, target, time.Duration(c.Wait)*time.Second)
		if err != nil {
			return fmt.Errorf("%w: %w", protocol.ErrUnavailable, err)
		}
		answer = forWorker(api.Describe(x))
		return nil
	})
	return answer, err
}

// Report records what came of a grant. holdpoint.Wrap and holdpoint.Guard call it.
func (e *Engine) Report(_ context.Context, o protocol.Outcome) error {
	if err := e.checkOpen(); err != nil {
		return err
	}
	if err := e.server.Gate.Report(ownWorker, o.Session, o.Call, o.Failed, []byte(o.Result)); err != nil {
		return fmt.Errorf("%w: %w", protocol.ErrUnavailable, err)
	}
	return nil
}

// forWorker returns what a remote worker would read of x.
func forWorker(x api.Execution) protocol.Answer {
	answer := protocol.Answer{
		Status: x.Status, Call: x.Call, Cause: x.Cause, Busy: x.Busy, Name: x.Name, InputText: x.InputText, Key: x.Key,
	}
	for _, s := range x.Approvals {
		answer.Approvals = append(answer.Approvals, protocol.Approval{User: s.User, Name: s.Name, Role: s.Role, Time: s.Time})
	}
	return answer
}
