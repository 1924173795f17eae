package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/holdpoint/holdpoint/internal/control/gate"
)

// workspaceCheck keeps a node to its store's workspace.
type workspaceCheck struct {
	gate    *gate.Gate
	config  Config
	refused atomic.Pointer[refusedWorkspace] // the latest
}

type refusedWorkspace struct {
	id  string
	why error
}

// refusal returns why the platform's answers are being refused, or nil if none has been.
func (w *workspaceCheck) refusal() error {
	if refused := w.refused.Load(); refused != nil {
		return refused.why
	}
	return nil
}

// admit is a platform.Admit. The first workspace that fits the store is the store's for good.
func (w *workspaceCheck) admit(ctx context.Context, workspace string) error {
	if refused := w.refused.Load(); refused != nil && refused.id == workspace {
		return refused.why
	}
	err := w.pin(ctx, workspace)
	if _, wrong := errors.AsType[gate.WrongWorkspace](err); wrong {
		w.refused.Store(&refusedWorkspace{workspace, err})
	}
	return err
}

func (w *workspaceCheck) pin(ctx context.Context, workspace string) error {
	state, err := w.config.Store.Service(ctx)
	if err != nil {
		return err
	}
	if state.Workspace != "" {
		return gate.CheckWorkspace(state, workspace)
	}
	if w.config.PinWorkspace != workspace {
		if err := w.checkSessions(ctx, workspace); err != nil {
			return err
		}
	}
	return w.gate.PinWorkspace(workspace)
}

// checkSessions refuses a workspace that has none of the latest sessions of a store that is not tied to one.
func (w *workspaceCheck) checkSessions(ctx context.Context, workspace string) error {
	ids, err := w.config.Store.LatestLiveSessions(ctx)
	if err != nil {
		return err
	}
	found, err := w.config.Platform.HasAny(ctx, ids)
	if err != nil || found || len(ids) == 0 {
		return err
	}
	return gate.WrongWorkspace(fmt.Sprintf("the API key is of the workspace %.100q, which has none of this store's latest sessions; "+
		"check ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL, or, if those sessions were all deleted, "+
		"give --pin-workspace with that id once", workspace))
}
