package console

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// row is a call in a list.
type row struct {
	dossier.Summary
	Call     *call.Call
	Session  *call.Session
	Preview  excerpt
	SignedBy []signedBy // only in a list that is filtered by signature
	input    string     // as much as a download takes
}

// sessionsOf returns the sessions of calls, by id.
func sessionsOf(ctx context.Context, r store.Reader, calls []*call.Call) (all map[string]*call.Session, err error) {
	all = map[string]*call.Session{}
	for _, c := range calls {
		if all[c.Session] == nil {
			all[c.Session], err = r.Session(ctx, c.Session)
			if err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func rows(ctx context.Context, r store.Reader, calls []*call.Call) ([]row, error) {
	sessions, err := sessionsOf(ctx, r, calls)
	if err != nil {
		return nil, err
	}
	var all []row
	for _, c := range calls {
		entry, err := r.Entry(ctx, c.Seq)
		if err != nil {
			return nil, err
		}
		next := row{Summary: dossier.Summarize(c), Call: c, Session: sessions[c.Session]}
		if attempted := wire.ParseEvent(entry.Body).Call; attempted != nil {
			next.input = sheet.Shorten(string(attempted.Input), sheet.MaxCell)
			next.Preview = preview(string(attempted.Input))
		}
		all = append(all, next)
	}
	return all, nil
}
