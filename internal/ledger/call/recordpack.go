package call

import (
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// RecordPack is what the pack of one record holds of a session so far. It leaves out all that could
// tell of other records: their calls, and the messages around them.
type RecordPack struct {
	HasCall      func(id string) bool // the call is on the record
	HasException func(id string) bool
	HasEntry     func(seq int64) bool
}

func always(RecordPack, evidence.Entry) bool { return true }

// withItsKey keeps an entry with the call or the exception that it is about.
func withItsKey(p RecordPack, e evidence.Entry) bool {
	return p.HasCall(e.Key) || (IsExceptionID(e.Key) && p.HasException(e.Key))
}

func withItsSend(p RecordPack, e evidence.Entry) bool {
	return p.HasEntry(fold.Read[Reply](e.Data).Send)
}

func ifEventShowsNoOtherRecord(p RecordPack, e evidence.Entry) bool {
	event := wire.ParseEvent(e.Body)
	aboutTheSession := event.Status != nil || event.Update != nil ||
		slices.Contains([]string{wire.Interrupt, wire.SessionDeleted, wire.ThreadCreated, wire.ModelRequest}, event.Type)
	return aboutTheSession || p.HasCall(event.CallID())
}

func ifItAnswersACall(p RecordPack, e evidence.Entry) bool {
	return slices.ContainsFunc(fold.Read[Send](e.Data).Answers, func(a wire.Answer) bool { return p.HasCall(a.Call) })
}

func ifItIsNoMessage(_ RecordPack, e evidence.Entry) bool {
	return fold.Read[Instruction](e.Data).Message == ""
}

func ifItNamesACallOrNone(p RecordPack, e evidence.Entry) bool {
	calls := fold.Read[KeptException](e.Data).Calls
	return len(calls) == 0 || slices.ContainsFunc(calls, p.HasCall)
}
