package dossier

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Item is one thing that happened in a session. Who and Text come from agents and people, so
// whoever shows them has to keep them text.
type Item struct {
	Entry int64     `json:"entry"`
	Time  time.Time `json:"time"` // the platform's clock for its own events, otherwise ours
	Kind  Kind      `json:"kind"`
	Who   string    `json:"who"` // a person, or one of User, Agent, Platform, Worker and Holdpoint
	Text  string    `json:"text"`
	Call  string    `json:"call_id,omitzero"`
	Tool  string    `json:"tool,omitzero"` // of a call, whose Text is its input as received, but for credentials

	Signature *evidence.Signature `json:"signature,omitzero"`
	Untimed   bool                `json:"untimed,omitzero"` // the platform gave the event no time, so Time is ours
}

// Kind is the kind of an Item.
type Kind string

// The kinds.
const (
	KindMessage      Kind = "message"
	KindCall         Kind = "call"
	KindVerdict      Kind = "verdict"
	KindReview       Kind = "review" // an owner, an escalation, a lapse or a refused signing
	KindSignature    Kind = "signature"
	KindDecision     Kind = "decision"
	KindConfirmation Kind = "confirmation"
	KindClaim        Kind = "claim"
	KindGrant        Kind = "grant"
	KindReport       Kind = "report"
	KindRecord       Kind = "record" // a lookup, or what an output says of the record
	KindResult       Kind = "result"
	KindInstruction  Kind = "instruction"
	KindStatus       Kind = "status"
	KindErased       Kind = "erased" // an erasure, or what it kept
	KindError        Kind = "error"
)

// Those who are not named people.
const (
	User      = "user"
	Agent     = "agent"
	Platform  = "platform"
	Worker    = "worker"
	Holdpoint = "Holdpoint"
)

// Timeline returns up to limit items of a session from an entry on, in the order of the log, and
// the entry from which to go on. Fewer than limit means that there are no more for now.
func Timeline(ctx context.Context, r store.Reader, session string, from int64, limit int) (items []Item, next int64, err error) {
	for len(items) < limit {
		entries, err := r.TimelineEntries(ctx, session, from, limit-len(items))
		if err != nil || len(entries) == 0 {
			return items, from, err
		}
		items, from = append(items, itemsOf(entries)...), entries[len(entries)-1].Seq+1
	}
	return items, from, nil
}

// TimelineBefore returns the last limit items of a session before an entry, in the order of the log.
func TimelineBefore(ctx context.Context, r store.Reader, session string, before int64, limit int) (items []Item, err error) {
	for len(items) < limit {
		entries, err := r.TimelineEntriesBefore(ctx, session, before, limit-len(items))
		if err != nil || len(entries) == 0 {
			return items, err
		}
		items, before = append(itemsOf(entries), items...), entries[0].Seq
	}
	return items, nil
}

// leadDepth is how many items on either side of a call's entry are searched for what led up to it.
const leadDepth = 200

// LeadUp returns the user's last message before a call, if it is near enough, and the agent's
// messages, calls and results since.
func LeadUp(ctx context.Context, r store.Reader, c *call.Call) (request *Item, steps []Item, err error) {
	before, err := TimelineBefore(ctx, r, c.Session, c.Seq, leadDepth)
	if err != nil {
		return nil, nil, err
	}
	// A stream can bring the call before history brings what came first.
	after, _, err := Timeline(ctx, r, c.Session, c.Seq+1, leadDepth)
	steps = slices.DeleteFunc(append(before, after...), func(i Item) bool {
		later := i.Time.After(c.At) || i.Entry > c.Seq && i.Time.Equal(c.At)
		return later || i.Kind != KindMessage && i.Kind != KindCall && i.Kind != KindResult
	})
	slices.SortStableFunc(steps, func(a, b Item) int { return a.Time.Compare(b.Time) })
	for i, step := range slices.Backward(steps) {
		if step.Kind == KindMessage && step.Who == User {
			return &step, steps[i+1:], err
		}
	}
	return nil, steps, err
}

var deciders = map[call.Decider]string{call.ByHuman: "by signature", call.ByRule: "by rule", call.BySystem: "by the system"}

// Ruling says who made a decision, and what it is.
func Ruling(d call.Decision) string { return "Decided " + deciders[d.By] + ": " + d.Result + "." }

func itemsOf(entries []evidence.Entry) (items []Item) {
	for _, e := range entries {
		if item := itemOf(e); item.Kind != "" {
			items = append(items, item)
		}
	}
	return items
}

// itemOf tells an entry. The item has no Kind if the entry is only bookkeeping. Its text is masked
// here, since lists and pages go on to shorten it.
func itemOf(e evidence.Entry) Item {
	item := wholeItemOf(e)
	item.Text = secret.Mask(item.Text)
	return item
}

func wholeItemOf(e evidence.Entry) Item {
	tell := func(kind Kind, who, text string) Item {
		item := Item{Entry: e.Seq, Time: e.Time, Kind: kind, Who: who, Text: text}
		if !call.IsExceptionID(e.Key) {
			item.Call = e.Key
		}
		return item
	}
	if e.Erased() {
		return Item{}
	}
	switch e.Kind {
	case evidence.KindErased, call.KindKeptCall, call.KindKeptException:
		return keptItem(e)
	case call.KindEvent:
		return eventItem(e)
	case call.KindVerdict:
		v := data[call.Verdict](e.Data)
		return tell(KindVerdict, Holdpoint, strings.TrimSpace("The policy says "+string(v.Then)+". "+v.Why))
	case call.KindEscalation:
		return tell(KindReview, Holdpoint, "The review became overdue, and was escalated.")
	case call.KindOwner:
		switch o := data[call.Owner](e.Data); o.User {
		case "":
			return tell(KindReview, o.By, "Left without an owner by "+o.By+".")
		case o.By:
			return tell(KindReview, o.By, "Taken by "+o.By+".")
		default:
			return tell(KindReview, o.By, "Handed over to "+o.User+" by "+o.By+".")
		}
	case call.KindLapse:
		lapse := data[call.Lapse](e.Data)
		why := cmp.Or(lapse.Why, "they no longer have the authority for it")
		return tell(KindReview, Holdpoint, "The approval of "+lapse.User+" lapsed, as "+why+".")
	case call.KindBypass:
		return tell(KindError, Holdpoint, bypassWords(data[call.Bypass](e.Data)))
	case call.KindRefusal:
		refusal := data[call.Refusal](e.Data)
		return tell(KindReview, refusal.User, "A signing by "+refusal.User+" was refused: "+refusal.Cause)
	case evidence.KindSignature:
		s, _, _ := evidence.ParseSignature(e) // the fold read it when it was appended
		item := tell(KindSignature, s.Name, s.String())
		item.Signature = &s
		return item
	case call.KindDecision:
		d := data[call.Decision](e.Data)
		return tell(KindDecision, Holdpoint, Ruling(d)+" "+d.Why)
	case call.KindVoid:
		return tell(KindDecision, Holdpoint, "The allow was voided before it left. "+data[call.Void](e.Data).Why)
	case call.KindWithhold:
		return tell(KindDecision, Holdpoint, "The allow is withheld, and goes no further. "+data[call.Void](e.Data).Why)
	case call.KindClaim, call.KindGrant, call.KindReport, call.KindUnreported:
		return tell(executionItem(e))
	case call.KindLookup, call.KindEffect:
		kind, text := recordItem(e)
		return tell(kind, Holdpoint, text)
	case call.KindInstruction:
		switch i := data[call.Instruction](e.Data); {
		case i.Stop != 0:
			return tell(KindInstruction, Holdpoint, "Interrupted the session for an emergency stop.")
		case i.Message == "":
			return tell(KindInstruction, i.By, "Interrupted the session.")
		default:
			return tell(KindInstruction, i.By, "Sent a message: "+i.Message)
		}
	case call.KindReply:
		if reply := data[call.Reply](e.Data); reply.Outcome != call.Accepted {
			return tell(KindError, Platform, fmt.Sprintf("What Holdpoint sent in entry %d is %s: %s", reply.Send, reply.Outcome, reply.Error))
		}
	case call.KindLost:
		if lost := data[call.Lost](e.Data); lost.Erased {
			return tell(KindError, Platform, "Events that were erased as "+lost.Cause+" are left out.")
		} else if !lost.StreamOnly {
			return tell(KindError, Platform, "History can no longer be read: "+lost.Cause)
		}
	}
	return Item{}
}

func bypassWords(b call.Bypass) string {
	text := strings.TrimSpace("The call went around Holdpoint: it had no allow, and the rule " + b.Rule.Name + " matches it. " + b.Doubt)
	if b.Stopped {
		text += " The session was stopped for it."
	}
	return text
}

const sessionError = "session.error"

func eventItem(entry evidence.Entry) Item {
	e := wire.ParseEvent(entry.Body)
	tell := func(kind Kind, who, text string) Item {
		at := cmp.Or(e.At, entry.Time)
		return Item{Entry: entry.Seq, Time: at, Kind: kind, Who: who, Text: text, Call: e.CallID(), Untimed: e.At.IsZero()}
	}
	switch {
	case e.Call != nil:
		item := tell(KindCall, Agent, string(e.Call.Input))
		item.Tool = e.Call.Tool.String()
		return item
	case e.Answer != nil && data[call.Receipt](entry.Data).Thread == "": // a subagent's history repeats each answer
		return tell(KindConfirmation, Platform, "Confirmed: "+e.Answer.Result+".")
	case e.Result != nil && e.Result.Failed:
		return tell(KindResult, Platform, "Error: "+secret.MaskFailure(e.Text()))
	case e.Result != nil:
		return tell(KindResult, Platform, e.Text())
	case e.Status != nil && !e.Status.OfThread && e.Status.StopReason != "":
		return tell(KindStatus, Platform, "The session is "+e.Status.Name+" ("+e.Status.StopReason+").")
	case e.Status != nil && !e.Status.OfThread:
		return tell(KindStatus, Platform, "The session is "+e.Status.Name+".")
	case e.Update != nil:
		return tell(KindStatus, Platform, "The session was updated.")
	case e.Type == wire.Interrupt:
		return tell(KindStatus, Platform, "The session was interrupted.")
	case e.Type == wire.SessionDeleted:
		return tell(KindStatus, Platform, "The session was deleted.")
	case e.Type == "user.message":
		return tell(KindMessage, User, e.Text())
	case e.Type == "agent.message":
		return tell(KindMessage, Agent, e.Text())
	case e.Type == sessionError:
		failure := data[struct {
			Error struct {
				Type    string `json:"type"`
				Message string `json:"message"`
			} `json:"error"`
		}](e.Raw).Error
		return tell(KindError, Platform, secret.MaskFailure(cmp.Or(failure.Message, failure.Type))) // it can quote an MCP server's URL
	}
	return Item{}
}

// data reads as much of a T as raw holds. An odd entry is no reason to withhold a timeline.
func data[T any](raw []byte) (v T) {
	_ = json.Unmarshal(raw, &v, rawjson.Lenient)
	return v
}
