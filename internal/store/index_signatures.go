package store

import (
	"encoding/hex"
	"strconv"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// Signed is a signature in the list of what a person signed.
type Signed struct {
	evidence.Signature
	Passkey string `json:"passkey,omitzero"` // see PasskeyName
	Erased  bool   `json:"erased,omitzero"`  // it has only what an erasure keeps
}

// PasskeyName spells a key's id as text.
func PasskeyName(id []byte) string { return hex.EncodeToString(id) }

// signatureRows returns the rows for an entry that has just been folded. l is nil for one about the service.
func signatureRows(e evidence.Entry, l *call.Ledger) ([]row, error) {
	all, err := signaturesIn(e, l)
	var set rowSet
	for i, s := range all {
		var callSeq, attempted int64
		if l != nil && s.Subject.Call != "" {
			if c := l.Call(e.Key); c != nil {
				callSeq, attempted = c.Seq, micros(c.When())
			}
		}
		id := strconv.FormatInt(e.Seq, 10) + " " + strconv.Itoa(i)
		set.add(signatureTable, s, e.Session, id, e.Seq, micros(s.Time), s.User, string(s.Act), s.Passkey, callSeq, attempted, s.Erased)
	}
	if err != nil {
		return nil, err
	}
	return set.rows, set.err
}

func signaturesIn(e evidence.Entry, l *call.Ledger) (all []Signed, _ error) {
	switch {
	case e.Erased():
		return nil, nil
	case e.Kind == evidence.KindSignature:
		signature, proof, err := evidence.ParseSignature(e)
		s := Signed{Signature: signature}
		if proof.Assertion != nil {
			s.Passkey = PasskeyName(proof.Assertion.Key)
		}
		return []Signed{s}, err
	case e.Kind == call.KindKeptCall && l != nil:
		c := l.Call(e.Key)
		subject := evidence.Subject{Session: c.Session, Call: c.ID, Tool: c.Tool.String()}
		for _, s := range c.Signers() {
			statement := evidence.Statement{Act: evidence.ActDecide, Subject: subject, Decision: s.Decision, User: s.User}
			all = append(all, Signed{Signature: evidence.Signature{Seq: e.Seq, Time: s.Signed, Statement: statement}, Erased: true})
		}
	case e.Kind == call.KindKeptException && l != nil:
		for _, s := range l.Exception(e.Key).Dispositions {
			all = append(all, Signed{Signature: s, Erased: true})
		}
	}
	return all, nil
}
