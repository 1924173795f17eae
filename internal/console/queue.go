package console

import (
	"net/http"

	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/store"
)

type queuePage struct {
	Rows  []queueRow
	Pager pager
}

type queueRow struct {
	row
	Deadlines []deadline
	Yours     bool // the visitor can sign it now
}

func (c *console) queue(v *visit) error {
	var page queuePage
	err := c.store.View(v.Context(), func(r store.Reader) error {
		state, err := r.Service(v.Context())
		if err != nil {
			return err
		}
		calls, total, err := r.Queue(v.Context(), v.page())
		if err != nil {
			return err
		}
		page.Pager = v.pager(total)
		waiting, err := rows(v.Context(), r, calls)
		now := c.store.Now()
		for _, w := range waiting {
			yours := gate.CallAuthority(v.account, state, w.Session, w.Call, now).NoSigning == ""
			page.Rows = append(page.Rows, queueRow{w, deadlines(w.Summary, now), yours})
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "queue", page)
}
