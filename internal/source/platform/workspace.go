package platform

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
)

// workspaceHeader names, on each response, the workspace that the credential resolved to.
const workspaceHeader = "anthropic-workspace-id"

// Admit decides whether a client may work in a workspace. It returns why not.
type Admit func(ctx context.Context, workspace string) error

// confinement keeps a client to one workspace. To another's key every session looks deleted.
type confinement struct {
	admit    Admit // nil admits all
	admitted atomic.Pointer[string]
	deciding sync.Mutex
}

// Confine has every response checked by admit before its caller sees it. A response that admit
// refuses becomes admit's error. Call it before the first request.
func (c *Client) Confine(admit Admit) { c.confinement.admit = admit }

// unconfined marks the context of a request that admit itself makes.
type unconfined struct{}

// check returns why a response, which may be nil, is refused. It passes one that names no workspace,
// as an error from a proxy in between does not.
func (f *confinement) check(ctx context.Context, response *http.Response) error {
	if response == nil || f.admit == nil || ctx.Value(unconfined{}) != nil {
		return nil
	}
	workspace, admitted := response.Header.Get(workspaceHeader), f.admitted.Load()
	if workspace == "" || (admitted != nil && *admitted == workspace) {
		return nil
	}
	f.deciding.Lock()
	defer f.deciding.Unlock()
	if err := f.admit(context.WithValue(ctx, unconfined{}, true), workspace); err != nil {
		return err
	}
	f.admitted.Store(&workspace)
	return nil
}

// HasAny reports whether the client's workspace has at least one of the sessions.
func (c *Client) HasAny(ctx context.Context, sessions []string) (bool, error) {
	for _, id := range sessions {
		_, err := c.Session(ctx, id)
		if Failure(err).Status != http.StatusNotFound {
			return err == nil, err
		}
	}
	return false, nil
}
