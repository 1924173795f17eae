package console

import (
	"context"
	"net/http"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type recordsPage struct {
	Search string
	Rows   []dossier.RecordSummary
	Pager  pager
}

func (c *console) records(v *visit) error {
	page := recordsPage{Search: v.typed("search")}
	err := c.Store.View(v.Context(), func(r store.Reader) error {
		records, total, err := dossier.Records(v.Context(), r, store.RecordFilter{Search: page.Search}, v.page())
		page.Rows, page.Pager = records, v.pager(total)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "records", page)
}

type recordPage struct {
	dossier.RecordSummary
	Erased    int                     // of its calls
	Spellings []dossier.RecordSummary // the system's other records whose ids differ only in case
	Rows      []row
	Pager     pager
}

func (c *console) recordHistory(v *visit) error {
	var page recordPage
	err := c.Store.View(v.Context(), func(r store.Reader) (err error) {
		if page.RecordSummary, err = dossier.RecordOf(v.Context(), r, v.PathValue("key")); err != nil {
			return err
		}
		calls, total, err := r.CallsOn(v.Context(), page.Key, v.page())
		if err != nil {
			return err
		}
		if err := page.addSpellings(v.Context(), r); err != nil {
			return err
		}
		page.Pager = v.pager(total)
		page.Rows, err = rows(v.Context(), r, calls)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "record", page)
}

func (p *recordPage) addSpellings(ctx context.Context, r store.Reader) error {
	all, err := r.Spellings(ctx, p.System, p.ID)
	for _, s := range all {
		if s.Key == p.Key {
			p.Erased = s.Erased
			continue
		}
		other, err := dossier.RecordOf(ctx, r, s.Key)
		if err != nil {
			return err
		}
		p.Spellings = append(p.Spellings, other)
	}
	return err
}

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
	page.Fields = readInput(page.Input.Bytes()).dressedFor(page.Call.Tool)
	return c.render(v, http.StatusOK, "note", page)
}
