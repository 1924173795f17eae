package authority

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Unreviewed returns the review's parties whose acts no signature covers. A signature covers every
// item but those that are its signer's own act.
func Unreviewed(state *service.State, review *store.Document) [][]string {
	return slices.DeleteFunc(slices.Clone(review.Parties), func(users []string) bool {
		byAnother := func(s evidence.Signature) bool { return !state.IsOneOf(state.Accounts[s.User], users) }
		return slices.ContainsFunc(review.Signatures, byAnother)
	})
}

// Conclusion returns evidence.Issues or evidence.NoIssues once signatures cover all of a review,
// and nothing before.
func Conclusion(state *service.State, review *store.Document) string {
	switch {
	case len(review.Signatures) == 0 || len(Unreviewed(state, review)) > 0:
		return ""
	case decided(review, evidence.Issues):
		return evidence.Issues
	}
	return evidence.NoIssues
}

func (p Signer) signReview(ctx context.Context, d *store.Document) (Authority, error) {
	switch {
	case Conclusion(p.State, d) != "":
		return refuse("This review is closed."), nil
	case p.barred() != "":
		return refuse(p.barred()), nil
	}
	own := func(users []string) bool { return p.is(users...) }
	a := Authority{Roles: p.approverRoles(d.Workflow)}
	switch {
	case len(a.Roles) == 0:
		return refuse(Refusal("A review needs an approver's role that the policy names, " + roleScope(d.Workflow) + ".")), nil
	case len(d.Signatures) > 0 && len(slices.DeleteFunc(Unreviewed(p.State, d), own)) == 0:
		return refuse("What is left is your own acts, so someone else must review them."), nil
	}
	what := "Review of this audit trail"
	if slices.ContainsFunc(d.Parties, own) {
		what += ", apart from my own acts"
	}
	a.Choices = []Choice{
		{Decision: evidence.NoIssues, Meaning: what + ", which found no issues"},
		{Decision: evidence.Issues, Meaning: what + ", which found issues"},
	}
	noted, err := NotedIssues(ctx, p.Reader, d)
	if len(noted) > 0 {
		a.forbidApproval("The latest note on a sampled call found issues, so the review cannot say that there are none.")
	}
	return a, err
}

// NotedIssues returns the calls in a review's sample whose latest note found issues.
func NotedIssues(ctx context.Context, r store.Reader, review *store.Document) (noted []*call.Call, err error) {
	for _, drawn := range review.Sample {
		c, err := r.Call(ctx, drawn.Session, drawn.Call)
		if err != nil {
			return nil, err
		}
		if n := len(c.Notes); n > 0 && c.Notes[n-1].Decision == evidence.Issues {
			noted = append(noted, c)
		}
	}
	return noted, nil
}
