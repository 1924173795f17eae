package gate

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// accepts returns the words that a statement accepts. One that was prepared with them keeps them,
// though its signer has signed another meanwhile.
func (o op) accepts(s evidence.Statement) string {
	if s.Accepts == service.SignatureWords {
		return s.Accepts
	}
	return o.Service().Accounts[s.User].ToAccept()
}

// recordAcceptance puts the words that a user's signature accepts on their account, where no erasure reaches them.
func (o op) recordAcceptance(user string) {
	a := *o.Service().Accounts[user]
	if a.ToAccept() == "" {
		return
	}
	a.Change = a.Accept(o.Now())
	a.By, a.Reason, a.Entry = user, "", 0
	o.Append(store.Record{Kind: service.KindAccount, Key: user, Data: a})
}
