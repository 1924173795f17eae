package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

const (
	retryWithin = 24 * time.Hour
	veryFast    = 10 * time.Second
)

// calls goes through the scope's calls once, for the census, the sample and their warning signs.
func (c *compiler) calls(ctx context.Context, r store.Reader) error {
	c.Census = call.NewCensus()
	sample, denied := sampler{Draw: &c.Draw}, denials{}
	var approvals []approval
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
		if c.first = min(cmp.Or(c.first, k.Seq), k.Seq); c.fresh(k.Session, k.Seq) {
			c.Census.Add(k.Custom(), k.Class, k.ReasonCode, 1)
		}
		for _, id := range k.Raised {
			c.raised[id] = true
		}
		if k.Erased != nil {
			erased[k.Erased.Signature]++
			return
		}
		if since := unattended(k); since >= 0 && c.fresh(k.Session, since) {
			sample.offer(k)
		}
		c.signsOf(k, retry)
		approvals = append(approvals, c.signaturesOf(k)...)
	})
	c.Sample = sample.drawn
	c.Census.Share()
	c.fastApprovals(approvals)
	return cmp.Or(err, c.erasures(ctx, r, erased))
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
		add(Unanswered, fmt.Sprintf("Holdpoint denied %s: %s", k.Tool, k.Decision.Why))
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

// approval is an item that is listed only if it came very fast.
type approval struct {
	Item
	tool   string
	waited time.Duration
}

func (c *compiler) signaturesOf(k *call.Call) (approvals []approval) {
	for _, s := range slices.Concat(k.Lapsed, k.Signatures) {
		if c.count(k.Session, s); s.Decision != evidence.Allow {
			continue
		}
		item := Item{Kind: FastApproval, Entry: s.Seq, Time: s.Time, Session: k.Session, Call: k.ID, Parties: []string{s.User}}
		since := k.Time
		if k.Summoned.Seq != 0 && k.Summoned.Seq < s.Seq {
			since = k.Summoned.Time
		}
		approvals = append(approvals, approval{item, k.Tool.String(), s.Time.Sub(since)})
		if s.For != "" {
			item.Kind, item.Text = StandIn, fmt.Sprintf("%s approved %s as %s, standing in for %s.", c.name(s.User), k.Tool, s.Role, s.For)
			c.add(item)
		}
	}
	return approvals
}

func (c *compiler) fastApprovals(all []approval) {
	slices.SortFunc(all, func(a, b approval) int { return cmp.Compare(a.Entry, b.Entry) })
	previous := map[string]time.Time{}
	for _, a := range all {
		user := a.Parties[0]
		took, after := a.waited, "it came to wait"
		if last, ok := previous[user]; ok && a.Time.Sub(last) < took {
			took, after = a.Time.Sub(last), "their approval before it"
		}
		if previous[user] = a.Time; took < veryFast {
			a.Text = fmt.Sprintf("%s approved %s %.1f s after %s.", c.name(user), a.tool, took.Seconds(), after)
			c.add(a.Item)
		}
	}
}

// refusals lists the attempts to decide the scope's calls that were turned away.
func (c *compiler) refusals(ctx context.Context, r store.Reader) error {
	if c.first == 0 {
		return nil
	}
	entries, err := r.Refusals(ctx, c.first)
	if err != nil {
		return err
	}
	for _, e := range entries {
		var refusal call.Refusal
		k, err := r.Call(ctx, e.Session, e.Key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err := cmp.Or(err, json.Unmarshal(e.Data, &refusal)); err != nil {
			return err
		}
		if store.Holds(c.Scope, k) {
			c.add(Item{
				Kind: Refused, Entry: e.Seq, Time: e.Time, Session: k.Session, Call: k.ID, Parties: []string{refusal.User},
				Text: fmt.Sprintf("%s tried to decide %s, and was told: %s", c.name(refusal.User), k.Tool, refusal.Cause),
			})
		}
	}
	return nil
}

// exceptions lists those that the scope's calls raised, whenever that was, and those that happened,
// were settled or stood open in its period.
func (c *compiler) exceptions(ctx context.Context, r store.Reader) error {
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
		if !c.raised[x.ID] && (c.Record != "" || !c.Meets(x.Opened.Time, closed)) {
			return
		}
		c.add(item)
		for _, s := range x.Dispositions {
			if c.Period.Contains(s.Time) {
				c.count(x.Session, s)
			}
		}
	})
}

// signer is what one person decided.
type signer struct {
	latest                           evidence.Signature
	approvals, denials, dispositions int
}

func (c *compiler) count(session string, s evidence.Signature) {
	if !c.fresh(session, s.Seq) {
		return
	}
	who := c.signed[s.User]
	if who == nil {
		who = &signer{}
		c.signed[s.User] = who
	}
	if s.Seq > who.latest.Seq {
		who.latest = s
	}
	switch s.Decision {
	case evidence.Allow:
		who.approvals++
	case evidence.Deny:
		who.denials++
	default:
		who.dispositions++
	}
}

// signers gives each person's decisions an item, so that someone else's signature must cover them.
func (c *compiler) signers() {
	for user, who := range c.signed {
		var parts []string
		for i, n := range []int{who.approvals, who.denials, who.dispositions} {
			if noun := []string{"approval", "denial", "disposition"}[i]; n == 1 {
				parts = append(parts, "1 "+noun)
			} else if n > 1 {
				parts = append(parts, fmt.Sprintf("%d %ss", n, noun))
			}
		}
		c.add(Item{
			Kind: Decisions, Entry: who.latest.Seq, Time: who.latest.Time, Account: user, Parties: []string{user},
			Text: c.name(user) + " signed " + strings.Join(parts, ", ") + ".",
		})
	}
}
