package console

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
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
	CanHold   bool
	Erased    int                     // of its calls
	Spellings []dossier.RecordSummary // the system's other records whose ids differ only in case
	Rows      []row
	Pager     pager
}

func (c *console) recordHistory(v *visit) error {
	page := recordPage{CanHold: v.reach().Everything}
	err := c.Store.View(v.Context(), func(r store.Reader) (err error) {
		page.RecordSummary, err = dossier.RecordOf(v.Context(), r, v.PathValue("key"))
		if err != nil {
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
	if err != nil {
		return err
	}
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
	return nil
}

// recordKey finds the record that was typed as its id, or as its system and its id.
func (c *console) recordKey(ctx context.Context, typed string) (key string, err error) {
	if typed == "" {
		return "", nil
	}
	found, err := c.Store.RecordsCalled(ctx, typed)
	if err != nil {
		return "", err
	}
	var names []string
	var exact []*call.Call
	for _, latest := range found {
		name := latest.Link.System + " " + latest.Link.ID
		names = append(names, strconv.Quote(strings.TrimSpace(name)))
		if typed == latest.Link.ID || typed == name {
			exact = append(exact, latest)
		}
	}
	switch {
	case len(found) == 0:
		return "", authority.Refusal("No call has touched a record with that id.")
	case len(found) == 1:
		return found[0].RecordKey(), nil
	case len(exact) == 1:
		return exact[0].RecordKey(), nil
	}
	return "", authority.Refusal("Several records have that id. Give one of these, as it is written: " + strings.Join(names, ", ") + ".")
}
