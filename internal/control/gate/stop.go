package gate

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// stopped is what an agent is told. The stop's own reason stays in the evidence.
const stopped = "An emergency stop is in force."

// Host stands in for a user name where the actor is whoever runs commands on the store.
const Host = service.Host

// Stop puts an emergency stop in force, and returns its entry. It takes no signature, so that it takes no
// time. When it succeeds, no allow leaves in its scope. The waiting calls are denied and the unsent allows are
// void, but for those of a long queue, which the sender goes on with. The answers and the interrupts follow.
func (g *Gate) Stop(stop service.Stop) (entry int64, err error) {
	stop.Reason = strings.TrimSpace(stop.Reason)
	defer g.hurry(haltWaiting)
	err = g.store.Update(func(tx *store.Tx) error {
		refusal := refuseStop(tx, stop)
		if refusal != "" {
			return refusal
		}
		// Any other stop stands by itself, and needs its own release.
		entry = entryOfStop(tx.Service(), stop)
		if doubleTap := entry != 0; doubleTap {
			return nil
		}
		if stop.Session != "" {
			stop.SessionWorkflow = tx.Ledger(stop.Session).Workflow
		}
		tx.Append(store.Record{Kind: service.KindStop, Data: stop})
		entry = entryOfStop(tx.Service(), stop)

		p, err := policyInForce(tx)
		switch {
		case err != nil: // a build that cannot read the policy still records the stop, for the server that can
			unfinishedRounds.Put(tx, string(haltWaiting), roundPlace{})
		case stop.Session != "":
			op{tx, g, p}.haltSession(tx.Ledger(stop.Session))
		default:
			op{tx, g, p}.begin(haltWaiting)
		}
		return nil
	})
	return entry, err
}

// entryOfStop finds a stop in force with the same scope, author and reason. It is 0 if there is none.
func entryOfStop(state *service.State, stop service.Stop) int64 {
	for _, s := range state.Stops {
		if s.Scope() == stop.Scope() && s.By == stop.By && s.Reason == stop.Reason {
			return s.Entry
		}
	}
	return 0
}

// refuseStop says why a stop cannot be put in force. It is empty if it can.
func refuseStop(tx *store.Tx, stop service.Stop) authority.Refusal {
	state := tx.Service()
	switch {
	case stop.By != Host && !authority.CanOperate(state.Accounts[stop.By], tx.Now()):
		return onlyReads
	case state.Observing:
		return "Holdpoint is only observing, and sends nothing."
	case stop.Reason == "" || utf8.RuneCountInString(stop.Reason) > MaxReason:
		return authority.Refusal(fmt.Sprintf("Give a reason, of up to %d characters.", MaxReason))
	case stop.Session != "" && stop.Workflow != "":
		return "Stop a session or a workflow, not both."
	case stop.Workflow != "" && !slices.Contains(state.Terms.Workflows, stop.Workflow):
		return "The policy has no such workflow."
	case stop.Session != "" && !seenLive(tx, stop.Session):
		return notSeen
	}
	return ""
}

const notSeen authority.Refusal = "Holdpoint has not seen that session on the platform."

func seenLive(tx *store.Tx, session string) bool {
	return wire.ValidID(session) && tx.Ledger(session).Live
}

// haltSession applies the stops in force to a session's open calls that have been judged.
func (o op) haltSession(l *call.Ledger) {
	for _, c := range l.AwaitingResult() {
		if c.Verdict != nil {
			o.visit(haltWaiting, l, c)
		}
	}
}

// governed returns the ledger of a session that Holdpoint may send to.
func (o op) governed(session string) (*call.Ledger, error) {
	if !seenLive(o.Tx, session) {
		return nil, notSeen
	}
	l := o.Ledger(session)
	if !o.governs(l) {
		return nil, authority.Refusal("The session is in none of the policy's workflows, so Holdpoint sends it nothing.")
	}
	return l, nil
}

// stopOf returns the stop that covers a session, or nil. The session need not be governed.
func (o op) stopOf(l *call.Ledger) *service.Stop {
	if state := o.Service(); len(state.Stops) > 0 && !state.Observing {
		return state.StopOf(l.ID, l.Workflow)
	}
	return nil
}

// isStopped reports whether c is open, and a stop covers it. It assigns the session first, since
// a stop can be on its workflow.
func (o op) isStopped(l *call.Ledger, c *call.Call) bool {
	if len(o.Service().Stops) == 0 || !c.Open() || c.Imported {
		return false
	}
	o.assign(l)
	return o.stopOf(l) != nil
}

// halt keeps a call that isStopped from running.
func (o op) halt(l *call.Ledger, c *call.Call) {
	if c.Voidable() {
		o.appendOn(c, call.KindVoid, call.Void{Why: stopped})
	}
	awaitsGrant := o.needsGrant(l, c) && c.Grant == nil
	switch {
	case c.Decision == nil && c.Decidable():
		o.decide(c, call.Decision{Result: wire.Deny, By: call.BySystem, Why: stopped, Message: stopped, Stop: o.stopOf(l).Entry})
	case c.Allowed() && (c.Answerable() || awaitsGrant):
		o.withholdIfOutdated(l, c) // so that it does not go on after the release
	}
}
