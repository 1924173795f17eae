package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

func listStops(ctx context.Context, r store.Reader, in *Paging) (List[dossier.Stop], error) {
	stops, err := dossier.Stops(ctx, r)
	return pageOf(in, stops, func(s dossier.Stop) store.Cursor { return store.Cursor{Seq: s.Entry} }), err
}

// NewStop asks for an emergency stop. It names one scope, so that a missing id does not come to
// mean everything.
type NewStop struct {
	Session    string `json:"session_id,omitzero"`
	Workflow   string `json:"workflow,omitzero"`
	Everything bool   `json:"everything,omitzero"`
	Reason     string `json:"reason"`
}

func (s *server) stop(ctx context.Context, in *struct{ Body NewStop }) (*nothing, error) {
	b := in.Body
	narrowed := b.Session != "" || b.Workflow != ""
	if b.Everything == narrowed {
		return nil, huma.Error422UnprocessableEntity("Name one scope: session_id, workflow, or everything as true.")
	}
	_, err := s.Gate.Stop(service.Stop{Session: b.Session, Workflow: b.Workflow, Reason: b.Reason, By: callerOf(ctx).User})
	return &nothing{}, err
}
