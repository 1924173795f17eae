// Package worker runs one custom tool, which changes a deviation in the example quality system
// when Holdpoint grants the call.
package worker

import (
	"context"
	"log/slog"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint"
)

// Worker answers a session's calls to its tool.
type Worker struct {
	Platform anthropic.Client
	Gate     holdpoint.Gate
	Tool     AmendDeviation
	Logger   *slog.Logger
}

// Serve runs the session's calls until the session or ctx ends.
func (w Worker) Serve(ctx context.Context, session string) error {
	runner := w.Platform.Beta.Sessions.Events.NewToolRunner(ctx, session, anthropic.SessionToolRunnerOptions{
		Tools:       holdpoint.Wrap(w.Gate, session, w.Tool),
		ToolTimeout: 25 * time.Hour, // it bounds the wait for a signature too
		MaxIdle:     new(time.Duration),
		Logger:      w.Logger,
	})
	defer runner.Close()
	for runner.Next() {
		w.Logger.DebugContext(ctx, "answered a call", "call", runner.Current().ToolUseID)
	}
	return runner.Err()
}
