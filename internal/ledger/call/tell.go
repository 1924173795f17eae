package call

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// placed gives an item its entry, unless it is empty.
func placed(item timeline.Item, e evidence.Entry) timeline.Item {
	if item.Kind == "" {
		return item
	}
	item.Entry, item.Time = e.Seq, e.Time
	if !IsExceptionID(e.Key) {
		item.Call = e.Key
	}
	return item
}

func tellEvent(entry evidence.Entry) timeline.Item {
	e := wire.ParseEvent(entry.Body)
	item := eventItem(e)
	// A subagent's history repeats each answer.
	repeated := item.Kind == timeline.Confirmation && fold.Read[Receipt](entry.Data).Thread != ""
	if item.Kind == "" || repeated {
		return timeline.Item{}
	}
	item.Entry, item.Call = entry.Seq, e.CallID()
	item.Time, item.Untimed = cmp.Or(e.At, entry.Time), e.At.IsZero()
	return item
}

// sessionError is as much of a session.error event as is told.
type sessionError struct {
	Error struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
}

func eventItem(e wire.Event) timeline.Item {
	status := func(text string) timeline.Item { return timeline.Status.By(timeline.Platform, text) }
	ofSession := e.Status != nil && !e.Status.OfThread
	switch {
	case e.Call != nil:
		return timeline.Item{Kind: timeline.Call, Who: timeline.Agent, Text: string(e.Call.Input), Tool: e.Call.Tool.String()}
	case e.Answer != nil:
		return timeline.Confirmation.By(timeline.Platform, "Confirmed: "+e.Answer.Result+".")
	case e.Result != nil && e.Result.Failed:
		return timeline.Result.By(timeline.Platform, "Error: "+secret.MaskFailure(e.Text()))
	case e.Result != nil:
		return timeline.Result.By(timeline.Platform, e.Text())
	case ofSession && e.Status.StopReason != "":
		return status("The session is " + e.Status.Name + " (" + prose.Spaced(e.Status.StopReason) + ").")
	case ofSession:
		return status("The session is " + e.Status.Name + ".")
	case e.Update != nil:
		return status("The session was updated.")
	case e.Type == wire.Interrupt:
		return status("The session was interrupted.")
	case e.Type == wire.SessionDeleted:
		return status("The session was deleted.")
	case e.Type == "user.message":
		return timeline.Message.By(timeline.User, e.Text())
	case e.Type == "agent.message":
		return timeline.Message.By(timeline.Agent, e.Text())
	case e.Type == wire.SessionError:
		failure := fold.Read[sessionError](e.Raw).Error // it can quote an MCP server's URL
		return timeline.Error.By(timeline.Platform, secret.MaskFailure(cmp.Or(failure.Message, failure.Type)))
	}
	return timeline.Item{}
}

func (lost Lost) item() timeline.Item {
	switch {
	case lost.Erased:
		return timeline.Error.By(timeline.Platform, "Events that were erased as "+lost.Cause+" are left out.")
	case lost.StreamOnly:
		return timeline.Item{}
	}
	return timeline.Error.By(timeline.Platform, "History can no longer be read: "+lost.Cause)
}

func (i Instruction) item() timeline.Item {
	switch {
	case i.Stop != 0:
		return timeline.Instruction.By(timeline.Holdpoint, "Interrupted the session for an emergency stop.")
	case i.Message == "":
		return timeline.Instruction.By(i.By, "Interrupted the session.")
	}
	return timeline.Instruction.By(i.By, "Sent a message: "+i.Message)
}

func (r Reply) item() timeline.Item {
	if r.Outcome == Accepted {
		return timeline.Item{}
	}
	return timeline.Error.By(timeline.Platform, fmt.Sprintf("What Holdpoint sent in entry %d is %s: %s", r.Send, r.Outcome, r.Error))
}

func (v Verdict) item() timeline.Item {
	return timeline.Verdict.By(timeline.Holdpoint, strings.TrimSpace("The policy says "+string(v.Then)+". "+v.Why))
}

func (k Lookup) item() timeline.Item {
	switch {
	case k.Error != "":
		return timeline.Error.By(timeline.Holdpoint, "The record could not be looked up: "+k.Error+".")
	case len(k.Mismatches) > 0:
		return timeline.Error.By(timeline.Holdpoint, k.mismatchWords())
	case k.After:
		return timeline.Record.By(timeline.Holdpoint, "After the call, a lookup showed the record at version "+k.Version+".")
	}
	return timeline.Record.By(timeline.Holdpoint, "A lookup showed the record at version "+k.Version+".")
}

func (effect Effect) item() timeline.Item {
	var parts []string
	if effect.Version != "" {
		parts = append(parts, "the new version "+effect.Version)
	}
	if effect.AuditID != "" {
		parts = append(parts, "the audit id "+effect.AuditID)
	}
	return timeline.Record.By(timeline.Holdpoint, "The output gives "+strings.Join(parts, " and ")+".")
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
	return placed(timeline.Item{Kind: timeline.Signature, Who: s.Name, Text: s.String(), Signature: &s}, e)
}

func (lapse Lapse) item() timeline.Item {
	why := cmp.Or(lapse.Why, "they no longer have the authority for it")
	return timeline.Review.By(timeline.Holdpoint, "The approval of "+lapse.User+" lapsed, as "+why+".")
}

func (r Refusal) item() timeline.Item {
	return timeline.Review.By(r.User, "A signing by "+r.User+" was refused: "+r.Cause)
}

// Words says who made the decision, and what it is.
func (d Decision) Words() string {
	by := map[Decider]string{ByHuman: "by signature", ByRule: "by rule", BySystem: "by the system"}[d.By]
	return "Decided " + by + ": " + d.Result + "."
}

func (d Decision) item() timeline.Item {
	return timeline.Decision.By(timeline.Holdpoint, d.Words()+" "+d.Why)
}

func (v Void) item() timeline.Item {
	return timeline.Decision.By(timeline.Holdpoint, "The allow was voided before it left. "+v.Why)
}

func withholdItem(v Void) timeline.Item {
	return timeline.Decision.By(timeline.Holdpoint, "The allow is withheld, and goes no further. "+v.Why)
}

func (b Bypass) item() timeline.Item {
	text := strings.TrimSpace("The call went around Holdpoint: it had no allow, and the rule " + b.Rule.Name + " matches it. " + b.Doubt)
	if b.Stopped {
		text += " The session was stopped for it."
	}
	return timeline.Error.By(timeline.Holdpoint, text)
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
		return timeline.Claim.By(timeline.Worker, claim.Who()+" claimed the call, and was turned away: "+claim.Refused)
	}
	return timeline.Claim.By(timeline.Worker, claim.Who()+" claimed the call, to run it.")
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

func tellReport(e evidence.Entry) timeline.Item {
	text := fold.Read[Report](e.Data).Words()
	if len(e.Body) > 0 {
		text += "\n" + string(e.Body)
	}
	return placed(timeline.Report.By(timeline.Worker, text), e)
}

func (u Unreported) item() timeline.Item {
	if u.Why != "" {
		return timeline.Error.By(timeline.Holdpoint, "The outcome is unknown: "+u.Why+".")
	}
	return timeline.Error.By(timeline.Holdpoint, "The worker's report is overdue, so the outcome is unknown.")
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
