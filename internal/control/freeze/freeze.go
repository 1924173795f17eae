// Package freeze puts the documents of reviews and pilots in the log, where they wait for signatures.
package freeze

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
)

// Review freezes an audit trail review of a scope, with a sample of so many calls. It is the same
// whoever freezes it, and the gate refuses a scope beyond their reach.
func Review(ctx context.Context, g *gate.Gate, user string, scope service.Scope, sample int) (entry int64, err error) {
	document, err := audit.Compile(store.Unlimited(ctx), g, user, scope, sample)
	if err != nil {
		return 0, err
	}
	return g.Freeze(evidence.KindAudit, document)
}

// Addendum freezes what has arrived late for the review in an entry.
func Addendum(ctx context.Context, g *gate.Gate, user string, review int64) (entry int64, err error) {
	document, err := audit.CompileAddendum(store.Unlimited(ctx), g, user, review)
	if err != nil {
		return 0, err
	}
	return g.Freeze(evidence.KindAudit, document)
}

// Plan freezes a pilot's plan.
func Plan(ctx context.Context, g *gate.Gate, user string, plan pilot.Plan) (entry int64, err error) {
	document, err := pilot.CompilePlan(ctx, g, user, plan)
	if err != nil {
		return 0, err
	}
	return g.Freeze(evidence.KindPlan, document)
}

// Result freezes the figures of the plan in an entry.
func Result(ctx context.Context, g *gate.Gate, user string, plan int64) (entry int64, err error) {
	document, err := pilot.CompileResult(ctx, g, user, plan)
	if err != nil {
		return 0, err
	}
	return g.Freeze(evidence.KindResult, document)
}

// Access freezes a review of every account and token.
func Access(ctx context.Context, g *gate.Gate, people *identity.Service, user string) (entry int64, err error) {
	document, err := people.CompileReview(ctx, user)
	if err != nil {
		return 0, err
	}
	return g.Freeze(evidence.KindAccessReview, document)
}
