package gate

import (
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// lapseApprovals withdraws those approvals of a waiting call that their signers could no longer give.
func (o op) lapseApprovals(l *call.Ledger, c *call.Call) {
	if !c.Waiting() {
		return
	}
	for _, s := range c.Signatures {
		if why := o.lostAuthority(l, s); why != "" {
			o.appendOn(c, call.KindLapse, call.Lapse{User: s.User, Why: why})
		}
	}
}

// lostAuthority says why the signer of an approval could not give it now. It is empty if they could.
func (o op) lostAuthority(l *call.Ledger, s evidence.Signature) string {
	signer, now := o.Service().Accounts[s.User], o.Now()
	switch {
	case !signer.Signs(now) || !slices.Contains(signer.ApproverRoles(l.Workflow, now), s.Role):
		return "they no longer have the authority for it"
	case o.Service().HasStarted(signer, &l.Session):
		return "they started the session"
	case o.Service().HasMessaged(signer, &l.Session):
		return "they sent the session a message"
	}
	return ""
}

// lapseAfterMessage withdraws the approvals of whoever has messaged the session. An allow that rests on
// one is void, unless it has left.
func (o op) lapseAfterMessage(l *call.Ledger) {
	byMessenger := func(s evidence.Signature) bool {
		return o.Service().HasMessaged(o.Service().Accounts[s.User], &l.Session)
	}
	for _, c := range l.AwaitingResult() {
		if c.Voidable() && slices.ContainsFunc(c.Signatures, byMessenger) {
			why := "One of its signers sent the session a message before the allow was delivered."
			o.appendOn(c, call.KindVoid, call.Void{Why: why})
		}
		o.lapseApprovals(l, c)
	}
}
