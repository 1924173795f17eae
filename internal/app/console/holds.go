package console

import (
	"net/http"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

func (c *console) putHold(v *visit) error {
	h, err := c.typedHold(v)
	if err != nil {
		return err
	}
	if err := c.Gate.Hold(h); err != nil {
		return err
	}
	return v.done("/retention", "The hold is in force.", "Nothing under it can be erased.")
}

func (c *console) typedHold(v *visit) (service.Hold, error) {
	h := service.Hold{By: v.account.User, Reason: v.typed("reason")}
	scope, id := v.typed("scope"), v.typed("id")
	switch {
	case scope == "all" && id == "":
		return h, nil
	case scope == "session" && id != "":
		h.Session = id
		return h, nil
	case scope == "record" && id != "":
		key, err := c.recordKey(v.Context(), id)
		if err != nil {
			return h, err
		}
		record, err := dossier.RecordOf(v.Context(), c.Store.Reader, key)
		h.System, h.Record = record.System, record.ID
		return h, err
	}
	return h, authority.Refusal("Give the id of the session or the record. To hold everything, give none.")
}

type holdPage struct {
	dossier.Hold
	Signing signingForm
}

func (c *console) hold(v *visit) error {
	all, err := dossier.Holds(v.Context(), c.Store.Reader)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(h dossier.Hold) bool { return h.Entry == v.entry() })
	if i < 0 {
		return store.ErrNotFound
	}
	form, err := c.signing(v, c.Store.Reader, evidence.ActReleaseHold, evidence.Subject{Entry: all[i].Entry})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "hold", holdPage{all[i], form})
}
