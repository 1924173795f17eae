package platform

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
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

func (f *confinement) middleware(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err != nil || f.admit == nil || request.Context().Value(unconfined{}) != nil {
		return response, err
	}
	if err := f.check(request.Context(), response.Header.Get(workspaceHeader)); err != nil {
		response.Body.Close()
		return nil, err
	}
	return response, nil
}

// check passes a response that names no workspace, as one from a proxy in between does not.
func (f *confinement) check(ctx context.Context, workspace string) error {
	if admitted := f.admitted.Load(); workspace == "" || admitted != nil && *admitted == workspace {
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
