package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/source/platform"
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

// checkChosen refuses a choice of another workspace than the store's, which needs no answer from the platform.
func (w *workspaceCheck) checkChosen(ctx context.Context) error {
	chosen := w.config.Platform.Workspace()
	state, err := w.config.Store.Service(ctx)
	if err != nil || chosen == "" {
		return err
	}
	return gate.CheckWorkspace(state, chosen)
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
	named := workspace != platform.Unnamed // or only its sessions can show that it is the store's
	if named && state.Workspace != "" {
		return gate.CheckWorkspace(state, workspace)
	}
	if w.config.PinWorkspace != workspace {
		if err := w.checkSessions(ctx, workspace); err != nil {
			return err
		}
	}
	if !named {
		return nil
	}
	return w.gate.PinWorkspace(workspace)
}

// checkSessions refuses a workspace that has none of the latest sessions of the store.
func (w *workspaceCheck) checkSessions(ctx context.Context, workspace string) error {
	ids, err := w.config.Store.LatestLiveSessions(ctx)
	if err != nil {
		return err
	}
	found, err := w.config.Platform.HasAny(ctx, ids)
	if err != nil || found || len(ids) == 0 {
		return err
	}
	return gate.WrongWorkspace(fmt.Sprintf("the credentials are of the workspace %.100q, which has none of this store's latest sessions; "+
		"check %s, or, if those sessions were all deleted, give --pin-workspace with that id once", workspace, gate.WorkspaceSettings))
}
