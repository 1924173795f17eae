package console

import (
	"net/http"
	"strings"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/dossier"
	"github.com/holdpoint/holdpoint/internal/store"
)

type exceptionsPage struct {
	Filter   store.ExceptionFilter
	Filtered bool
	Causes   map[call.Cause]cause
	Rows     []*call.Exception
	Pager    pager
}

func (c *console) exceptions(v *visit) error {
	filter := store.ExceptionFilter{Cause: call.Cause(v.Form.Get("cause")), Session: strings.TrimSpace(v.Form.Get("session"))}
	all, total, err := c.store.Exceptions(v.Context(), filter, v.page())
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "exceptions", exceptionsPage{filter, filter != store.ExceptionFilter{}, causes, all, v.pager(total)})
}

type exceptionPage struct {
	*call.Exception
	Rows     []row
	Payloads []dossier.Entry
}

func (c *console) exception(v *visit) error {
	var page exceptionPage
	err := c.store.View(v.Context(), func(r store.Reader) (err error) {
		if page.Exception, err = r.Exception(v.Context(), v.PathValue("id")); err != nil {
			return err
		}
		calls := make([]*call.Call, len(page.Calls))
		for i, id := range page.Calls {
			if calls[i], err = r.Call(v.Context(), page.Session, id); err != nil {
				return err
			}
		}
		if page.Rows, err = rows(v.Context(), r, calls); err != nil {
			return err
		}
		page.Payloads, err = dossier.Entries(v.Context(), r, page.Entries)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "exception", page)
}
