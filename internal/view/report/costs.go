package report

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Costs has each kind of cost apart. They have no total: the platform's list cost overlaps the
// charges, and Holdpoint knows no price for tokens or for people's time.
type Costs struct {
	wire.Usage
	Unmetered  int                   `json:"sessions_without_usage"`
	Partial    int                   `json:"sessions_with_partial_usage"`
	ByWorkflow map[string]wire.Usage `json:"by_workflow"`
	Charges    []Charge              `json:"charges"` // one for each of the prices that held in the period

	ReviewerMillis int64 `json:"reviewer_milliseconds_at_most"`
	QueueMillis    int64 `json:"queue_milliseconds"`
	QueuedCalls    int   `json:"queued_calls"`
}

// Charge is what was used while one set of prices held, and what it comes to in whole US cents.
type Charge struct {
	Prices       service.Prices `json:"prices"`
	ActiveMillis int64          `json:"active_milliseconds"`
	RuntimeCents int64          `json:"runtime_cents"`
	WebSearches  int64          `json:"web_searches"`
	SearchCents  int64          `json:"search_cents"`

	period period.Period
}

// Reviewer is what one person signed, and how long after the calls were put to people.
type Reviewer struct {
	User         string `json:"user"`
	Calls        int    `json:"calls"`
	Denied       int    `json:"denied"`
	MedianMillis int64  `json:"median_milliseconds"`
	P90Millis    int64  `json:"p90_milliseconds"`
	Millis       int64  `json:"milliseconds_at_most"` // during which a call that they went on to sign was waiting
}

// signerTally is what a reviewer's figures are made from.
type signerTally struct {
	waits  []interval
	denied int
}

func (b *builder) addSigner(s call.Signer) {
	tally := b.signers[s.User]
	if tally == nil {
		tally = &signerTally{}
		b.signers[s.User] = tally
	}
	tally.waits = append(tally.waits, interval{s.Queued.UnixMicro(), s.Signed.UnixMicro()})
	if s.Decision == evidence.Deny {
		tally.denied++
	}
}

func (s *signerTally) reviewer(user string) Reviewer {
	took := make([]int64, len(s.waits))
	for i, w := range s.waits {
		took[i] = (w.until - w.from) / 1000
	}
	slices.Sort(took)
	percentile := func(percent int) int64 { return took[(len(took)*percent+99)/100-1] }
	return Reviewer{user, len(took), s.denied, percentile(50), percentile(90), union(s.waits) / 1000}
}

// Schedule returns the prices that the log held at a moment, earliest first. Of two for the same
// time, the later entry stands.
func Schedule(ctx context.Context, m *store.AsOf) ([]service.Prices, error) {
	entries, err := m.ServiceEntries(ctx, service.KindPrices)
	all := []service.Prices{service.ListPrices}
	for _, e := range entries {
		err = errors.Join(err, fold.With(e, func(p service.Prices) {
			all = append(slices.DeleteFunc(all, func(earlier service.Prices) bool { return earlier.From.Equal(p.From) }), p)
		}))
	}
	slices.SortFunc(all, func(a, b service.Prices) int { return a.From.Compare(b.From) })
	return all, err
}

func (b *builder) readCosts(ctx context.Context) error {
	schedule, errPrices := Schedule(ctx, b.asOf)
	queued, errQueue := b.asOf.QueueMillis(ctx, b.Period, b.Workflow)
	if err := errors.Join(errPrices, errQueue, b.asOf.EachSigner(ctx, b.Period, b.Workflow, b.addSigner)); err != nil {
		return err
	}
	c := &b.Costs
	c.QueueMillis += queued
	c.ByWorkflow = map[string]wire.Usage{}
	for _, user := range slices.Sorted(maps.Keys(b.signers)) {
		r := b.signers[user].reviewer(user)
		b.Reviewers = append(b.Reviewers, r)
		c.ReviewerMillis += r.Millis
	}
	for i, prices := range schedule {
		inForce := period.Period{From: prices.From}
		if i+1 < len(schedule) {
			inForce.Until = schedule[i+1].From
		}
		if p := overlap(b.Period, inForce); p.Until.IsZero() || p.Until.After(p.From) {
			c.Charges = append(c.Charges, Charge{Prices: prices, period: p})
		}
	}
	for _, s := range b.sessions {
		if err := b.meter(ctx, s); err != nil {
			return err
		}
	}
	for i := range c.Charges {
		k := &c.Charges[i]
		k.RuntimeCents = int64(math.Round(k.Prices.SessionHour * 100 * float64(k.ActiveMillis) / float64(time.Hour.Milliseconds())))
		k.SearchCents = int64(math.Round(k.Prices.Searches * 100 * float64(k.WebSearches) / 1000))
	}
	return nil
}

// meter adds what a session used under each of the prices: its last reading before the end of their
// time, less its last before the start.
func (b *builder) meter(ctx context.Context, s *covered) error {
	c := &b.Costs
	if s.Meter.Last.IsZero() {
		c.Unmetered++
		return nil
	}
	bounds := []time.Time{cmp.Or(c.Charges[0].period.From, s.Meter.First)}
	for _, k := range c.Charges {
		bounds = append(bounds, cmp.Or(k.period.Until, s.Meter.Last.Add(time.Microsecond)))
	}
	before, err := b.readingsBefore(ctx, s.Outline, bounds)
	if err != nil {
		return err
	}
	for i := range c.Charges {
		used := before[i+1].Usage
		used.Add(before[i].Usage, -1)
		c.Charges[i].ActiveMillis += used.ActiveMillis
		c.Charges[i].WebSearches += used.WebSearches
		s.used.Add(used, 1)
	}
	workflow := c.ByWorkflow[s.Workflow]
	workflow.Add(s.used, 1)
	c.Add(s.used, 1)
	c.ByWorkflow[s.Workflow] = workflow
	if slices.ContainsFunc(before, func(r wire.Reading) bool { return r.Partial }) {
		c.Partial++
	}
	return nil
}

// readingsBefore returns a session's last reading before each of the times. Its entries are read
// only if it has readings on both sides of one, or if its last leaves out what an earlier one may state.
func (b *builder) readingsBefore(ctx context.Context, s *store.Outline, times []time.Time) ([]wire.Reading, error) {
	type dated struct {
		wire.Reading
		at time.Time
	}
	m := s.Meter
	readings := []dated{{m.Reading, m.Last}}
	betweenReadings := func(t time.Time) bool { return t.After(m.First) && !t.After(m.Last) }
	if m.Omits() || slices.ContainsFunc(times, betweenReadings) {
		readings = nil
		err := b.asOf.EachEntry(ctx, s.ID, func(e evidence.Entry) error {
			found, err := call.ReadingsIn(e, s.Live)
			for _, r := range found {
				readings = append(readings, dated{r.Reading, r.At.Truncate(time.Microsecond)})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(readings, func(x, y dated) int { return x.at.Compare(y.at) })
	}
	before := make([]wire.Reading, len(times))
	for i, t := range times {
		for _, r := range readings {
			if r.at.Before(t) {
				before[i] = carryOver(before[i], r.Reading)
			}
		}
	}
	return before, nil
}

// carryOver returns next, with the figures that it leaves out as they last stood. Taken for 0, they
// would make one period's usage negative, and count a second time in the one after.
func carryOver(last, next wire.Reading) wire.Reading {
	if next.Partial {
		next.Usage = wire.Usage{
			InputTokens:      cmp.Or(next.InputTokens, last.InputTokens),
			OutputTokens:     cmp.Or(next.OutputTokens, last.OutputTokens),
			CacheReadTokens:  cmp.Or(next.CacheReadTokens, last.CacheReadTokens),
			CacheWriteTokens: cmp.Or(next.CacheWriteTokens, last.CacheWriteTokens),
			ActiveMillis:     cmp.Or(next.ActiveMillis, last.ActiveMillis),
			WebSearches:      cmp.Or(next.WebSearches, last.WebSearches),
			ListCents:        cmp.Or(next.ListCents, last.ListCents),
		}
	}
	return next
}
