package console

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

func (c *console) documentRoutes(mux *http.ServeMux) {
	mux.Handle("GET /audits", c.private(c.audits))
	mux.Handle("POST /audits", c.operating(c.freezeAudit))
	mux.Handle("GET /audits/{entry}", c.private(c.audit))
	mux.Handle("GET /audits/{entry}/json", c.private(c.downloadDocument))
	mux.Handle("POST /audits/{entry}/addenda", c.operating(c.freezeAddendum))
	mux.Handle("GET /access", c.private(aboutEverything(c.accessReviews)))
	mux.Handle("POST /access", c.operating(aboutEverything(c.freezeAccessReview)))
	mux.Handle("GET /access/{entry}", c.private(aboutEverything(c.accessReview)))
	mux.Handle("GET /access/{entry}/json", c.private(aboutEverything(c.downloadDocument)))
	mux.Handle("GET /criticality", c.private(c.criticality))
	mux.Handle("POST /criticality", c.operating(c.proposeCriticality))
	mux.Handle("GET /criticality/{entry}", c.private(c.criticalityStatement))
	mux.Handle("GET /criticality/{entry}/json", c.private(c.downloadDocument))
	mux.Handle("GET /pilots", c.private(c.pilots))
	mux.Handle("GET /pilots/new", c.private(c.newPlan))
	mux.Handle("POST /pilots", c.operating(c.freezePlan))
	mux.Handle("GET /pilots/{entry}", c.private(c.pilot))
	mux.Handle("GET /pilots/{entry}/json", c.private(c.downloadDocument))
	mux.Handle("POST /pilots/{entry}/results", c.operating(c.freezeResult))
}

// documentView is a document as a list or its own page shows it.
type documentView struct {
	*store.Document
	Author string
	Badge  badge
}

// Path is the address of the document's page.
func (f documentView) Path() string {
	switch f.Kind {
	case evidence.KindAudit:
		return fmt.Sprint("/audits/", f.Entry)
	case evidence.KindAccessReview:
		return fmt.Sprint("/access/", f.Entry)
	case evidence.KindCriticality:
		return fmt.Sprint("/criticality/", f.Entry)
	case evidence.KindRetention, evidence.KindErasure:
		return fmt.Sprint("/retention/", f.Entry)
	}
	return fmt.Sprint("/pilots/", f.Entry)
}

// censusTable is a document's census, with the classes that have calls.
type censusTable struct {
	call.Census
	Classes []call.Class
}

// Census prepares one for the template "census".
func (documentView) Census(census call.Census) censusTable {
	empty := func(c call.Class) bool { return census.Calls.Classes[c]+census.Custom.Classes[c] == 0 }
	return censusTable{census, slices.DeleteFunc(slices.Clone(call.CustomClasses), empty)}
}

func stateAndDocuments(ctx context.Context, r store.Reader, kinds ...string) (*service.State, store.Documents, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, nil, err
	}
	all, err := r.Documents(ctx, 0, kinds...)
	return state, all, err
}

// signedDocument is the part of a document's page that does not depend on its kind.
type signedDocument struct {
	documentView
	Signing signingForm
}

// viewer gives a document its author's name and its badge.
type viewer func(*service.State, *store.Document) documentView

// readDocument reads into body the document of a kind that the visitor asks for.
func (c *console) readDocument(v *visit, kind string, view viewer, body any) (page signedDocument, err error) {
	err = c.Store.View(v.Context(), func(r store.Reader) error {
		state, all, err := stateAndDocuments(v.Context(), r, kind)
		if err != nil {
			return err
		}
		d, err := all.At(v.entry())
		if err != nil {
			return err
		}
		page.documentView = view(state, d)
		if err := r.ReadDocument(v.Context(), d, body); err != nil {
			return err
		}
		page.Signing, err = c.signingOn(v, r, d)
		return err
	})
	return page, err
}

// documentList is one page of the documents of a kind, latest first.
type documentList struct {
	Documents []documentView
	Pager     pager
	NoFreeze  authority.Refusal
}

func (c *console) listDocuments(v *visit, state *service.State, all store.Documents, view viewer) (list documentList) {
	list.NoFreeze = authority.Barred(v.account, c.Store.Now())
	slices.Reverse(all)
	all, list.Pager = pageOf(v, all)
	for _, d := range all {
		list.Documents = append(list.Documents, view(state, d))
	}
	return list
}

// signingOn returns the form by which the visitor signs a document.
func (c *console) signingOn(v *visit, r store.Reader, d *store.Document) (signingForm, error) {
	return c.signing(v, r, evidence.DocumentActs[d.Kind], evidence.Subject{Entry: d.Entry})
}

// downloadDocument gives the very bytes whose digest the signatures hold. If they have a credential,
// it is masked, and the file's name says so.
func (c *console) downloadDocument(v *visit) error {
	e, err := c.Store.Entry(v.Context(), v.entry())
	if err != nil {
		return err
	}
	if evidence.DocumentActs[e.Kind] == "" || !v.reach().Has(fold.Read[service.Heading](e.Data).Workflow) {
		return store.ErrNotFound
	}
	name, shown := fmt.Sprintf("%s-%d", e.Kind, e.Seq), secret.Mask(string(e.Body))
	if shown != string(e.Body) {
		name += "-masked"
	}
	v.w.Header().Set("Content-Type", "application/json")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+name+`.json"`)
	_, _ = io.WriteString(v.w, shown) // it fails only if the browser has gone
	return nil
}
