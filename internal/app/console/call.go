package console

import (
	"mime"
	"net/http"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type callPage struct {
	*dossier.Dossier
	Standing  notice
	Stages    []stage
	Deadlines []deadline
	Ownership ownership
	Request   *timeline.Item // nil if the log shows none
	Steps     []timeline.Item
	Fields    field
	History   []step
	Signing   signingForm
	CanNote   bool
	Samplings []sampling

	Refreshing bool // the browser has all that never changes, which can be long
}

func (c *console) call(v *visit) error {
	ctx, now := v.Context(), c.Store.Now()
	var page callPage
	err := c.Store.View(ctx, func(r store.Reader) error {
		d, err := dossier.Of(ctx, r, v.PathValue("session"), v.PathValue("id"))
		if page.Dossier = d; err != nil || d.Erased != nil {
			return err
		}
		state, session, err := stateAndSession(ctx, r, d.SessionID)
		if err != nil {
			return err
		}
		form, err := c.signing(v, r, evidence.ActDecide, evidence.Subject{Session: d.SessionID, Call: d.ID})
		if err != nil {
			return err
		}
		signer := func(a *service.Account) authority.Signer { return authority.Signer{Account: a, State: state, Now: now} }
		v.decides = len(form.Choices) > 0
		if v.decides {
			d.ShowToSigner()
		}
		page = callPage{
			Dossier: d, Standing: standing(d), Stages: stages(d), Deadlines: deadlines(d.Summary, now), History: history(d),
			Ownership: v.ownership(state, d.Call.Owner, now, func(a *service.Account) bool { return signer(a).ForCall(session, d.Call).Wanted() }),
			Signing:   form,
		}
		page.CanNote = signer(v.account).ForNote(d.Call).NoSigning == ""
		if page.Refreshing = v.refreshing(); !page.Refreshing {
			page.Fields = readInput(d.Input.Bytes()).dressedFor(d.Call.Tool)
			if page.Samplings, err = samplings(ctx, r, state, d.Call); err != nil {
				return err
			}
			page.Request, page.Steps, err = dossier.LeadUp(ctx, r, d.Call)
		}
		return err
	})
	if err == nil && page.Erased != nil {
		return c.render(v, http.StatusOK, "erased", page.Dossier)
	}
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "call", page)
}

func (c *console) download(v *visit) error {
	var d *dossier.Dossier
	err := c.Store.View(v.Context(), func(r store.Reader) (err error) {
		d, err = dossier.Of(v.Context(), r, v.PathValue("session"), v.PathValue("id"))
		return err
	})
	if err != nil {
		return err
	}
	encoded, err := visible.JSON(d)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.ID + ".json"}))
	_, _ = v.w.Write(encoded) // it fails only if the browser has gone
	return nil
}
