package console

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// maxExports is how many packs are made at once. Each takes a core from the gate.
const maxExports = 2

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
	if err != nil {
		return q, err
	}
	return export.Complete(v.Context(), c.Store.Reader, q)
}

// export sends a pack while it is being made.
func (c *console) export(v *visit) error {
	q, err := c.exportQuery(v)
	if refusal, ok := errors.AsType[export.Refusal](err); ok {
		return problem{http.StatusBadRequest, "No pack was made", sentence(string(refusal))}
	}
	if err != nil {
		return err
	}
	defer c.exports.Add(-1)
	if c.exports.Add(1) > maxExports {
		return problem{http.StatusServiceUnavailable, "No pack was made", "Other packs are being made. Try again when they are done."}
	}
	name := "holdpoint-" + v.typed("by") + c.Store.Now().Format("-20060102T150405Z") + ".zip"
	w := &download{ResponseWriter: v.w, name: name, kind: "application/zip"}
	request := export.Request{Query: q, By: v.account.User, IncludeSecrets: v.typed("include_secrets") == "yes"}
	err = export.Write(v.Context(), c.Store, w, request)
	secrets, refused := errors.AsType[*export.SecretsError](err)
	switch {
	case refused && !w.begun:
		return c.renderExport(v, http.StatusConflict, exportPage{Typed: v.Form, Secrets: secrets})
	case errors.Is(err, export.ErrStore) && !w.begun:
		return problem{http.StatusConflict, "No pack was made", sentence(err.Error())}
	case err == nil || !w.begun:
		return err
	}
	if v.Context().Err() == nil {
		c.Logger.Error("a pack was not completed", "error", err)
	}
	panic(http.ErrAbortHandler) // so that the browser reports a failed download, and keeps no half
}

// download is a file as a response. A reader who stalls loses it.
type download struct {
	http.ResponseWriter
	name, kind string
	begun      bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.Header().Set("Content-Type", d.kind)
		d.Header().Set("Content-Disposition", `attachment; filename="`+d.name+`"`)
	}
	// A host program's writer may take no deadline.
	_ = http.NewResponseController(d.ResponseWriter).SetWriteDeadline(time.Now().Add(time.Minute))
	return d.ResponseWriter.Write(p)
}
