package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// accountAt is an account at one time.
type accountAt struct {
	service.Account
	Status string    `json:"standing" example:"active"`
	Roles  []string  `json:"roles" doc:"Of the grants that were in force at that time."`
	Locked time.Time `json:"locked_until,omitzero" doc:"Given only for the present."`
}

type accountsRequest struct {
	Paging
	At string `query:"at" example:"2027-06-30" doc:"A past time, or a date, which stands for its end in UTC. The default is now."`
}

func (s *server) listAccounts(ctx context.Context, in *accountsRequest) (List[accountAt], error) {
	at, err := identity.ParseMoment(in.At)
	if err != nil {
		return List[accountAt]{}, huma.Error422UnprocessableEntity(err.Error())
	}
	roster, err := s.Identity.Roster(ctx, at)
	if err != nil {
		return List[accountAt]{}, err
	}
	all := mapped(roster.Accounts, func(a *service.Account) accountAt {
		return accountAt{*a, a.Status(roster.At), a.Roles(roster.At), roster.Locks[a.User]}
	})
	return pageOf(&in.Paging, all, func(a accountAt) store.Cursor { return store.Cursor{ID: a.User} }), nil
}
