package api

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type exceptionsRequest struct {
	Paging
	Session string     `query:"session_id"`
	Cause   call.Cause `query:"cause"`
	Owner   string     `query:"owner" doc:"A user name."`
	Open    bool       `query:"open" doc:"If true, only those that need a disposition."`
}

func listExceptions(ctx context.Context, r store.Reader, in *exceptionsRequest) (List[*call.Exception], error) {
	filter := store.ExceptionFilter{Session: in.Session, Cause: in.Cause, Owner: in.Owner, Open: in.Open}
	items, total, err := r.Exceptions(ctx, filter, in.page())
	return listed(&in.Paging, items, total), err
}

// ExceptionPath names an exception. It is exported for the same reason as Paging.
type ExceptionPath struct {
	ID string `path:"exception_id"`
}

// ExceptionWithPayloads is an exception with the entries that show it.
type ExceptionWithPayloads struct {
	call.Exception
	Payloads []dossier.Entry `json:"payloads"`
}

func getException(ctx context.Context, r store.Reader, in *ExceptionPath) (*ExceptionWithPayloads, error) {
	x, err := r.Exception(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	payloads, err := dossier.Entries(ctx, r, x.Entries)
	return &ExceptionWithPayloads{*x, payloads}, err
}

type exceptionOwner struct {
	User string    `json:"user" maxLength:"100" doc:"Empty for nobody."`
	Due  time.Time `json:"due,omitzero"`
}

type ownExceptionRequest struct {
	ExceptionPath
	Body exceptionOwner
}

func (s *server) ownException(ctx context.Context, in *ownExceptionRequest) (*nothing, error) {
	return &nothing{}, s.Gate.OwnException(in.ID, call.Owner{User: in.Body.User, Due: in.Body.Due, By: callerOf(ctx).User})
}
