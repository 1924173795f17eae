package console

import (
	"context"
	"mime"
	"net/http"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

type callPage struct {
	*dossier.Dossier
	namedCall
	Round     round
	Standing  notice
	Behind    *namedCall // the undecided call that its answer waits for, if any
	Failure   string     // the error that it failed with, if any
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
	var page callPage
	err := c.Store.View(v.Context(), func(r store.Reader) (err error) {
		page.Dossier, err = dossier.Of(v.Context(), r, v.PathValue("session"), v.PathValue("id"))
		if err != nil || page.Erased != nil {
			return err
		}
		return c.fillCallPage(v, r, &page)
	})
	switch {
	case err != nil:
		return err
	case page.Erased != nil:
		return c.render(v, http.StatusOK, "erased", page.Dossier)
	}
	return c.render(v, http.StatusOK, "call", page)
}

// fillCallPage adds all that the page shows beside its dossier.
func (c *console) fillCallPage(v *visit, r store.Reader, page *callPage) error {
	ctx, now, d := v.Context(), c.Store.Now(), page.Dossier
	state, session, err := stateAndSession(ctx, r, d.SessionID)
	if err != nil {
		return err
	}
	page.Signing, err = c.signing(v, r, evidence.ActDecide, evidence.Subject{Session: d.SessionID, Call: d.ID})
	if err != nil {
		return err
	}
	v.unmasked = len(page.Signing.Choices) > 0
	if v.unmasked {
		d.ShowToSigner()
		judge, err := policies.Judge(ctx, r, d.Verdict)
		if err != nil {
			return err
		}
		page.Signing.Reasons = judge.Reasons(d.Verdict.Verdict)
	}
	signer := func(a *service.Account) authority.Signer { return authority.Signer{Account: a, State: state, Now: now} }
	couldOwn := func(a *service.Account) bool { return signer(a).ForCall(session, d.Call).Wanted() }
	interrupted, err := interruptWords(ctx, r, state, d.Call)
	if err != nil {
		return err
	}
	if err := page.addStanding(ctx, r, session); err != nil {
		return err
	}
	page.Round = roundOf(v.Form)
	page.Standing.Text += interrupted
	page.Stages = stages(d)
	page.Deadlines = deadlines(d.Summary, now)
	page.History = history(d)
	page.Ownership = v.ownership(state, d.Call.Owner, now, couldOwn)
	page.CanNote = signer(v.account).ForNote(d.Call).NoSigning == ""
	page.Refreshing = v.refreshing()
	if page.Refreshing {
		return nil
	}

	page.Fields = readInput(d.Input.Bytes()).laidOutFor(d.Call.Tool)
	page.Samplings, err = samplings(ctx, r, state, d.Call)
	if err != nil {
		return err
	}
	page.Request, page.Steps, err = dossier.LeadUp(ctx, r, d.Call)
	return err
}

// addStanding says what the call would do, and how far it has come.
func (page *callPage) addStanding(ctx context.Context, r store.Reader, session *call.Session) (err error) {
	page.Standing = standing(page.Dossier)
	page.namedCall, err = nameCall(ctx, r, page.Call)
	if err != nil {
		return err
	}
	if page.Outcome == dossier.Failed && len(page.Results) > 0 && page.Results[0].Failed {
		result, err := r.Entry(ctx, page.Results[0].Seq)
		if err != nil {
			return err
		}
		page.Failure = shortResult(dossier.ItemOf(result).Text)
	}
	earlier, err := heldUpBy(ctx, r, session, page.Call)
	if earlier == nil || err != nil {
		return err
	}
	named, err := nameCall(ctx, r, earlier)
	page.Behind = &named
	return err
}

// WhyFollowsForm reports whether the policy's grounds come after the signing form. A doubt must be read before it.
func (page callPage) WhyFollowsForm() bool {
	return len(page.Signing.Choices) > 0 && page.Verdict != nil && len(page.Verdict.Doubts) == 0
}

// Skip is the address at which the visitor passes over this call.
func (page callPage) Skip() string { return page.Round.skipping(page.Entry).At("/next") }

func (c *console) downloadCall(v *visit) error {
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
