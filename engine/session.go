package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/source/watch"
)

// Answer is a decision on a paused call, as it was sent to the platform. It was on record first.
type Answer struct {
	CallID  string
	Tool    string // as a policy spells it: bash, mcp:server/tool or custom:name
	Allowed bool
	By      string // "rule", "human", or "system" for an expiry or an emergency stop
	Message string // what a denied agent is told

	// Err is set if the platform did not accept the answer, or did not say. The engine then reads
	// the session's history, and sends the answer again if that does not show it.
	Err error
}

// Poll reads one session, answers what can be answered, and returns those answers. A call that
// needs a person joins the queue, and is answered as soon as they decide.
func (e *Engine) Poll(ctx context.Context, session string) (answers []Answer, err error) {
	err = e.untilClosed(ctx, func(ctx context.Context) error {
		all, err := e.server.Watcher.Local().Poll(ctx, session)
		for _, sent := range all {
			answers = append(answers, e.answer(ctx, session, sent))
		}
		return err
	})
	return answers, err
}

// WatchOptions say when [Engine.Watch] gives up, and whom it tells.
type WatchOptions struct {
	// MaxReconnects is how many tries in a row may fail to bring the stream or the history back.
	// 0 means 10, which takes about a minute. A negative number means no limit.
	MaxReconnects int
	// IdleTimeout is how long the agent may rest. A call that is open, such as one that waits for a
	// person, does not count as rest. 0 means no limit.
	IdleTimeout time.Duration
	// OnAnswer is called for each answer, on the goroutine that called Watch. It delays no answer.
	OnAnswer func(Answer)
}

// The reasons for which [Engine.Watch] gives up.
var (
	ErrIdle       = watch.ErrIdle
	ErrReconnects = watch.ErrReconnects
)

// Watch follows one session and answers its calls, those that already wait included. It returns
// nil when the session ends. Otherwise it returns ctx's cause, [ErrIdle], [ErrReconnects],
// [ErrClosed], or the platform's refusal to show the session.
func (e *Engine) Watch(ctx context.Context, session string, o WatchOptions) error {
	return e.untilClosed(ctx, func(ctx context.Context) error {
		patience := watch.Patience{Reconnects: cmp.Or(o.MaxReconnects, 10), Idle: o.IdleTimeout}
		return e.server.Watcher.Local().Watch(ctx, session, patience, func(sent watch.Sent) {
			if o.OnAnswer != nil {
				o.OnAnswer(e.answer(ctx, session, sent))
			}
		})
	})
}

func (e *Engine) answer(ctx context.Context, session string, sent watch.Sent) Answer {
	a := Answer{CallID: sent.Call, Allowed: sent.Result == wire.Allow, Message: sent.Message}
	if sent.Error != "" {
		a.Err = errors.New(sent.Error)
	}
	// The answer has left, so the caller hears of it even if the store can add nothing.
	c, err := e.server.Store.Call(context.WithoutCancel(ctx), session, sent.Call)
	if err == nil && c.Decision != nil {
		a.Tool, a.By = c.Tool.String(), string(c.Decision.By)
	}
	return a
}
