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

// snapshot is the store at one moment. Its methods return no errors: look returns the first, and
// what was concluded meanwhile is thrown away.
type snapshot struct {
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

func (c *courier) look(ctx context.Context, read func(*snapshot)) error {
	return c.store.View(ctx, func(r store.Reader) error {
		state, err := r.Service(ctx)
		if err != nil {
			return err
		}
		v := &snapshot{
			Reader: r, ctx: ctx, now: c.store.Now(), state: state, personal: c.fallback != "",
			calls: map[store.CallKey]*call.Call{}, sessions: map[string]*call.Session{}, exceptions: map[string]*call.Exception{},
		}
		read(v)
		return v.err
	})
}

func (v *snapshot) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// remember reads an item once. It returns nil if there is none.
func remember[K comparable, T any](v *snapshot, cache map[K]*T, key K, read func() (*T, error)) *T {
	item, ok := cache[key]
	if !ok {
		var err error
		item, err = read()
		if !errors.Is(err, store.ErrNotFound) {
			v.fail(err)
		}
		cache[key] = item
	}
	return item
}

func (v *snapshot) call(session, id string) *call.Call {
	key := store.CallKey{Session: session, ID: id}
	return remember(v, v.calls, key, func() (*call.Call, error) { return v.Call(v.ctx, session, id) })
}

func (v *snapshot) exception(id string) *call.Exception {
	return remember(v, v.exceptions, id, func() (*call.Exception, error) { return v.Exception(v.ctx, id) })
}

// session is empty for one that the store does not hold.
func (v *snapshot) session(id string) *call.Session {
	if s := remember(v, v.sessions, id, func() (*call.Session, error) { return v.Session(v.ctx, id) }); s != nil {
		return s
	}
	return &call.Session{}
}

func (v *snapshot) signer(a *service.Account) authority.Signer {
	return authority.Signer{Account: a, Reader: v.Reader, State: v.state, Now: v.now}
}

func (v *snapshot) authority(a *service.Account, act evidence.Act, subject evidence.Subject) authority.Authority {
	may, err := v.signer(a).For(v.ctx, act, subject)
	v.fail(err)
	return may
}
