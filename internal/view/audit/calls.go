package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

const retryWithin = 24 * time.Hour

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
		if denied.note(k); !c.Period.Contains(k.When()) {
			return
		}
		if c.fresh(k.Session, k.Seq) {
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
		if since := unattended(k); since >= 0 && c.fresh(k.Session, since) {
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
	return r.EachCallBeside(ctx, c.Scope, func(k *call.Call) {
		c.signaturesOf(k)
		if d := k.Decision; d != nil && d.By != call.ByHuman && c.Period.Contains(d.Time) {
			c.add(Item{
				Kind: Unanswered, Entry: d.Seq, Time: d.Time, Session: k.Session, Call: k.ID,
				Text: fmt.Sprintf("The call to %s had waited since %s. Holdpoint decided to %s it, with no person: %s", k.Tool, c.day(k.When()), d.Result, d.Why),
			})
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
		c.add(Item{Kind: Erased, Entry: seq, Time: e.Time, Text: fmt.Sprintf("The signature in entry %d erased %d of these calls.", seq, n)})
	}
	return nil
}

func (c *compiler) signsOf(k *call.Call, retry string) {
	add := func(kind Kind, text string) {
		c.add(Item{Kind: kind, Entry: k.Seq, Time: k.When(), Session: k.Session, Call: k.ID, Text: text})
	}
	if retry != "" {
		add(Retry, fmt.Sprintf("The agent called %s %s. The call's class is %s.", k.Tool, retry, k.Class))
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

// denials remembers the latest denial of each thing that an agent could try again.
type denials map[attempt]denial

type attempt struct{ session, tool, input, record string }

type denial struct {
	at      time.Time
	decided int64 // 0 if the decision was not ours
}

// attempts returns what a later call could share with k, the closest likeness first.
func attempts(k *call.Call) (input, record, tool attempt) {
	name := k.Tool.String()
	return attempt{session: k.Session, tool: name, input: "=" + k.InputKey}, attempt{tool: name, record: k.RecordKey()}, attempt{session: k.Session, tool: name}
}

func (d denials) note(k *call.Call) {
	if !slices.Contains([]call.Class{call.HumanDenied, call.RuleDenied, call.SystemDenied, call.ServerDenied, call.OutsideDenied}, k.Class) {
		return
	}
	latest := denial{at: k.When()}
	if k.Decision != nil {
		latest.decided = k.Decision.Seq
	}
	input, record, tool := attempts(k)
	if d[input], d[tool] = latest, latest; record.record != "" {
		d[record] = latest
	}
}

// retried says how k repeats a denied call. It is empty if it does not.
func (d denials) retried(k *call.Call) (how string) {
	// Calls that waited side by side are no retries of each other.
	follows := func(a attempt) bool {
		earlier, ok := d[a]
		return ok && k.When().Sub(earlier.at) <= retryWithin && earlier.decided < k.Seq
	}
	input, record, tool := attempts(k)
	switch {
	case follows(input):
		how = "again, with the input that was denied"
	case follows(record):
		how = "on the record " + k.Link.ID + ", for which it was denied"
	case follows(tool):
		how = "with another input, after a denial"
	}
	if follows(tool) {
		delete(d, tool)
	}
	return how
}

// exceptions lists those that the scope's calls raised, whenever that was, and those that happened,
// were settled or stood open in its period. For a record, those are the ones that its calls raised.
func (c *compiler) exceptions(ctx context.Context, r store.Reader) error {
	onRecord := map[string]bool{}
	if c.Record != "" {
		err := r.EachCallIn(ctx, service.Scope{Workflow: c.Workflow, Record: c.Record}, func(k *call.Call) {
			for _, id := range k.Raised {
				onRecord[id] = true
			}
		})
		if err != nil {
			return err
		}
	}
	return r.EachException(ctx, c.Workflow, func(x *call.Exception) {
		item := Item{Kind: Exception, Entry: x.Latest.Seq, Time: x.Latest.Time, Session: x.Session, Exception: x.ID, Cause: x.Cause, Open: x.Open(), Text: x.Summary}
		if x.Count > 1 {
			item.Text += fmt.Sprintf(" It happened %d times.", x.Count)
		}
		var closed time.Time
		if !item.Open {
			s := x.Dispositions[len(x.Dispositions)-1]
			closed, item.Parties = s.Time, []string{s.User}
			item.Text += fmt.Sprintf(" %s closed it as %s.", c.name(s.User), map[string]string{evidence.Accept: "acceptable", evidence.Correct: "corrected"}[s.Decision])
		}
		stoodOpen := (c.Record == "" || onRecord[x.ID]) && c.Meets(x.Opened.Time, closed)
		if !c.raised[x.ID] && !stoodOpen {
			return
		}
		c.add(item)
		for _, s := range x.Dispositions {
			c.count(x.Session, s, c.Record == "" || c.raised[x.ID])
		}
	})
}
