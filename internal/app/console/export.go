package console

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type exportPage struct {
	Typed     url.Values
	Secrets   *export.SecretsError // nil unless they are why no pack was made
	Key       string
	Scheduled evidence.Entry // the latest checkpoint that a timer published, if any
	Exports   []timeline.Item
}

// Query is the fields that say what pack was asked for.
func (p exportPage) Query() map[string]string {
	fields := map[string]string{}
	for _, name := range []string{"by", "from", "to", "zone", "session", "record", "system", "key"} {
		if p.Typed.Has(name) {
			fields[name] = p.Typed.Get(name)
		}
	}
	return fields
}

func (c *console) exportForm(v *visit) error {
	return c.renderExport(v, http.StatusOK, exportPage{Typed: v.Form})
}

func (c *console) renderExport(v *visit, status int, page exportPage) error {
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	page.Key = state.PublicKey
	page.Scheduled, err = c.Store.LastScheduled(v.Context())
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	exports, err := c.Store.ServiceEntries(v.Context(), service.KindExport, 10)
	if err != nil {
		return err
	}
	for _, e := range exports {
		if v.reach().Everything || e.Key == v.account.User { // another's may name a record of another workflow
			page.Exports = append(page.Exports, dossier.ItemOf(e))
		}
	}
	return c.render(v, status, "export", page)
}

func (c *console) exportQuery(v *visit) (q packfile.Query, err error) {
	by := v.typed("by")
	switch {
	case by == "period":
		q.Period, err = v.period()
	case by == "session" && v.typed("session") != "":
		q.Session = v.typed("session")
	case by == "record" && v.typed("record") != "":
		q.Record = &packfile.Record{System: v.typed("system"), ID: v.typed("record")}
	case by == "record" && v.typed("key") != "":
		record, err := dossier.RecordOf(v.Context(), c.Store.Reader, v.typed("key"))
		return packfile.Query{Record: &packfile.Record{System: record.System, ID: record.ID}}, err
	default:
		err = export.Refusal("name a period, a record or a session")
	}
	return q, err
}

func (c *console) export(v *visit) error {
	q, err := c.exportQuery(v)
	if err == nil {
		request := export.Request{Query: q, By: v.account.User, IncludeSecrets: v.typed("include_secrets") == "yes"}
		err = c.Packs.Send(v.Context(), v.w, request, c.Logger)
	}
	secrets, holdsSecrets := errors.AsType[*export.SecretsError](err)
	switch {
	case holdsSecrets:
		return c.renderExport(v, http.StatusConflict, exportPage{Typed: v.Form, Secrets: secrets})
	case errors.As(err, new(export.Refusal)):
		return problem{http.StatusBadRequest, "No pack was made", sentence(err.Error())}
	case errors.Is(err, export.ErrStore):
		return problem{http.StatusConflict, "No pack was made", sentence(err.Error())}
	case errors.Is(err, download.ErrBusy):
		return problem{http.StatusServiceUnavailable, "No pack was made", sentence(err.Error())}
	}
	return err
}
