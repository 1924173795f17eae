package gate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Target names the call that a worker wants to run: by its id or, where the worker's SDK
// does not tell it the id, by its tool's name and its input. The worker's account of the call
// serves only to find it.
type Target struct {
	Session string
	Call    string
	Name    string
	Input   []byte

	Gateway bool // it is an MCP call, which the gateway would run; otherwise it is a custom one
	Twins   int  // as in call.Grant
}

// Answer is the kind of reply that a claim gets. The zero Answer grants nothing.
type Answer int

// The answers.
const (
	Refused Answer = iota // denied, closed, stopped or not governed
	Absent                // the platform's history has no such call
	NotYet                // a person or the platform must still act
	Taken                 // it has been granted before
	Granted               // run it now
)

// Execution is the reply to a claim.
type Execution struct {
	Answer Answer
	Call   string // the call that the claim was taken to mean; empty if Absent
	Cause  string // unless Granted: why not, in words that the agent may be told
	Busy   bool   // if Taken: the other worker's result should be on its way

	// The rest is set if Granted.
	Tool      string
	Input     []byte // as the platform gave it; this is what was judged, and what must run
	Key       string // the same for the call whoever asks, for the destination to spot a repeat by
	By        call.Decider
	Approvals []evidence.Signature // empty if a rule allowed it
	Signed    string               // for the gateway: the grant, as its system gets it

	awaitsLookup bool // only a lookup stands in the way
	awaitsThread bool // only a read of its subagent's history does
}

// Claim judges a call for a worker, and grants it if nothing stands in the way. A call is
// granted at most once, whatever becomes of the reply. If its record has a lookup, the grant rests
// on one made for this very claim.
//
// refresh must read the session's history, and report whether the platform still shows it. That
// is the last thing done before a grant.
func (g *Gate) Claim(ctx context.Context, worker string, target Target, refresh func() (bool, error)) (Execution, error) {
	defer g.signal()
	try := func(f *fetched) (Execution, error) {
		readsThread := g.isThreadWanted(ctx, target)
		shown, err := refresh()
		if err := cmp.Or(err, ctx.Err()); err != nil { // the one grant is not spent on a caller who has left
			return Execution{}, err
		}
		return g.tryClaim(claimant{worker, target, shown, readsThread, f})
	}
	isDue := func(c *call.Call) bool { return c.Failures == 0 || !g.store.Now().Before(c.LookupAt()) }
	x, err := try(nil)
	if err == nil && x.awaitsThread {
		x, err = try(nil)
	}
	const maxLookups = 2 // one for a verdict, and one for its allow
	for n := 0; n < maxLookups && err == nil && x.awaitsLookup; n++ {
		target.Call = x.Call
		var f *fetched
		f, err = g.fetch(ctx, store.CallKey{Session: target.Session, ID: x.Call}, isDue)
		if f == nil {
			break
		}
		x, err = try(f)
	}
	return x, err
}

// isThreadWanted reports whether a read that begins now takes in the thread of the call that target means. Nothing
// shows that an MCP call runs on a grant until it has been claimed, so its first claim leads to a second read.
func (g *Gate) isThreadWanted(ctx context.Context, target Target) bool {
	if !target.Gateway {
		return true
	}
	c, err := g.store.Call(ctx, target.Session, target.Call)
	return err == nil && c.RunsOnGrant()
}

func (g *Gate) tryClaim(by claimant) (x Execution, err error) {
	err = g.update(func(o op) error {
		if by.fetched != nil {
			o.lookedUp(by.fetched)
		}
		x = Execution{Answer: Absent, Cause: "The platform's history has no such call."}
		if !wire.ValidID(by.Session) {
			return nil
		}
		l := o.Ledger(by.Session)
		if c := o.find(l, by.Target); c != nil && c.Listed != 0 && !c.Imported {
			x = o.claim(by, l, c)
			x.Call = c.ID
			o.noteTurnedAway(call.Claim{Worker: by.worker, Gateway: by.Gateway}, c, x)
		}
		return nil
	})
	if err != nil {
		return Execution{}, err
	}
	return x, nil
}

// noteTurnedAway records a claim that was refused before the call was judged, so that the worker's error
// result does not pass for that of a tool which ran with no claim.
func (o op) noteTurnedAway(claim call.Claim, c *call.Call, x Execution) {
	unrecorded := c.Claim == nil && c.TurnedAway == nil && c.Custom() && c.Open()
	if claim.Gateway {
		unrecorded = c.AwaitsRequest()
	}
	if x.Answer == Refused && unrecorded {
		claim.Refused = x.Cause
		o.appendOn(c, call.KindClaim, claim)
	}
}

// find returns the call that target means, or nil. Of identical open calls that is the oldest,
// whatever its state: a later twin must not run on an earlier one's behalf.
func (o op) find(l *call.Ledger, target Target) *call.Call {
	if target.Call != "" {
		return l.Call(target.Call)
	}
	wanted := rawjson.Rounded(target.Input)
	for _, c := range l.AwaitingResult() {
		claimable := c.Custom() && c.Open() && !c.Imported
		if claimable && c.Tool.Name == target.Name && bytes.Equal(rawjson.Rounded(o.input(c)), wanted) {
			return c
		}
	}
	return nil
}

func (o op) input(c *call.Call) []byte {
	if e := wire.ParseEvent(o.Entry(c.Seq).Body); e.Call != nil {
		return e.Call.Input
	}
	return nil
}

func refused(cause string) *Execution { return &Execution{Answer: Refused, Cause: cause} }

func notYet(cause string) *Execution { return &Execution{Answer: NotYet, Cause: cause} }

// claimant is who claims a call, and what has been found out for them.
type claimant struct {
	worker string
	Target
	shown      bool     // the platform still shows the session
	threadRead bool     // if the call is a subagent's, that history has been read for this claim
	fetched    *fetched // nil unless the record was looked up for this claim
}

// whyUnclaimable returns the reply to a claim that is not even judged, or nil.
func (o op) whyUnclaimable(by claimant, l *call.Ledger, c *call.Call) *Execution {
	o.assign(l)
	if o.isLimitedElsewhere(by.worker, l.Workflow) {
		return refused("The worker's token is limited to another workflow.")
	}
	if by.Gateway {
		if reply := o.whyNotForGateway(l, c); reply != nil {
			return reply
		}
	}
	first := c.EffectiveConfirmation()
	switch {
	case !by.Gateway && !c.Custom():
		return refused("This is not a custom call. Its pause, if it has one, is what gates it.")
	case c.Grant != nil:
		const cause = "This call has already been granted to a worker, and may have run. It is not run twice."
		return &Execution{Answer: Taken, Busy: c.Busy(o.Now()), Cause: cause}
	case c.Denied():
		return refused(c.Decision.Refusal())
	case c.Permission == wire.Deny, first != nil && first.Result != wire.Allow:
		return refused("The call was denied on the platform.")
	case !by.Gateway && !c.Open():
		return refused("The platform no longer waits for this call.")
	case !by.shown:
		return refused("The platform no longer shows this session.")
	case l.ThreadsLost && c.Thread != "":
		return refused("A subagent's history cannot be read, so the call may have been closed.")
	case !o.governs(l):
		return refused("The session is in none of the policy's workflows, so Holdpoint grants it nothing.")
	case o.Service().Observing:
		return refused("Holdpoint is only observing, and grants nothing.")
	case c.Custom() && c.Permission == "" && !c.Awaited && o.stopOf(l) == nil:
		return notYet("The platform has not yet shown that it waits for this call.")
	}
	return nil
}

// whyNoGrant returns the reply to a claim that has been judged and cannot be granted now, or nil.
func (o op) whyNoGrant(c *call.Call, f *fetched) *Execution {
	switch {
	case c.VerdictAwaitsLookup():
		return &Execution{Answer: NotYet, Cause: "The call's record is being looked up.", awaitsLookup: true}
	case c.Decision == nil && c.Verdict == nil:
		return notYet("Holdpoint is still reading the session.")
	case c.Decision == nil:
		return notYet("The call waits for " + verdict.Describe(c.Needed()) + " to sign.")
	case !c.Allowed():
		return refused(c.Decision.Refusal())
	case c.Withheld != "":
		return refused(c.Withheld)
	case c.Asked() && c.EffectiveConfirmation() == nil:
		return notYet("The call is allowed, and the platform has yet to confirm that.")
	case !f.clears(c, o.Now()):
		cause := cmp.Or(c.WhyUnverified(), "The call is allowed, and its record is being looked up.")
		return &Execution{Answer: NotYet, Cause: cause, awaitsLookup: true}
	}
	return nil
}

func (o op) claim(by claimant, l *call.Ledger, c *call.Call) Execution {
	if reply := o.whyUnclaimable(by, l, c); reply != nil {
		return *reply
	}
	if c.Claim == nil {
		o.appendOn(c, call.KindClaim, call.Claim{Worker: by.worker, Gateway: by.Gateway})
	}
	o.judge(l, c)
	if c.Waiting() && c.Expired(o.Now()) {
		o.expire(c)
	}
	if c.Waiting() && by.Gateway && !c.VerdictAwaitsLookup() {
		o.denyUnreviewed(l, c)
	}
	allowMayHaveLeft := c.Allowed() && c.MayHaveBeenSent()
	if allowMayHaveLeft || o.whyRestoreVoidsAllow(c) != "" {
		o.withholdIfOutdated(l, c)
	}
	if reply := o.whyNoGrant(c, by.fetched); reply != nil {
		return *reply
	}
	if c.Thread != "" && !by.threadRead {
		return Execution{Answer: NotYet, Cause: "Holdpoint is still reading the session.", awaitsThread: true}
	}
	grant := call.Grant{Worker: by.worker, Key: idempotencyKey(c), Gateway: by.Gateway, Twins: by.Twins}
	grant.LooksAfter = c.NeedsLookup() && c.Link.Tier != verdict.Read
	o.appendOn(c, call.KindGrant, grant)
	x := Execution{
		Answer: Granted, Tool: c.Tool.Name, Input: o.input(c), Key: grant.Key, By: c.Decision.By,
		Approvals: append([]evidence.Signature(nil), c.Signatures...),
	}
	if by.Gateway {
		x.Signed = signGrant(o.GrantKey(), o.Now(), grantOf(l, c), x.Input)
	}
	return x
}

// idempotencyKey rests on the platform's ids alone, so a restored store gives the one that a lost grant had.
func idempotencyKey(c *call.Call) string {
	return fmt.Sprintf("holdpoint-%.32s", wire.Digest([]byte(c.Session+"\n"+c.ID)))
}
