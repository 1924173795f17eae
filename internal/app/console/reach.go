package console

import (
	"context"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// identify finds the visitor's account, and from then on keeps every read to its reach. Nothing else sets v.account.
func (c *console) identify(v *visit, signedIn func(ctx context.Context, secret string) (*service.Account, error)) (err error) {
	v.account, err = signedIn(v.Context(), v.secret())
	if err == nil {
		v.Request = v.WithContext(c.Identity.ReadingAs(v.Context(), v.account))
	}
	return err
}

// reach is what the visitor may read.
func (v *visit) reach() service.Reach { return store.ReachOf(v.Context()) }

// aboutEverything keeps a page that cannot be narrowed to a workflow from those who are limited to some.
func aboutEverything(serve func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		if !v.reach().Everything {
			return problem{http.StatusForbidden, "Not allowed", "This is about every workflow, and your roles are limited to some."}
		}
		return serve(v)
	}
}
