package gate

import (
	"fmt"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// WrongWorkspace says that a key is of another workspace than the one that a store is about.
type WrongWorkspace string

func (w WrongWorkspace) Error() string { return string(w) }

// WorkspaceSettings are those that decide which workspace is reached.
const WorkspaceSettings = "--platform, --workspace, ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL"

// CheckWorkspace returns a WrongWorkspace if the log is tied to another workspace.
func CheckWorkspace(state *service.State, workspace string) error {
	if state.Workspace == "" || state.Workspace == workspace {
		return nil
	}
	return WrongWorkspace(fmt.Sprintf("this store is of the workspace %.100q, and the credentials are of %.100q; "+
		"check %s, or give the other workspace a store of its own with --data", state.Workspace, workspace, WorkspaceSettings))
}

// PinWorkspace ties the log to a workspace, unless it is tied to one already.
func (g *Gate) PinWorkspace(workspace string) error {
	return g.store.Update(func(tx *store.Tx) error {
		if tx.Service().Workspace == "" {
			tx.Append(store.Record{Kind: service.KindWorkspace, Data: service.Workspace{ID: workspace}})
		}
		return CheckWorkspace(tx.Service(), workspace)
	})
}
