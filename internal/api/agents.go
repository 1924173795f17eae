package api

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/inspect"
	"github.com/holdpoint/holdpoint/internal/store"
)

func (s *server) listAgents(ctx context.Context, r store.Reader, in *Paging) (list[*inspect.Configuration], error) {
	p, err := s.Gate.PolicyIn(ctx, r)
	if err != nil {
		return list[*inspect.Configuration]{}, err
	}
	items, total, err := inspect.Recorded(ctx, r, p, store.Page(*in))
	return list[*inspect.Configuration]{items, total}, err
}

type agentRequest struct {
	Hash string `path:"config_hash" doc:"As a call's dossier gives it."`
}

func (s *server) getAgent(ctx context.Context, r store.Reader, in *agentRequest) (*inspect.Configuration, error) {
	p, err := s.Gate.PolicyIn(ctx, r)
	if err != nil {
		return nil, err
	}
	return inspect.RecordedAs(ctx, r, p, in.Hash)
}
