package console

import (
	"net/http"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type notePage struct {
	*dossier.Dossier
	Fields  field
	Signing signingForm
}

// note shows all that a note on a call is about, and the form to sign one.
func (c *console) note(v *visit) error {
	var page notePage
	err := c.Store.View(v.Context(), func(r store.Reader) (err error) {
		page.Dossier, err = dossier.Of(v.Context(), r, v.PathValue("session"), v.PathValue("id"))
		if err != nil {
			return err
		}
		page.Signing, err = c.signing(v, r, evidence.ActNote, evidence.Subject{Session: page.SessionID, Call: page.ID})
		return err
	})
	if err != nil {
		return err
	}
	if page.Erased != nil {
		return v.redirect(callPath(page.SessionID, page.ID))
	}
	page.Fields = readInput(page.Input.Bytes()).laidOutFor(page.Call.Tool)
	return c.render(v, http.StatusOK, "note", page)
}
