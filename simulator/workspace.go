package simulator

import "net/http"

// workspaceHeader chooses the workspace in a request, and names it in a response.
const workspaceHeader = "Anthropic-Workspace-Id"

// checkWorkspace refuses a request that does not resolve to the simulator's workspace.
func (sim *Simulator) checkWorkspace(r *http.Request) error {
	switch chosen := r.Header.Get(workspaceHeader); {
	case chosen == "" && sim.opts.KeySpansWorkspaces:
		return invalid("this key spans workspaces, so the request needs the header anthropic-workspace-id")
	case chosen != "" && chosen != sim.opts.WorkspaceID:
		return notFound("workspace", chosen)
	}
	return nil
}
