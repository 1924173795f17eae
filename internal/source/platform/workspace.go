package platform

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
)

// workspaceHeader names, on each response, the workspace that the credential resolved to.
const workspaceHeader = "anthropic-workspace-id"

// Unnamed stands for the workspace of a server that names none, when none was chosen either.
const Unnamed = "unnamed"

// otherWorkspace is the error for a response from another workspace than the chosen one.
type otherWorkspace struct{ chosen, found string }

func (w otherWorkspace) Error() string {
	return fmt.Sprintf("the credentials are of the workspace %.100q, and the chosen one is %q", w.found, w.chosen)
}

// Admit decides whether a client may work in a workspace. It returns why not.
type Admit func(ctx context.Context, workspace string) error

// confinement keeps a client to one workspace. To another's key every session looks deleted.
type confinement struct {
	chosen   string // empty if the credentials decide
	admit    Admit  // nil admits all
	admitted atomic.Pointer[string]
	deciding sync.Mutex
}

// Confine has every response checked by admit before its caller sees it. A response that admit
// refuses becomes admit's error. Call it before the first request.
func (c *Client) Confine(admit Admit) { c.confinement.admit = admit }

// unconfined marks the context of a request that admit itself makes.
type unconfined struct{}

// workspaceOf returns the workspace that a response is from. It is empty for an error that names none,
// as that of a proxy in between does not.
func (f *confinement) workspaceOf(response *http.Response) string {
	named := response.Header.Get(workspaceHeader)
	if response.StatusCode/100 != 2 {
		return named
	}
	return cmp.Or(named, f.chosen, Unnamed)
}

// check returns why a response, which may be nil, is refused.
func (f *confinement) check(ctx context.Context, response *http.Response) error {
	if response == nil {
		return nil
	}
	workspace, admitted := f.workspaceOf(response), f.admitted.Load()
	switch {
	case workspace == "", admitted != nil && *admitted == workspace:
		return nil
	case f.chosen != "" && workspace != f.chosen:
		return otherWorkspace{chosen: f.chosen, found: workspace}
	case f.admit == nil, ctx.Value(unconfined{}) != nil:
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
