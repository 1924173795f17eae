package call

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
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
	KindUnreported = "unreported" // no data: the time for a report is up

	// An erasure writes these after evidence.KindErased, whose data is a KeptSession. They are all
	// that outlives it, so a field is added to their types only with care.
	KindKeptCall      = "kept-call"      // KeptCall; the key is the call's id
	KindKeptException = "kept-exception" // KeptException; the key is the exception's id
)

// kind is all that Holdpoint does with the entries of one kind.
type kind struct {
	fold     folder
	tell     teller
	remark   bool                                  // a call's dossier lists it among its remarks
	inRecord func(RecordPack, evidence.Entry) bool // whether the pack of a record holds it
}

const remark, noRemark = true, false

// kinds has no field names, so that a row which lacks a column does not compile.
var kinds = map[string]kind{
	KindEvent:      {foldEvent, tellEvent, noRemark, ifEventShowsNoOtherRecord},
	KindSession:    {foldSession, bookkeeping, noRemark, always},
	KindThread:     {foldThread, bookkeeping, noRemark, always},
	KindCatchUp:    {onSession((*Ledger).caughtUp), bookkeeping, noRemark, always},
	KindLost:       {onSession((*Ledger).lost), tells(Lost.item), noRemark, always},
	KindMerge:      {onSession((*Ledger).merged), bookkeeping, noRemark, always},
	KindAssignment: {onSession((*Ledger).assigned), bookkeeping, noRemark, always},
	KindDrift:      {onSession((*Ledger).drifted), bookkeeping, noRemark, always},

	KindSend:        {onSession((*Ledger).sent), bookkeeping, noRemark, ifItAnswersACall},
	KindInstruction: {onSession((*Ledger).instructed), tells(Instruction.item), noRemark, ifItIsNoMessage},
	KindReply:       {onSession((*Ledger).replied), tells(Reply.item), noRemark, withItsSend},

	KindGap:                {foldGap, bookkeeping, noRemark, withItsKey},
	KindVerdict:            {onCall((*Ledger).judged), tells(Verdict.item), noRemark, withItsKey},
	KindLink:               {onCall((*Ledger).linked), bookkeeping, noRemark, withItsKey},
	KindLookup:             {onCall((*Ledger).lookedUp), tells(Lookup.item), remark, withItsKey},
	KindEffect:             {onCall((*Ledger).tookEffect), tells(Effect.item), remark, withItsKey},
	KindEscalation:         {onCall((*Ledger).escalated), tells(escalationItem), remark, withItsKey},
	KindOwner:              {foldOwner, tells(Owner.item), remark, withItsKey},
	evidence.KindSignature: {foldSignature, tellSignature, noRemark, withItsKey},
	KindLapse:              {onCall((*Ledger).lapsed), tells(Lapse.item), remark, withItsKey},
	KindRefusal:            {changesNothing, tells(Refusal.item), noRemark, withItsKey},
	KindDecision:           {onCall((*Ledger).decided), tells(Decision.item), noRemark, withItsKey},
	KindVoid:               {onCall((*Ledger).voided), tells(Void.item), noRemark, withItsKey},
	KindWithhold:           {onCall((*Ledger).withheld), tells(withholdItem), remark, withItsKey},
	KindBypass:             {onCall((*Ledger).bypassed), tells(Bypass.item), remark, withItsKey},
	KindClaim:              {onCall((*Ledger).claimed), tells(Claim.item), remark, withItsKey},
	KindGrant:              {onCall((*Ledger).granted), tells(Grant.item), remark, withItsKey},
	KindReport:             {onCall((*Ledger).reported), tellReport, noRemark, withItsKey},
	KindUnreported:         {onCall((*Ledger).unreported), tells(unreportedItem), remark, withItsKey},

	evidence.KindErased: {onSession((*Ledger).keptSession), tells(KeptSession.item), noRemark, always},
	KindKeptCall:        {onKept((*Ledger).keptCall), tells(KeptCall.item), noRemark, withItsKey},
	KindKeptException:   {onKept((*Ledger).keptException), tellKeptException, noRemark, ifItNamesACallOrNone},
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

func bookkeeping(evidence.Entry) timeline.Item { return timeline.Item{} }

// tells makes a teller for entries whose data is a T.
func tells[T any](item func(T) timeline.Item) teller {
	return func(e evidence.Entry) timeline.Item { return placed(item(fold.Read[T](e.Data)), e) }
}

// Tell puts a session's entry, or any signature, in words. They may hold credentials.
func Tell(e evidence.Entry) timeline.Item {
	k, known := kinds[e.Kind]
	if !known || e.Erased() {
		return timeline.Item{}
	}
	return k.tell(e)
}

// IsRemark reports whether a call's dossier lists the entries of a kind among its remarks.
func IsRemark(kind string) bool { return kinds[kind].remark }

// InRecordPack reports whether the pack of a record holds a session's entry.
func InRecordPack(p RecordPack, e evidence.Entry) bool {
	k, known := kinds[e.Kind]
	return known && !e.Erased() && k.inRecord(p, e)
}
