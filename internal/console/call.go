package console

import (
	"mime"
	"net/http"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dossier"
	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/visible"
)

type callPage struct {
	*dossier.Dossier
	Standing  notice
	Stages    []stage
	Deadlines []deadline
	Fields    field
	History   []step

	Authority gate.Authority
	Signing   signingForm
}

// followFor is how long after a decision its page reloads itself to show the answer's progress.
const followFor = 20 * time.Second

func (c *console) call(v *visit) error {
	page, err := c.callPage(v)
	if err != nil {
		return err
	}
	if page.Signing, err = c.signing(v, evidence.ActDecide, page.Authority); err != nil {
		return err
	}
	moving := slices.Contains([]dossier.Outcome{dossier.Decided, dossier.Sent, dossier.Confirmed}, page.Outcome)
	if moving && page.Decision != nil && c.store.Now().Sub(page.Decision.Time) < followFor {
		v.w.Header().Set("Refresh", "2")
	}
	return c.render(v, http.StatusOK, "call", page)
}

func (c *console) callPage(v *visit) (page callPage, err error) {
	err = c.store.View(v.Context(), func(r store.Reader) error {
		d, err := dossier.Of(v.Context(), r, v.PathValue("session"), v.PathValue("id"))
		if err != nil {
			return err
		}
		state, err := r.Service(v.Context())
		if err != nil {
			return err
		}
		session, err := r.Session(v.Context(), d.SessionID)
		if err != nil {
			return err
		}
		now := c.store.Now()
		page = callPage{
			Dossier: d, Standing: standing(d), Stages: stages(d), Deadlines: deadlines(d.Summary, now),
			Fields: readInput(d.Input.Bytes()), History: history(d),
			Authority: gate.CallAuthority(v.account, state, session, d.Call, now),
		}
		return nil
	})
	return page, err
}

func (c *console) download(v *visit) error {
	page, err := c.callPage(v)
	if err != nil {
		return err
	}
	encoded, err := visible.JSON(page.Dossier)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": page.ID + ".json"}))
	_, _ = v.w.Write(encoded) // it fails only if the browser has gone
	return nil
}
