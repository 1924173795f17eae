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
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
)

const veryFast = 10 * time.Second

// approval is an item that is listed only if it came very fast.
type approval struct {
	Item
	tool   string
	waited time.Duration
	since  string // what it waited from, in words
}

// decisionsOn returns the approvals and denials of a call. Of an erased one, each signer's last is
// known, and not its entry.
func decisionsOn(k *call.Call) []evidence.Signature {
	all := slices.Concat(k.Lapsed, k.Signatures)
	if k.Erased != nil {
		for _, s := range k.Erased.Signers {
			statement := evidence.Statement{User: s.User, Decision: s.Decision}
			all = append(all, evidence.Signature{Seq: k.Seq, Time: s.Signed, Statement: statement})
		}
	}
	return all
}

var decisionVerbs = map[string]string{evidence.Allow: "approved", evidence.Deny: "denied"}

// signaturesOf takes in what was signed on k in the period and, if k is of the period, the
// decisions that came later.
func (c *compiler) signaturesOf(k *call.Call) {
	callInPeriod := k.Class != "" && c.Period.Contains(k.When())
	itemOf := func(kind Kind, s evidence.Signature, text string) Item {
		return Item{Kind: kind, Entry: s.Seq, Time: s.Time, Session: k.Session, Call: k.ID, Text: text, Parties: []string{s.User}}
	}
	for _, s := range decisionsOn(k) {
		c.count(k.Session, s, callInPeriod)
		signedInPeriod := c.Period.Contains(s.Time)
		if k.Erased != nil || (!callInPeriod && !signedInPeriod) {
			continue
		}
		did := c.name(s.User) + " " + decisionVerbs[s.Decision] + " " + k.Tool.String()
		if !callInPeriod {
			c.add(itemOf(Carried, s, fmt.Sprintf("%s, which was attempted on %s.", did, c.day(k.When()))))
		} else if !signedInPeriod && c.isNew(k.Session, s.Seq) {
			c.add(itemOf(Carried, s, fmt.Sprintf("%s on %s, at %s, outside the period.", did, c.day(s.Time), c.hour(s.Time))))
		}
		if s.Decision != evidence.Allow {
			continue
		}
		since, words := waitingSince(k, s)
		c.approvals = append(c.approvals, approval{itemOf(FastApproval, s, ""), k.Tool.String(), s.Time.Sub(since), words})
		if s.For != "" {
			c.add(itemOf(StandIn, s, fmt.Sprintf("%s as %s, standing in for %s.", did, s.Role, s.For)))
		}
	}
	for _, s := range k.Notes {
		c.count(k.Session, s, false)
		if s.Decision == evidence.Issues && c.Period.Contains(s.Time) {
			text := fmt.Sprintf("%s noted issues in the output of %s, from %s.", c.name(s.User), k.Tool, c.day(k.When()))
			item := itemOf(IssueNoted, s, text)
			item.Parties = nil // to find fault is a reviewer's work
			c.add(item)
		}
	}
}

// waitingSince returns when k last came to need the approval s, and words for that moment.
func waitingSince(k *call.Call, s evidence.Signature) (time.Time, string) {
	if k.ReviewRequested.Seq == 0 || k.ReviewRequested.Seq > s.Seq {
		return k.Time, "it came to wait"
	}
	if k.ReviewRequested.Time.Sub(k.FirstQueued) > time.Second {
		return k.ReviewRequested.Time, "it was put to people again"
	}
	return k.ReviewRequested.Time, "it came to wait"
}

func (c *compiler) fastApprovals() {
	slices.SortFunc(c.approvals, func(a, b approval) int { return cmp.Compare(a.Entry, b.Entry) })
	previous := map[string]time.Time{}
	for _, a := range c.approvals {
		user := a.Parties[0]
		took, after := a.waited, a.since
		if last, ok := previous[user]; ok && a.Time.Sub(last) < took {
			took, after = a.Time.Sub(last), "their approval before it"
		}
		previous[user] = a.Time
		if took < veryFast {
			a.Text = fmt.Sprintf("%s approved %s %.1f s after %s.", c.name(user), a.tool, took.Seconds(), after)
			c.add(a.Item)
		}
	}
}

// refusals lists the attempts to decide that were turned away in the period, or about its calls.
func (c *compiler) refusals(ctx context.Context, r store.Reader) error {
	entries, err := r.Refusals(ctx, 0)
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
		inPeriod := c.Period.Contains(e.Time) || c.Period.Contains(k.When())
		if inPeriod && store.InScope(c.atAnyTime(), k) {
			c.add(Item{
				Kind: Refused, Entry: e.Seq, Time: e.Time, Session: k.Session, Call: k.ID, Parties: []string{refusal.User},
				Text: fmt.Sprintf("%s tried to decide %s, and was told: %s", c.name(refusal.User), k.Tool, refusal.Cause),
			})
		}
	}
	return nil
}

// What each decision is counted as, and the order of the counts.
var (
	nouns  = []string{"approval", "denial", "disposition", "receipt", outputNote}
	nounOf = map[string]string{
		evidence.Allow: "approval", evidence.Deny: "denial", evidence.Accept: "disposition", evidence.Correct: "disposition",
		evidence.Receipt: "receipt", evidence.NoIssues: outputNote, evidence.Issues: outputNote,
	}
)

const outputNote = "note"

// signerTally is what one person signed.
type signerTally struct {
	latest evidence.Signature
	counts map[string]int // by noun
}

// count adds s to its signer's item, if it was signed in the period and no earlier document of the
// review has counted it. inEveryEdition says whether one of edition 0 would have.
func (c *compiler) count(session string, s evidence.Signature, inEveryEdition bool) {
	counted := !c.isNew(session, s.Seq) && (inEveryEdition || c.earlier.edition > 0)
	if counted || !c.Period.Contains(s.Time) {
		return
	}
	who := c.signed[s.User]
	if who == nil {
		who = &signerTally{counts: map[string]int{}}
		c.signed[s.User] = who
	}
	if s.Seq > who.latest.Seq {
		who.latest = s
	}
	who.counts[nounOf[s.Decision]]++
}

// signers gives each person's decisions an item, so that someone else's signature must cover them.
// A note on an output is itself a review, and needs no other.
func (c *compiler) signers() {
	for user, who := range c.signed {
		item := Item{Kind: Decisions, Entry: who.latest.Seq, Time: who.latest.Time, Account: user}
		var parts []string
		for _, noun := range nouns {
			n := who.counts[noun]
			if n == 0 {
				continue
			}
			parts = append(parts, prose.Count(n, noun))
			if noun != outputNote {
				item.Parties = []string{user}
			}
		}
		item.Text = c.name(user) + " signed " + strings.Join(parts, ", ") + "."
		c.add(item)
	}
}
