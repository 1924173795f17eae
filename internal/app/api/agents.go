package api

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

func listAgents(ctx context.Context, r store.Reader, in *Paging) (List[*inspect.Configuration], error) {
	p, err := policies.Present(ctx, r)
	if err != nil {
		return List[*inspect.Configuration]{}, err
	}
	// Configurations are few and have no fixed order, so their cursor is only a count.
	items, total, err := inspect.Recorded(ctx, r, p, store.Page{Offset: int(in.place.Rank), Limit: in.Limit})
	in.place.Rank += int64(len(items))
	in.place.More = len(items) > 0 && in.place.Rank < int64(total)
	return listed(in, items, total), err
}

type agentRequest struct {
	Hash string `path:"config_hash" doc:"As a call's dossier gives it."`
}

func getAgent(ctx context.Context, r store.Reader, in *agentRequest) (*inspect.Configuration, error) {
	p, err := policies.Present(ctx, r)
	if err != nil {
		return nil, err
	}
	return inspect.RecordedAs(ctx, r, p, in.Hash)
}
