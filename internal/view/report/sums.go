package report

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// covered is one of a report's sessions, and what it used in the period.
type covered struct {
	*store.Outline
	used wire.Usage
}

// measure is a figure that is added up over sessions.
type measure struct {
	key, title, unit string
	of               func(*covered) int64
}

// The units that are not plain counts of something in a session.
const sessions, exceptions, millis, cents = "sessions", "exceptions", "milliseconds", "us_cents"

func sessionsThat(are func(*covered) bool) func(*covered) int64 {
	return func(s *covered) int64 {
		if are(s) && !call.IsStandIn(s.ID) {
			return 1
		}
		return 0
	}
}

func (m measure) text(n int64) string {
	switch m.unit {
	case millis:
		return number((n + 500) / 1000)
	case cents:
		return dollars(n)
	}
	return number(n)
}

// figure is the measure's sum n over the sessions of a selection.
func (m measure) figure(n int64, over *Selection) Figure {
	f := Figure{Text: m.text(n)}
	if n != 0 {
		f.Sessions = &Sum{*over, m}
	}
	return f
}

// Sum is the sessions behind a figure. Its terms can name only a workflow.
type Sum struct {
	Selection
	measure measure
}

// ParseSum reads the field figure of Sum.Values.
func ParseSum(over Selection, figure string) (*Sum, error) {
	for _, t := range over.Terms {
		if t.Dimension != Workflow {
			return nil, fmt.Errorf("sessions cannot be chosen by %s", t.Dimension)
		}
	}
	for _, m := range slices.Concat(coverageMeasures, usageMeasures) {
		if m.key == figure {
			return &Sum{over, m}, nil
		}
	}
	return nil, fmt.Errorf("%.60q is not a figure that is added up over sessions", figure)
}

// Values spells the sum as the fields of the console's list of its sessions.
func (s *Sum) Values() url.Values {
	v := s.Selection.Values()
	v.Set("figure", s.measure.key)
	return v
}

// Title names the figure.
func (s *Sum) Title() string { return s.measure.title }

// OfSessions reports whether the figure counts sessions.
func (s *Sum) OfSessions() bool { return s.measure.unit == sessions }

// OfExceptions reports whether the figure counts exceptions.
func (s *Sum) OfExceptions() bool { return s.measure.unit == exceptions }

// OfUsage reports whether the figure is on the cost sheet.
func (s *Sum) OfUsage() bool { return !s.OfSessions() && !s.OfExceptions() }

// SessionShare is what one session adds to a figure.
type SessionShare struct {
	*store.Outline
	Amount int
	Text   string
}

// SessionShares returns the sessions that add to the figure, the largest and then the latest first, and
// the figure. r must be that of a View.
func (s *Sum) SessionShares(ctx context.Context, r store.Reader) (all []SessionShare, figure string, err error) {
	ctx, s.Query, err = s.withinReach(ctx)
	if err != nil {
		return nil, "", err
	}
	b, err := newBuilder(ctx, r, s.Query)
	if err != nil {
		return nil, "", err
	}
	if err := inTurn(ctx, b.readSessions, b.readCosts); err != nil {
		return nil, "", err
	}
	var total int64
	for _, session := range b.sessions {
		otherWorkflow := func(t Term) bool { return t.Value != session.Workflow }
		if n := s.measure.of(session); n != 0 && !slices.ContainsFunc(s.Terms, otherWorkflow) {
			all = append(all, SessionShare{session.Outline, int(n), s.measure.text(n)})
			total += n
		}
	}
	slices.SortFunc(all, func(x, y SessionShare) int {
		return cmp.Or(cmp.Compare(y.Amount, x.Amount), y.Active.Last.Compare(x.Active.Last), cmp.Compare(x.ID, y.ID))
	})
	return all, s.measure.text(total), nil
}
