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
	active, ok := ctx.Value(grantKey{}).(activeGrant)
	return active.Grant, ok
}

type grantKey struct{}

// activeGrant is a grant, with who gave it and for what.
type activeGrant struct {
	Grant
	gate  Gate
	name  string
	input []byte
	used  *atomic.Bool // a wrapper inside this one has used the grant, or this one has returned
}

// run runs the work with the grant in its context, for one wrapper inside it to use once.
func (active activeGrant) run(ctx context.Context, do toolBody) (string, error) {
	active.used = new(atomic.Bool)
	defer active.used.Store(true)
	return do(context.WithValue(ctx, grantKey{}, active), slices.Clone(active.input))
}

func newActiveGrant(g Gate, session string, granted protocol.Answer) activeGrant {
	grant := Grant{Session: session, CallID: granted.Call, IdempotencyKey: granted.Key}
	for _, approval := range granted.Approvals {
		grant.Approvers = append(grant.Approvers, Approver(approval))
	}
	return activeGrant{Grant: grant, gate: g, name: granted.Name, input: []byte(granted.InputText)}
}
