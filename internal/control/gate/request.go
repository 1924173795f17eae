package gate

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// Request is a write that an application wants the proxy to forward.
type Request struct {
	service.Request
	Workflow string // that of the application's token; empty if it has none

	// The proxy made its checks under this policy, and in this mode.
	Policy    string
	Observing bool
	Objection string // why it would have been refused, had Holdpoint not been observing

	Session       string // the one in its path; empty if there is none
	Workflows     string // those of the sessions that it would start
	StartsSession bool
	StartsWork    bool     // so a stop refuses it
	Successes     []string // the calls for which it has a successful result
	Copied        bool     // the session's history has just been copied to its end
	Vault         string   // whose credentials it changes
	Deploys       bool     // it makes or changes a deployment
	Configuration []byte   // the agent as it was asked for and as it is sent, if the request has one
}

// Admitted is a request that is on record, and may be forwarded once.
type Admitted struct {
	Request
	entry       int64
	inSession   bool // its entry is the session's
	vaultPinned bool // it changes a vault that a baseline pins
}

// ErrChanged is returned for a request whose checks no longer hold, and which can be made again.
var ErrChanged = errors.New("the policy or the mode changed while the request was checked")

// maxSenders bounds the names of the people who have sent one session a message.
const maxSenders = 1000

// Admit records a request before it is forwarded. It returns an authority.Refusal, and does not
// record the request, if what is in force at that moment forbids it.
func (g *Gate) Admit(r Request) (a Admitted, err error) {
	var refusal authority.Refusal
	err = g.update(func(o op) error {
		a = Admitted{Request: r}
		if o.policy.Version() != r.Policy || o.Service().Observing != r.Observing {
			return ErrChanged
		}
		if _, ok := o.Service().Accounts[r.Application].AsToken(service.Application, o.Now()); !ok {
			return authority.Refusal("The application's token has just ended.")
		}
		refusal = o.refuseRequest(r)
		if refusal != "" && !r.Observing {
			o.raiseReported(r)
			return nil
		}
		a.Objection = cmp.Or(string(refusal), a.Objection)
		if r.Observing {
			o.noteWhatWouldBe(a.Request)
			a.Override, a.Configuration = call.Override{}, nil
		}
		o.recordRequest(&a)
		return nil
	})
	if err == nil && refusal != "" && !r.Observing {
		g.signal() // it may have stopped a session
		return a, refusal
	}
	return a, err
}

func (o op) refuseRequest(r Request) authority.Refusal {
	const underStop = stopped + " Nothing new starts in its scope until a person signs its release."
	if r.Session == "" {
		if r.StartsWork && o.Service().StopOf("", r.Workflows) != nil {
			return underStop
		}
		return ""
	}
	l := o.Ledger(r.Session)
	switch {
	case r.StartsWork && o.stopOf(l) != nil:
		return underStop
	case r.StartsWork && l.Dormant():
		return "Holdpoint has erased this session, at the end of its retention. Start another."
	case r.Action == call.SendMessage && len(l.Senders) >= maxSenders:
		return "Too many people have sent this session messages. Start another."
	}
	unallowed := o.reportedUnallowed(r)
	if len(unallowed) == 0 {
		return ""
	}
	if unallowed[0].Denied() {
		return authority.Refusal("Holdpoint denied the call " + unallowed[0].ID + ", so it can only have an error for a result.")
	}
	return authority.Refusal("The call " + unallowed[0].ID + " still waits for a decision. Run a tool only once its call is allowed.")
}

// reportedUnallowed returns the calls that r says have succeeded, although they were denied or still wait.
func (o op) reportedUnallowed(r Request) (calls []*call.Call) {
	for _, id := range r.Successes {
		c := o.Ledger(r.Session).Call(id)
		if c != nil && c.Grant == nil && (c.Denied() || c.Waiting()) {
			calls = append(calls, c)
		}
	}
	return calls
}

// raiseReported records each such call as a bypass. Its result is refused, so history will never show that it ran.
func (o op) raiseReported(r Request) {
	for _, c := range o.reportedUnallowed(r) {
		if c.Bypass != nil {
			continue
		}
		l := o.Ledger(r.Session)
		b, _ := o.weighBypass(l, c, call.Reported, "")
		o.recordBypass(l, c, cmp.Or(b, &call.Bypass{Route: call.Reported, Policy: o.policy.Version()}))
	}
}

// noteWhatWouldBe records what the proxy would have done with r, had it not been observing.
func (o op) noteWhatWouldBe(r Request) {
	objection := service.Objection{Caller: r.Caller, Action: r.Action, Method: r.Method, Path: r.Path, Why: r.Objection, Observing: true}
	if r.Objection == "" && len(r.Override.Changes) > 0 {
		objection.Change, objection.Why = true, "Its tools would be closed: "+strings.Join(r.Override.Changes, ", ")+"."
	}
	if objection.Why != "" {
		o.Append(store.Record{Kind: service.KindObjection, Key: r.Application, Data: objection})
	}
}

func (o op) recordRequest(a *Admitted) {
	a.inSession = seenLive(o.Tx, a.Session) && !o.Ledger(a.Session).Dormant()
	if a.inSession {
		forwarded := call.Forwarded{Caller: a.Caller, Action: a.Action, Override: a.Override, Copied: a.Copied}
		a.entry = o.Append(store.Record{Kind: call.KindForwarded, Session: a.Session, Data: forwarded, Body: a.Configuration})
		if a.Action == call.SendMessage {
			o.lapseAfterMessage(o.Ledger(a.Session))
		}
		return
	}
	a.entry = o.Append(store.Record{Kind: service.KindRequest, Key: a.Application, Data: a.Request.Request})
	a.vaultPinned = o.beginVaultChange(a.Vault)
	if a.StartsSession {
		creations.Put(o.Tx, a.creationID(), creation{Agent: a.Agent, Until: o.Now().Add(creationTime)})
	}
}

func (a Admitted) creationID() string { return strconv.FormatInt(a.entry, 10) }

// Object records a refusal at the proxy, or a read that would have been refused.
func (g *Gate) Object(o service.Objection) error {
	return g.store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: service.KindObjection, Key: o.Application, Data: o})
		return nil
	})
}

// Response is what came of a request.
type Response struct {
	Status  int            // 0 if the platform gave no answer
	ID      string         // of what it made or changed
	Session *wire.Snapshot // the one that it started, or whose agent it changed
	Open    string         // what that session's tools still lack, though the proxy asked for it; empty if nothing
}

// MustAwait reports whether the application has to wait for Answered, since its next request may rest on it.
func (a Admitted) MustAwait() bool {
	return a.StartsSession || a.Deploys || a.vaultPinned
}

// Answered records what came of a request.
func (g *Gate) Answered(ctx context.Context, a Admitted, r Response) error {
	if a.inSession && r.Session == nil { // its history will show
		return nil
	}
	turnedAway := r.Status/100 == 4 && r.Status != http.StatusRequestTimeout
	if r.Open != "" {
		defer g.signal()
	}
	err := g.update(func(o op) error {
		if !a.inSession {
			o.Append(store.Record{Kind: service.KindResponse, Data: service.Response{Request: a.entry, Status: r.Status, ID: r.ID}})
		}
		if a.StartsSession {
			creations.Delete(o.Tx, a.creationID())
		}
		switch {
		case r.Session != nil:
			o.recordAnswered(a, r)
		case a.Deploys && r.ID != "":
			d := service.Deployment{Caller: a.Caller, Request: a.entry, Workflow: a.Workflow}
			if a.Objection == "" {
				d.Agent, d.Version = a.Agent, a.Version
			}
			o.Append(store.Record{Kind: service.KindDeployment, Key: r.ID, Data: d})
		case a.vaultPinned:
			o.endVaultChange(a.Vault, turnedAway)
		}
		return nil
	})
	if err != nil || !a.vaultPinned || turnedAway {
		return err
	}
	return g.checkSessionsThat(ctx, func(s *call.Session) bool { return slices.Contains(s.Vaults, a.Vault) })
}

// recordAnswered records the session object in a response, and who started the session.
func (o op) recordAnswered(a Admitted, r Response) {
	l := o.Ledger(r.Session.ID)
	if l.Dormant() {
		return
	}
	o.recordObject(l, call.History, *r.Session)
	if a.StartsSession {
		proxied := call.Proxied{Caller: a.Caller, Request: a.entry, Workflow: a.Workflow, Override: a.Override}
		proxied.Authors = authorsOf(o.deploymentEntries(l))
		o.Append(store.Record{Kind: call.KindProxied, Session: l.ID, Data: proxied, Body: a.Configuration})
	}
	o.assign(l)
	if r.Open != "" && !o.Service().Observing {
		o.raiseDetour(l, "The platform did not close the session's tools as the proxy asked. It still needs this: "+r.Open)
	}
}
