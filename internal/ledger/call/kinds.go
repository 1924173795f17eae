package call

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// The kinds of entry that concern one session, each with the type of its data.
const (
	KindEvent      = "event"      // Receipt; the key is the event's id and the body is the event
	KindSession    = "session"    // Receipt; the body is the session object
	KindThread     = "thread"     // Receipt; the body is the thread object
	KindCatchUp    = "catch-up"   // CatchUp
	KindLost       = "lost"       // Lost
	KindMerge      = "merge"      // Merge
	KindAssignment = "assignment" // Assignment
	KindDrift      = "drift"      // Drift

	KindProxied   = "proxied"   // Proxied; the body has the agent as it was asked for, and as it was sent
	KindForwarded = "forwarded" // Forwarded; the body is the same, for a change to the agent
	KindDetour    = "detour"    // Detour

	KindUnmatched = "unmatched" // Unmatched; the session is a StandIn, and the body is the start of the arguments, masked

	KindSend        = "send"        // Send
	KindInstruction = "instruction" // Instruction
	KindReply       = "reply"       // Reply

	// The key of these is a call's id.
	KindGap        = "gap"        // no data: history has failed to account for the call
	KindVerdict    = "verdict"    // Verdict
	KindLink       = "link"       // Linking
	KindLookup     = "lookup"     // Fetched
	KindEffect     = "effect"     // Effect
	KindEscalation = "escalation" // no data: the review has become overdue
	KindOwner      = "owner"      // Owner; the key can be an exception's id too
	KindLapse      = "lapse"      // Lapse
	KindRefusal    = "refusal"    // Refusal
	KindDecision   = "decision"   // Decision
	KindVoid       = "void"       // Void
	KindWithhold   = "withhold"   // Void: an allow that may have left, and no longer stands, is not sent again
	KindBypass     = "bypass"     // Bypass
	KindClaim      = "claim"      // Claim
	KindGrant      = "grant"      // Grant
	KindReport     = "report"     // Report
	KindUnreported = "unreported" // Unreported

	// An erasure writes these after evidence.KindErased, whose data is a KeptSession. They are all
	// that outlives it, so a field is added to their types only with care.
	KindKeptCall      = "kept-call"      // KeptCall; the key is the call's id
	KindKeptException = "kept-exception" // KeptException; the key is the exception's id
)

// kind is all that Holdpoint does with the entries of one kind.
type kind struct {
	fold      folder
	tell      teller
	inHistory bool                                  // a call's dossier has no field for it, and lists it among its remarks
	inRecord  func(RecordPack, evidence.Entry) bool // whether the pack of a record holds it
}

const inHistory, notInHistory = true, false

// The rows name no fields, so that one which lacks a column does not compile.
var kinds = map[string]kind{
	KindEvent:      {foldEvent, tellEvent, notInHistory, ifEventShowsNoOtherRecord},
	KindSession:    {foldSession, bookkeeping("Recorded the session's settings."), notInHistory, always},
	KindThread:     {foldThread, bookkeeping("Recorded a thread's settings."), notInHistory, always},
	KindCatchUp:    {onSession((*Ledger).caughtUp), bookkeeping("Read the history to its end."), notInHistory, always},
	KindLost:       {onSession((*Ledger).lost), tells(Lost.item), notInHistory, always},
	KindMerge:      {onSession((*Ledger).merged), tells(Merge.item), notInHistory, always},
	KindAssignment: {onSession((*Ledger).assigned), tells(Assignment.item), notInHistory, always},
	KindDrift:      {onSession((*Ledger).drifted), tells(Drift.item), notInHistory, always},

	KindProxied:   {onSession((*Ledger).proxied), tells(Proxied.item), notInHistory, always},
	KindForwarded: {onSession((*Ledger).forwarded), tells(Forwarded.item), notInHistory, always},
	KindDetour:    {onSession((*Ledger).detoured), tells(Detour.item), notInHistory, always},

	KindUnmatched: {onSession((*Ledger).unmatched), tellUnmatched, notInHistory, always},

	KindSend:        {onSession((*Ledger).sent), tells(Send.item), notInHistory, ifItAnswersACall},
	KindInstruction: {onSession((*Ledger).instructed), tells(Instruction.item), notInHistory, ifItIsNoMessage},
	KindReply:       {onSession((*Ledger).replied), tells(Reply.item), notInHistory, withItsSend},

	KindGap:                {foldGap, bookkeeping("History does not account for the call."), notInHistory, withItsKey},
	KindVerdict:            {onCall((*Ledger).judged), tells(Verdict.item), notInHistory, withItsKey},
	KindLink:               {onCall((*Ledger).linked), bookkeeping("Linked the call to a record."), notInHistory, withItsKey},
	KindLookup:             {onCall((*Ledger).lookedUp), tells(Lookup.item), inHistory, withItsKey},
	KindEffect:             {onCall((*Ledger).tookEffect), tells(Effect.item), inHistory, withItsKey},
	KindEscalation:         {onCall((*Ledger).escalated), tells(escalationItem), inHistory, withItsKey},
	KindOwner:              {foldOwner, tells(Owner.item), inHistory, withItsKey},
	evidence.KindSignature: {foldSignature, tellSignature, notInHistory, withItsKey},
	KindLapse:              {onCall((*Ledger).lapsed), tells(Lapse.item), inHistory, withItsKey},
	KindRefusal:            {changesNothing, tells(Refusal.item), notInHistory, withItsKey},
	KindDecision:           {onCall((*Ledger).decided), tells(Decision.item), notInHistory, withItsKey},
	KindVoid:               {onCall((*Ledger).voided), tells(Void.item), notInHistory, withItsKey},
	KindWithhold:           {onCall((*Ledger).withheld), tells(withholdItem), inHistory, withItsKey},
	KindBypass:             {onCall((*Ledger).bypassed), tells(Bypass.item), inHistory, withItsKey},
	KindClaim:              {onCall((*Ledger).claimed), tells(Claim.item), inHistory, withItsKey},
	KindGrant:              {onCall((*Ledger).granted), tells(Grant.item), inHistory, withItsKey},
	KindReport:             {onCall((*Ledger).reported), tellReport, notInHistory, withItsKey},
	KindUnreported:         {onCall((*Ledger).unreported), tells(Unreported.item), inHistory, withItsKey},

	evidence.KindErased: {onSession((*Ledger).keptSession), tells(KeptSession.item), notInHistory, always},
	KindKeptCall:        {onKept((*Ledger).keptCall), tells(KeptCall.item), notInHistory, withItsKey},
	KindKeptException:   {onKept((*Ledger).keptException), tellKeptException, notInHistory, ifItNamesACallOrNone},
}

// noData is the data of the kinds that have none.
type noData struct{}

// A folder takes an entry into its session's ledger.
type folder func(*Ledger, evidence.Entry) error

func changesNothing(*Ledger, evidence.Entry) error { return nil }

// onSession makes a folder for entries whose data is a T.
func onSession[T any](apply func(*Ledger, T)) folder {
	return func(l *Ledger, e evidence.Entry) error {
		return fold.With(e, func(data T) { apply(l, data) })
	}
}

// onCall is onSession for entries that change the call which their key names.
func onCall[T any](apply func(*Ledger, *Call, T)) folder {
	return func(l *Ledger, e evidence.Entry) error {
		return fold.With(e, func(data T) {
			l.change(e.Key, func(c *Call) { apply(l, c, data) })
		})
	}
}

// A teller puts an entry in words.
type teller func(evidence.Entry) timeline.Item

// bookkeeping makes a teller for entries that only the feed tells.
func bookkeeping(words string) teller {
	return func(e evidence.Entry) timeline.Item {
		return placed(timeline.Bookkeeping.By(timeline.Holdpoint, words), e)
	}
}

// tells makes a teller for entries whose data is a T.
func tells[T any](item func(T) timeline.Item) teller {
	return func(e evidence.Entry) timeline.Item { return placed(item(fold.Read[T](e.Data)), e) }
}

// Tell puts a session's entry, or any signature, in words. They may hold credentials.
func Tell(e evidence.Entry) timeline.Item {
	k, known := kinds[e.Kind]
	switch {
	case e.Erased():
		return timeline.Bookkeeping.By(timeline.Holdpoint, "The entry's content has been erased.").Ending("erased")
	case !known:
		return timeline.Bookkeeping.By(timeline.Holdpoint, "This release does not know the entry's kind.")
	}
	return k.tell(e)
}

// TellGist is Tell for a reader of the item's gist. It leaves an event's content, which can be large, undecoded.
func TellGist(e evidence.Entry) timeline.Item {
	if e.Kind == KindEvent && !e.Erased() {
		return eventGist(e, wire.ParseEvent(e.Body))
	}
	return Tell(e)
}

// IsRemark reports whether a call's dossier lists the entries of a kind among its remarks.
func IsRemark(kind string) bool { return kinds[kind].inHistory }

// InRecordPack reports whether the pack of a record holds a session's entry.
func InRecordPack(p RecordPack, e evidence.Entry) bool {
	k, known := kinds[e.Kind]
	return known && !e.Erased() && k.inRecord(p, e)
}
