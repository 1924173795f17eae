package gate

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

func (o op) noteAct(account *service.Account, subject evidence.Subject) (act, error) {
	_, c, err := o.subjectCall(subject)
	if err != nil {
		return act{}, err
	}
	return act{Authority: authority.ForNote(account, c, o.Now()), session: c.Session, key: c.ID}, nil
}
