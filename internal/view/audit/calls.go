package audit

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// calls goes through the scope's calls once, for the census, the sample and their warning signs.
func (c *compiler) calls(ctx context.Context, r store.Reader) error {
	c.Census = call.NewCensus()
	sample, denied := sampler{Draw: &c.Draw}, denials{}
	erased := map[int64]int{} // calls, by the signature that erased them
	// A retry in the period can follow a denial from before it.
	wider := c.Scope
	if !wider.Period.From.IsZero() {
		wider.Period.From = wider.Period.From.Add(-retryWithin)
	}
	err := r.EachCallIn(ctx, wider, func(k *call.Call) {
		retry := denied.retried(k)
		denied.note(k)
		if !c.Period.Contains(k.When()) {
			return
		}
		if c.isNew(k.Session, k.Seq) {
			c.Census.Add(k.Custom(), k.Class, k.ReasonCode, 1)
		}
		for _, id := range k.Raised {
			c.raised[id] = true
		}
		c.signaturesOf(k)
		if k.Erased != nil {
			erased[k.Erased.Signature]++
			return
		}
		if since, ok := allowedUnattended(k); ok && c.isNew(k.Session, since) {
			sample.offer(k)
		}
		c.signsOf(k, retry)
	})
	c.Sample = sample.drawn
	c.Census.Share()
	return cmp.Or(err, c.erasures(ctx, r, erased))
}

// otherCalls lists what was decided in the period about calls from outside it.
func (c *compiler) otherCalls(ctx context.Context, r store.Reader) error {
	return r.EachCallSettledIn(ctx, c.Scope, func(k *call.Call) {
		c.signaturesOf(k)
		if d := k.Decision; d != nil && d.By != call.ByHuman && c.Period.Contains(d.Time) {
			text := fmt.Sprintf("The call to %s had waited since %s. Holdpoint decided to %s it, with no person: %s",
				k.Tool, c.day(k.When()), d.Result, d.Why)
			c.add(Item{Kind: Unanswered, Entry: d.Seq, Time: d.Time, Session: k.Session, Call: k.ID, Text: text})
		}
	})
}

// day names the day of t in the period's zone.
func (c *compiler) day(t time.Time) string {
	return t.In(c.Period.Until.Location()).Format("2 January 2006")
}

// hour names the time of day of t in the period's zone.
func (c *compiler) hour(t time.Time) string {
	return t.In(c.Period.Until.Location()).Format("15:04 MST")
}

// erasures says which of the calls the review counts, and can neither sample nor look into.
func (c *compiler) erasures(ctx context.Context, r store.Reader, erased map[int64]int) error {
	for seq, n := range erased {
		e, err := r.Entry(ctx, seq)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("The signature in entry %d erased %d of these calls.", seq, n)
		c.add(Item{Kind: Erased, Entry: seq, Time: e.Time, Text: text})
	}
	return nil
}

func (c *compiler) signsOf(k *call.Call, retry string) {
	add := func(kind Kind, text string) {
		c.add(Item{Kind: kind, Entry: k.Seq, Time: k.When(), Session: k.Session, Call: k.ID, Text: text})
	}
	if retry != "" {
		add(Retry, fmt.Sprintf("The agent called %s %s. The call's class is %q.", k.Tool, retry, k.Class.Label()))
	}
	if k.RefusedAsReserved() {
		add(Reserved, fmt.Sprintf("The agent attempted %s, which is reserved.", k.Tool))
	}
	switch {
	case k.Class == call.SystemDenied:
		text := fmt.Sprintf("Holdpoint denied %s: %s", k.Tool, k.Decision.Why)
		c.add(Item{Kind: Unanswered, Entry: k.Seq, Time: k.Decision.Time, Session: k.Session, Call: k.ID, Text: text})
	case k.Class == call.ClosedUnanswered && k.Asked():
		add(Unanswered, fmt.Sprintf("The call to %s closed before it had an answer.", k.Tool))
	case k.Waiting():
		add(Unanswered, fmt.Sprintf("The call to %s still waited.", k.Tool))
	}
}
