package service

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
)

// Pack is what an inspection pack is about, and what it holds so far.
type Pack struct {
	ByPeriod    bool                 // otherwise it is about a record or a session
	InPeriod    func(seq int64) bool // the entry was recorded in the pack's period
	HasEntry    func(seq int64) bool
	HasSession  func(id string) bool
	HasWorkflow func(name string) bool // whoever takes the pack may read it
	HasSigner   func(user string) bool
	HasErasure  func(seq int64) bool // the list in the entry took one of the pack's sessions
}

// InPack reports whether a pack holds an entry that belongs to no session.
func InPack(p Pack, e evidence.Entry) bool {
	k, known := kinds[e.Kind]
	return known && k.inPack(p, e)
}

func inEveryPack(Pack, evidence.Entry) bool { return true }

func inItsOwnPeriod(p Pack, e evidence.Entry) bool { return p.InPeriod(e.Seq) }

// inPacksByPeriod takes an entry whenever it was recorded, since a period is reviewed after it has ended.
// The rules below do so too, and add the other packs that an entry bears on.
func inPacksByPeriod(p Pack, _ evidence.Entry) bool { return p.ByPeriod }

func withTheSessionsItStops(p Pack, e evidence.Entry) bool {
	stop := fold.Read[Stop](e.Data)
	if stop.Workflow != "" {
		return p.HasWorkflow(stop.Workflow)
	}
	return p.ByPeriod || stop.Session == "" || p.HasSession(stop.Session)
}

func withTheSessionsItErased(p Pack, e evidence.Entry) bool { return p.ByPeriod || p.HasErasure(e.Seq) }

func withItsSignatures(p Pack, e evidence.Entry) bool { return p.ByPeriod || p.HasSigner(e.Key) }

// withItsSubject keeps a signature with what was signed. An account is there only for its keys, and
// its confirmation would bring in the account of another signer.
func withItsSubject(p Pack, e evidence.Entry) bool {
	s := fold.Read[evidence.Statement](e.Body)
	return p.ByPeriod || (s.Act != evidence.ActConfirm && p.HasEntry(s.Subject.Entry))
}

// withItsWorkflow puts a document in every pack whose taker may read it.
func withItsWorkflow(p Pack, e evidence.Entry) bool {
	return p.HasWorkflow(fold.Read[Heading](e.Data).Workflow)
}
