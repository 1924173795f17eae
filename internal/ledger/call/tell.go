package call

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// placed gives an item its entry.
func placed(item timeline.Item, e evidence.Entry) timeline.Item {
	item.Entry, item.Time = e.Seq, e.Time
	if !IsExceptionID(e.Key) {
		item.Call = e.Key
	}
	return item
}

func (lost Lost) item() timeline.Item {
	switch {
	case lost.Erased:
		return timeline.Error.By(timeline.Platform, "Events that were erased as "+lost.Cause+" are left out.")
	case lost.StreamOnly:
		return timeline.Bookkeeping.By(timeline.Platform, "The session can no longer be streamed.")
	}
	return timeline.Error.By(timeline.Platform, "History can no longer be read.").Quoting("History can no longer be read: " + lost.Cause)
}

func (i Instruction) item() timeline.Item {
	switch {
	case i.Stop != 0:
		return timeline.Instruction.By(timeline.Holdpoint, "Interrupted the session for an emergency stop.").As("interrupt")
	case i.Message == "":
		return timeline.Instruction.By(i.By, "Interrupted the session.").As("interrupt")
	}
	return timeline.Instruction.By(i.By, "Sent a message.").Quoting("Sent a message: " + i.Message).As("message")
}

func (s Send) item() timeline.Item {
	item := timeline.Bookkeeping.By(timeline.Holdpoint, "Sent "+prose.Count(len(s.Answers), "answer")+" to the platform.")
	if len(s.Answers) == 1 {
		item.Gist.Call, item.Gist.Outcome = s.Answers[0].Call, s.Answers[0].Result
	}
	return item
}

func (r Reply) item() timeline.Item {
	words := fmt.Sprintf("What Holdpoint sent in entry %d is %s", r.Send, r.Outcome)
	if r.Outcome == Accepted {
		return timeline.Bookkeeping.By(timeline.Platform, words+".").Ending(string(r.Outcome))
	}
	return timeline.Error.By(timeline.Platform, words+".").Quoting(words + ": " + r.Error).Ending(string(r.Outcome))
}

func (v Verdict) item() timeline.Item {
	item := timeline.Verdict.By(timeline.Holdpoint, "The policy says "+string(v.Then)+".").And(v.Why).Ending(string(v.Then))
	if len(v.Rules) > 0 {
		item.Gist.Text += " The strictest rule that matches is " + v.Rules[0].Name + "."
	}
	return item
}

func (k Lookup) item() timeline.Item {
	found := timeline.Record.By(timeline.Holdpoint, "The record was looked up.").Ending(timeline.Succeeded)
	switch {
	case k.Error != "":
		const words = "The record could not be looked up"
		return timeline.Error.By(timeline.Holdpoint, words+".").Quoting(words + ": " + k.Error + ".").Ending(timeline.Failed)
	case len(k.Mismatches) > 0:
		const words = "After the call, a lookup showed that the record is not as it should be."
		return timeline.Error.By(timeline.Holdpoint, words).Quoting(k.mismatchWords()).Ending("mismatch")
	case k.After:
		return found.Quoting("After the call, a lookup showed the record at version " + k.Version + ".")
	}
	return found.Quoting("A lookup showed the record at version " + k.Version + ".")
}

func (effect Effect) item() timeline.Item {
	var parts []string
	if effect.Version != "" {
		parts = append(parts, "the new version "+effect.Version)
	}
	if effect.AuditID != "" {
		parts = append(parts, "the audit id "+effect.AuditID)
	}
	item := timeline.Record.By(timeline.Holdpoint, "The output says what became of the record.")
	return item.Quoting("The output gives " + strings.Join(parts, " and ") + ".")
}

func (d Drift) item() timeline.Item {
	if len(d.Differences) == 0 {
		return timeline.Bookkeeping.By(timeline.Holdpoint, "The agent's configuration was compared with its baseline.")
	}
	return timeline.Bookkeeping.By(timeline.Holdpoint, "The agent's configuration differs from its baseline.").Ending("drift")
}

func (m Merge) item() timeline.Item {
	if m.Part {
		return timeline.Bookkeeping.By(timeline.Holdpoint, "An import is joining its session.")
	}
	return timeline.Bookkeeping.By(timeline.Holdpoint, "Joined an import to its session.")
}

func (a Assignment) item() timeline.Item {
	if len(a.Calls) > 0 {
		return timeline.Bookkeeping.By(timeline.Holdpoint, "Brought earlier calls into the session's workflow.")
	}
	if a.Workflow == "" {
		return timeline.Bookkeeping.By(timeline.Holdpoint, "The session is in no named workflow.")
	}
	return timeline.Bookkeeping.By(timeline.Holdpoint, "The session is in the workflow "+a.Workflow+".")
}

func escalationItem(noData) timeline.Item {
	return timeline.Review.By(timeline.Holdpoint, "The review became overdue, and was escalated.")
}

func (o Owner) item() timeline.Item {
	switch o.User {
	case "":
		return timeline.Review.By(o.By, "Left without an owner by "+o.By+".")
	case o.By:
		return timeline.Review.By(o.By, "Taken by "+o.By+".")
	}
	return timeline.Review.By(o.By, "Handed over to "+o.User+" by "+o.By+".")
}

func tellSignature(e evidence.Entry) timeline.Item {
	s, _, _ := evidence.ParseSignature(e) // the fold read it when it was appended
	item := timeline.Signature.By(s.Name, s.String()).Account(s.User).As(string(s.Act)).Ending(s.Decision)
	item.Signature = &s
	return placed(item, e)
}

func (lapse Lapse) item() timeline.Item {
	why := cmp.Or(lapse.Why, "they no longer have the authority for it")
	return timeline.Review.By(timeline.Holdpoint, "The approval of "+lapse.User+" lapsed, as "+why+".")
}

func (r Refusal) item() timeline.Item {
	words := "A signing by " + r.User + " was refused"
	return timeline.Review.By(r.User, words+".").Quoting(words + ": " + r.Cause).Ending(timeline.Refused)
}

// Words says who made the decision, and what it is.
func (d Decision) Words() string {
	by := map[Decider]string{ByHuman: "by signature", ByRule: "by rule", BySystem: "by the system"}[d.By]
	return "Decided " + by + ": " + d.Result + "."
}

func (d Decision) item() timeline.Item {
	return timeline.Decision.By(timeline.Holdpoint, d.Words()).And(d.Why).As(string(d.By)).Ending(d.Result)
}

func (v Void) item() timeline.Item {
	return timeline.Decision.By(timeline.Holdpoint, "The allow was voided before it left.").And(v.Why)
}

func withholdItem(v Void) timeline.Item {
	return timeline.Decision.By(timeline.Holdpoint, "The allow is withheld, and goes no further.").And(v.Why)
}

func (b Bypass) item() timeline.Item {
	words := "The call went around Holdpoint: it had no allow, and the rule " + b.Rule.Name + " matches it."
	item := timeline.Error.By(timeline.Holdpoint, words).And(b.Doubt).As(string(b.Route))
	if b.Stopped {
		return item.And("The session was stopped for it.").Ending(timeline.Stopped)
	}
	return item
}

// Who names the worker at the start of a sentence.
func (claim Claim) Who() string {
	if claim.Gateway {
		return "The gateway, for the token " + claim.Worker + ","
	}
	return "The worker " + claim.Worker
}

func (claim Claim) item() timeline.Item {
	if claim.Refused != "" {
		words := claim.Who() + " claimed the call, and was turned away"
		item := timeline.Claim.By(timeline.Worker, words+".").Quoting(words + ": " + claim.Refused)
		return item.Account(claim.Worker).Ending(timeline.Refused)
	}
	return timeline.Claim.By(timeline.Worker, claim.Who()+" claimed the call, to run it.").Account(claim.Worker)
}

// To names whom the call was granted to.
func (g Grant) To() string {
	if g.Gateway {
		return "the gateway"
	}
	return "the worker " + g.Worker
}

func (g Grant) item() timeline.Item {
	text := "Granted to " + g.To() + ", once, with the idempotency key " + g.Key + "."
	if g.Twins > 0 {
		text += fmt.Sprintf(" The request fitted %d identical calls, and this is the oldest that Holdpoint allowed.", g.Twins+1)
	}
	return timeline.Grant.By(timeline.Holdpoint, text)
}

// Words says what the worker made of its run.
func (r Report) Words() string {
	switch {
	case r.NotSent:
		return "The gateway could not send the call, so nothing reached the system."
	case r.Gateway && r.Failed:
		return "The system answered the gateway that the call failed."
	case r.Gateway:
		return "The system answered the gateway that the call succeeded."
	case r.Failed:
		return "The worker reported that the tool failed."
	}
	return "The worker reported that the tool succeeded."
}

func (r Report) outcome() string {
	switch {
	case r.NotSent:
		return "not_sent"
	case r.Failed:
		return timeline.Failed
	}
	return timeline.Succeeded
}

func tellReport(e evidence.Entry) timeline.Item {
	r := fold.Read[Report](e.Data)
	return placed(withBody(timeline.Report.By(timeline.Worker, r.Words()).Ending(r.outcome()), e), e)
}

// withBody quotes the entry's body under the item's text.
func withBody(item timeline.Item, e evidence.Entry) timeline.Item {
	if len(e.Body) == 0 {
		return item
	}
	return item.Quoting(item.Text + "\n" + string(e.Body))
}

func (u Unreported) item() timeline.Item {
	item := timeline.Error.By(timeline.Holdpoint, "The outcome is unknown.").Ending(string(CauseOutcomeUnknown))
	if u.Why != "" {
		return item.Quoting("The outcome is unknown: " + u.Why + ".")
	}
	return item.Quoting("The worker's report is overdue, so the outcome is unknown.")
}

func (k KeptSession) item() timeline.Item {
	const text = "The session's content was erased, under the list in entry %d and the signature in entry %d."
	return timeline.Erased.By(timeline.Holdpoint, fmt.Sprintf(text, k.Erasure, k.Signature))
}

// Words tells all that an erasure keeps of a signature on a call.
func (s Signer) Words() string {
	return fmt.Sprintf("The account %s signed %s at %s.", s.User, s.Decision, prose.UTC(s.Signed))
}

func (k KeptCall) item() timeline.Item {
	text := fmt.Sprintf("An erased call to %s, recorded at %s, is in the class %q.", k.Tool, prose.UTC(k.Time), k.Class.Label())
	for _, signer := range k.Signers {
		text += " " + signer.Words()
	}
	return timeline.Erased.By(timeline.Holdpoint, text)
}

func tellKeptException(e evidence.Entry) timeline.Item {
	text := fmt.Sprintf("The erased exception %s had the cause %q.", e.Key, fold.Read[KeptException](e.Data).Cause.Label())
	return placed(timeline.Erased.By(timeline.Holdpoint, text), e)
}
