package holdpoint

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/api"
)

// Gate decides whether a custom call may run. It is an [*Engine] or a [*Remote].
// A nil or zero Gate grants nothing.
type Gate interface {
	// claim asks once. An error that wraps errUnavailable is worth another try.
	claim(context.Context, api.Claim) (api.Execution, error)
	report(context.Context, api.Outcome) error
}

// ErrNotRun is wrapped by every error that means that a tool's body did not run.
// The error's text says why, in words for the agent.
var ErrNotRun = errors.New("the tool was not run")

var (
	errNoGate      = errors.New("no Holdpoint gate is configured")
	errUnavailable = errors.New("the gate is unavailable")
)

// Grant is the permission to run one call, once. Pass it on to the system that the tool writes to.
type Grant struct {
	Session        string
	CallID         string
	IdempotencyKey string     // the same for the call whoever asks, for the destination to spot a repeat by
	Approvers      []Approver // empty if a rule allowed the call
}

// Approver is a person who signed for a call.
type Approver struct {
	User string // the account
	Name string
	Role string // in which they signed
	Time time.Time
}

// GrantFrom returns the grant under which a tool's body runs. It reports false outside of one.
func GrantFrom(ctx context.Context) (Grant, bool) {
	h, ok := ctx.Value(heldKey{}).(held)
	return h.Grant, ok
}

type heldKey struct{}

// held is a grant, with who gave it and for what.
type held struct {
	Grant
	gate  Gate
	name  string
	input []byte
	spent *atomic.Bool // a wrapper inside this one has used the grant, or this one has returned
}

// under runs the work with the grant in its context, for one wrapper inside it to use once.
func (h held) under(ctx context.Context, do body) (string, error) {
	h.spent = new(atomic.Bool)
	defer h.spent.Store(true)
	return do(context.WithValue(ctx, heldKey{}, h), slices.Clone(h.input))
}

func hold(g Gate, session string, x api.Execution) held {
	h := held{Grant{Session: session, CallID: x.Call, IdempotencyKey: x.Key}, g, x.Name, []byte(x.InputText), nil}
	for _, s := range x.Approvals {
		h.Approvers = append(h.Approvers, Approver{User: s.User, Name: s.Name, Role: s.Role, Time: s.Time})
	}
	return h
}
