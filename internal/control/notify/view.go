package notify

import (
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// view is the store at one moment. Its methods return no errors: look returns the first, and
// what was concluded meanwhile is thrown away.
type view struct {
	store.Reader
	ctx      context.Context
	now      time.Time
	state    *service.State
	personal bool // the channel addresses people
	err      error

	calls      map[store.CallKey]*call.Call
	sessions   map[string]*call.Session
	exceptions map[string]*call.Exception
}

func (c *courier) look(ctx context.Context, read func(*view)) error {
	return c.store.View(ctx, func(r store.Reader) error {
		state, err := r.Service(ctx)
		if err != nil {
			return err
		}
		v := &view{
			Reader: r, ctx: ctx, now: c.store.Now(), state: state, personal: c.fallback != "",
			calls: map[store.CallKey]*call.Call{}, sessions: map[string]*call.Session{}, exceptions: map[string]*call.Exception{},
		}
		read(v)
		return v.err
	})
}

func (v *view) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// remember reads an item once. It returns nil if there is none.
func remember[K comparable, T any](v *view, held map[K]*T, key K, read func() (*T, error)) *T {
	item, ok := held[key]
	if !ok {
		var err error
		if item, err = read(); !errors.Is(err, store.ErrNotFound) {
			v.fail(err)
		}
		held[key] = item
	}
	return item
}

func (v *view) call(session, id string) *call.Call {
	return remember(v, v.calls, store.CallKey{Session: session, ID: id}, func() (*call.Call, error) { return v.Call(v.ctx, session, id) })
}

func (v *view) exception(id string) *call.Exception {
	return remember(v, v.exceptions, id, func() (*call.Exception, error) { return v.Exception(v.ctx, id) })
}

// session is empty for one that the store does not hold.
func (v *view) session(id string) *call.Session {
	if s := remember(v, v.sessions, id, func() (*call.Session, error) { return v.Session(v.ctx, id) }); s != nil {
		return s
	}
	return &call.Session{}
}

func (v *view) signer(a *service.Account) authority.Signer {
	return authority.Signer{Account: a, Reader: v.Reader, State: v.state, Now: v.now}
}

func (v *view) authority(a *service.Account, act evidence.Act, subject evidence.Subject) authority.Authority {
	may, err := v.signer(a).For(v.ctx, act, subject)
	v.fail(err)
	return may
}
