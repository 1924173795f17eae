package api

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/dossier"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Paging selects part of a list. It is exported because huma skips embedded types that are not.
type Paging struct {
	Offset int `query:"offset" minimum:"0"`
	Limit  int `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

type list[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total" doc:"How many there are on all pages."`
}

func summaries(calls []*call.Call, total int, err error) (list[dossier.Summary], error) {
	l := list[dossier.Summary]{Total: total}
	for _, c := range calls {
		l.Items = append(l.Items, dossier.Summarize(c))
	}
	return l, err
}

type callsRequest struct {
	Paging
	Session  string     `query:"session_id"`
	Class    call.Class `query:"class" enum:"auto_allowed,human_allowed,human_denied,server_denied,missing_tool,pending,rule_allowed,rule_denied,system_denied,outside_allowed,outside_denied,closed_unanswered,unknown,ungated,no_permission"`
	State    call.State `query:"state" enum:"observed,pending,decided,sent,reconciled"`
	Tool     string     `query:"tool" doc:"As a policy spells it: bash, mcp:server/tool or custom:name."`
	Workflow string     `query:"workflow"`
}

func listCalls(ctx context.Context, r store.Reader, in *callsRequest) (list[dossier.Summary], error) {
	filter := store.CallFilter{Session: in.Session, Class: in.Class, State: in.State, Tool: in.Tool, Workflow: in.Workflow}
	return summaries(r.Calls(ctx, filter, store.Page(in.Paging)))
}

func listQueue(ctx context.Context, r store.Reader, in *Paging) (list[dossier.Summary], error) {
	return summaries(r.Queue(ctx, store.Page(*in)))
}

type callRequest struct {
	Session string `path:"session_id"`
	ID      string `path:"call_id"`
}

func getCall(ctx context.Context, r store.Reader, in *callRequest) (*dossier.Dossier, error) {
	return dossier.Of(ctx, r, in.Session, in.ID)
}

type exceptionsRequest struct {
	Paging
	Session string     `query:"session_id"`
	Cause   call.Cause `query:"cause" enum:"unknown_value,outside_confirmation,contradiction,undeliverable,history_gap,conflicting_copies,server_denial,missing_tool,undeclared_tool,ran_unasked,drift"`
}

func listExceptions(ctx context.Context, r store.Reader, in *exceptionsRequest) (list[*call.Exception], error) {
	items, total, err := r.Exceptions(ctx, store.ExceptionFilter{Session: in.Session, Cause: in.Cause}, store.Page(in.Paging))
	return list[*call.Exception]{items, total}, err
}

type exceptionRequest struct {
	ID string `path:"exception_id"`
}

type exceptionWithPayloads struct {
	call.Exception
	Payloads []dossier.Entry `json:"payloads"`
}

func getException(ctx context.Context, r store.Reader, in *exceptionRequest) (*exceptionWithPayloads, error) {
	x, err := r.Exception(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	payloads, err := dossier.Entries(ctx, r, x.Entries)
	return &exceptionWithPayloads{*x, payloads}, err
}
