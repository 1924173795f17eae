package holdpoint

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

// Gate decides whether a custom call may run. It is a [*Remote], the Engine of package engine, or
// in a test the Gate of package holdpointtest. A nil or zero Gate grants nothing.
//
// Its methods are for [Wrap] and [Guard] to call.
type Gate interface {
	Claim(context.Context, protocol.Claim) (protocol.Answer, error)
	Report(context.Context, protocol.Outcome) error
}

// ErrNotRun is wrapped by every error that means that a tool's body did not run.
// The error's text says why, in words for the agent.
var ErrNotRun = errors.New("the tool was not run")

var errNoGate = errors.New("no Holdpoint gate is configured")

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

func hold(g Gate, session string, x protocol.Answer) held {
	h := held{Grant{Session: session, CallID: x.Call, IdempotencyKey: x.Key}, g, x.Name, []byte(x.InputText), nil}
	for _, s := range x.Approvals {
		h.Approvers = append(h.Approvers, Approver(s))
	}
	return h
}
