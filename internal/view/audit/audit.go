// Package audit makes the document of an audit-trail review: what a person has to look at in a
// period, as the log stood at one position. The gate freezes it and takes its signatures.
package audit

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// The size of a sample.
const (
	DefaultSample = 25
	MinSample     = 5
	MaxSample     = 200
)

// Edition numbers the rules by which a review is compiled. Under edition 0, a review took in a
// signature on a call only with the call, and no notes.
const Edition = 1

// Review is the body of an entry of evidence.KindAudit.
type Review struct {
	service.Heading
	Since int64 `json:"since_entry,omitzero"` // of an addendum: the position of the document before it

	Census call.Census `json:"census"`                   // of an addendum: the late calls
	Behind int         `json:"sessions_behind,omitzero"` // in the whole store, with events that history had yet to show
	Draw   Draw        `json:"draw"`
	Items  []Item      `json:"items"` // by kind and cause, the open first, then by entry
}

// Item is one thing to look at.
type Item struct {
	Kind  Kind      `json:"kind"`
	Entry int64     `json:"entry"` // that shows it
	Time  time.Time `json:"time"`
	Text  string    `json:"text"`

	Session   string     `json:"session_id,omitzero"`
	Call      string     `json:"call_id,omitzero"`
	Exception string     `json:"exception_id,omitzero"`
	Cause     call.Cause `json:"cause,omitzero"`
	Open      bool       `json:"open,omitzero"` // the exception had no disposition
	Account   string     `json:"account,omitzero"`
	About     int64      `json:"about_entry,omitzero"` // the stop, the policy or the other review

	Parties []string `json:"parties,omitempty"` // the users whose own act it is, and who cannot review it
}

// identity is the same for an item however much later it is found again.
type identity struct {
	kind  Kind
	entry int64
	id    string
	time  int64
}

func (i Item) identity() identity {
	if i.Kind == Retry || i.Kind == Reserved || i.Kind == Unanswered {
		return identity{kind: i.Kind, id: i.Session + " " + i.Call} // a second copy of its event moves a call's entry
	}
	return identity{i.Kind, i.Entry, i.Exception + i.Account, i.Time.UnixMicro()}
}

// ErrNothingLate is returned by CompileAddendum when there is nothing to add.
const ErrNothingLate authority.Refusal = "Nothing about this period has arrived since, so it needs no addendum."

// Compile returns a review of a scope, ready to be frozen. A period that has not ended is cut off
// at this moment.
func Compile(ctx context.Context, s store.Viewer, user string, scope service.Scope, sample int) (*Review, error) {
	now := s.Now()
	if p := scope.Period; p.Until.IsZero() || p.Until.After(now) {
		zone := cmp.Or(p.Until, p.From).Location()
		scope.Period.Until = now.Add(time.Microsecond).In(zone)
	}
	switch {
	case scope.Period.From.After(now):
		return nil, authority.Refusal("The period has not begun.")
	case sample < MinSample || sample > MaxSample:
		return nil, authority.Refusal(fmt.Sprintf("A sample has %d to %d calls.", MinSample, MaxSample))
	}
	review := &Review{Heading: service.Heading{Scope: scope, By: user, Frozen: now}, Draw: Draw{Size: sample}}
	err := s.View(ctx, func(r store.Reader) (err error) {
		review.Title, err = title(ctx, r, scope)
		if err != nil {
			return err
		}
		return review.compile(ctx, r, earlierDocuments{})
	})
	if err != nil {
		return nil, err
	}
	return review, nil
}

// CompileAddendum returns what has reached the log about a review's scope, and is in neither the
// review nor its earlier addenda. It is signed like a review, and changes nothing in them.
func CompileAddendum(ctx context.Context, s store.Viewer, user string, entry int64) (*Review, error) {
	late := &Review{Heading: service.Heading{By: user, Frozen: s.Now(), Follows: entry}}
	err := s.View(ctx, func(r store.Reader) error {
		all, err := r.Documents(ctx, entry, evidence.KindAudit)
		if err != nil {
			return err
		}
		first, err := all.Following(0).At(entry)
		if err != nil {
			return err
		}
		family, earlier := all.Family(first), earlierDocuments{listed: map[identity]bool{}}
		for _, d := range family {
			var review Review
			if err := r.ReadDocument(ctx, d, &review); err != nil {
				return err
			}
			for _, item := range review.Items {
				earlier.listed[item.identity()] = true
			}
			late.Since, late.Draw.Size, earlier.edition = review.Entries, review.Draw.Size, review.Edition
		}
		late.Scope, late.Title = first.Scope, fmt.Sprintf("%s, addendum %d", first.Title, len(family))
		return late.compile(ctx, r, earlier)
	})
	if err != nil {
		return nil, err
	}
	if late.Calls()+late.Draw.Population+len(late.Items) == 0 {
		return nil, ErrNothingLate
	}
	return late, nil
}

// Calls is how many calls of any kind the review covers.
func (v *Review) Calls() int {
	return v.Census.Calls.Total + v.Census.Custom.Total + v.Census.NoPermission
}

// earlierDocuments is what an addendum knows of the review's earlier documents.
type earlierDocuments struct {
	listed  map[identity]bool
	edition int // of the last of them
}

// compiler gathers a review's items.
type compiler struct {
	*Review
	state   *service.State
	earlier earlierDocuments

	signed map[string]*signerTally // by user
	raised map[string]bool         // the exceptions of the scope's calls
	joined map[string]bool         // the sessions that have come into the scope's workflow since the document before

	approvals []approval
}

func (v *Review) compile(ctx context.Context, r store.Reader, earlier earlierDocuments) (err error) {
	v.Edition = Edition
	c := compiler{Review: v, earlier: earlier, signed: map[string]*signerTally{}, raised: map[string]bool{}}
	v.Entries, err = r.Size(ctx)
	if err != nil {
		return err
	}
	c.state, err = r.Service(ctx)
	if err != nil {
		return err
	}
	if v.Since != 0 {
		c.joined, err = r.JoinedSince(ctx, v.Workflow, v.Since)
		if err != nil {
			return err
		}
	}
	coverage, err := r.Coverage(ctx)
	if err != nil {
		return err
	}
	// Nobody sees the seed or its sample until both are in the log, so no draw can be thrown away.
	v.Behind, v.Draw.Seed = coverage.Behind, rand.Text()
	steps := []func(context.Context, store.Reader) error{c.calls, c.otherCalls, c.refusals, c.exceptions, c.service, c.otherReviews}
	for _, gather := range steps {
		if err := gather(ctx, r); err != nil {
			return err
		}
	}
	c.fastApprovals()
	c.signers()
	closed := func(item Item) int {
		if item.Open {
			return 0
		}
		return 1
	}
	slices.SortFunc(v.Items, func(a, b Item) int {
		return cmp.Or(a.Kind.rank()-b.Kind.rank(), cmp.Compare(a.Cause, b.Cause), closed(a)-closed(b), cmp.Compare(a.Entry, b.Entry),
			cmp.Compare(a.Exception, b.Exception), a.Time.Compare(b.Time), cmp.Compare(a.Account, b.Account))
	})
	slices.SortFunc(v.Parties, slices.Compare)
	return nil
}

// atAnyTime is the review's scope without its period.
func (v *Review) atAnyTime() service.Scope {
	return service.Scope{Workflow: v.Workflow, Record: v.Record}
}

// isNew reports whether an entry of a session lies beyond the earlier documents of the review.
func (c *compiler) isNew(session string, entry int64) bool {
	return entry >= c.Since || c.joined[session]
}

// add lists an item, unless an earlier document of the review has.
func (c *compiler) add(item Item) {
	if c.earlier.listed[item.identity()] {
		return
	}
	item.Parties = slices.DeleteFunc(item.Parties, func(user string) bool { return c.state.Accounts[user] == nil })
	item.Parties = slices.Compact(slices.Sorted(slices.Values(item.Parties)))
	if len(item.Parties) > 0 && !slices.ContainsFunc(c.Parties, func(p []string) bool { return slices.Equal(p, item.Parties) }) {
		c.Parties = append(c.Parties, item.Parties)
	}
	item.Text = secret.Mask(item.Text) // the signed bytes are handed out as they are
	c.Items = append(c.Items, item)
}

// name puts a user in words.
func (c *compiler) name(user string) string {
	switch a := c.state.Accounts[user]; {
	case a != nil:
		return a.Name + " (" + user + ")"
	case user == service.System:
		return "Holdpoint"
	case user == service.Provider:
		return "The identity provider"
	case user == service.Host || user == "":
		return "Someone on the host"
	}
	return user
}

// title names a scope. It refuses one that may be mistyped, whose review would be clean and empty.
func title(ctx context.Context, r store.Reader, scope service.Scope) (string, error) {
	parts := []string{scope.Days()}
	if scope.Workflow != "" {
		state, err := r.Service(ctx)
		if err != nil {
			return "", err
		}
		if !slices.Contains(state.Terms.Workflows, scope.Workflow) {
			n, err := r.CallsSince(ctx, scope, 0)
			if err != nil {
				return "", err
			}
			if n == 0 || len(verdict.ParseWorkflows(scope.Workflow)) > 1 {
				return "", authority.Refusal("The policy has no such workflow, and neither has any call of the period.")
			}
		}
		parts = append(parts, scope.Workflow)
	}
	if scope.Record != "" {
		calls, _, err := r.CallsOn(ctx, scope.Record, store.Page{Limit: 1})
		if err != nil {
			return "", err
		}
		if len(calls) == 0 {
			return "", authority.Refusal("No call has touched that record.")
		}
		parts = append(parts, strings.TrimSpace(calls[0].Link.System+" "+calls[0].Link.ID))
	}
	return secret.Mask(strings.Join(parts, ", ")), nil
}
