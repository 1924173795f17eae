package api

import (
	"context"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type callsRequest struct {
	Paging
	ID       string     `query:"call_id"`
	Session  string     `query:"session_id"`
	Class    call.Class `query:"class"`
	State    call.State `query:"state"`
	Tool     string     `query:"tool" doc:"As a policy spells it: bash, mcp:server/tool or custom:name."`
	Workflow string     `query:"workflow"`
	Owner    string     `query:"owner" doc:"A user name."`
	Search   string     `query:"search" maxLength:"200" doc:"An id, or words of the tool, input, record, people or request."`
	From     time.Time  `query:"from" doc:"Attempted at this time or later."`
	Until    time.Time  `query:"until" doc:"Attempted before this time."`

	Record      string    `query:"record" doc:"A record's id, alone or after its system and a space, or its key."`
	ToolName    string    `query:"tool_name" doc:"In place of tool. A bare name also finds a custom tool, and one on any server."`
	Application string    `query:"application" doc:"The name of the token that started the session at the proxy."`
	Signer      string    `query:"signer" doc:"The user name of someone who signed a decision or a note on the call."`
	SignedFrom  time.Time `query:"signed_from" doc:"Signed at this time or later."`
	SignedUntil time.Time `query:"signed_until" doc:"Signed before this time."`
}

func (s *server) listCalls(ctx context.Context, in *callsRequest) (list List[dossier.Summary], err error) {
	q := store.Search{
		CallFilter: store.CallFilter{
			ID: in.ID, Session: in.Session, Class: in.Class, State: in.State, Tool: in.Tool, Workflow: in.Workflow,
			Owner: in.Owner, From: in.From, Until: in.Until,
		},
		Text: strings.TrimSpace(in.Search), Record: in.Record, Application: in.Application,
		SignedBy: in.Signer, SignedIn: period.Period{From: in.SignedFrom, Until: in.SignedUntil},
	}
	if in.ToolName != "" {
		q.CallFilter = q.WithTool(in.ToolName)
	}
	err = s.Gate.Search(ctx, q, in.page(), func(_ store.Reader, found store.Found) error {
		list = listed(&in.Paging, mapped(found.Calls, dossier.Summarize), found.Total)
		return nil
	})
	return list, err
}

type queueRequest struct {
	Paging
	Owner      string `query:"owner" doc:"A user name."`
	Ungoverned bool   `query:"ungoverned" doc:"List the calls that wait in sessions outside every workflow, which Holdpoint does not answer."` //nolint:lll // a tag cannot be split
}

func listQueue(ctx context.Context, r store.Reader, in *queueRequest) (List[dossier.Summary], error) {
	if in.Ungoverned {
		calls, total, err := r.UngovernedQueue(ctx, in.page())
		return listed(&in.Paging, mapped(calls, dossier.Summarize), total), err
	}
	calls, total, err := r.QueueOf(ctx, in.Owner, in.page())
	return listed(&in.Paging, mapped(calls, dossier.Summarize), total), err
}

// CallPath names a call. It is exported for the same reason as Paging.
type CallPath struct {
	Session string `path:"session_id"`
	ID      string `path:"call_id"`
}

// getCall gives the whole input to someone who can decide the call now, and masks it for all others.
func (s *server) getCall(ctx context.Context, r store.Reader, in *CallPath) (*dossier.Dossier, error) {
	d, err := dossier.Of(ctx, r, in.Session, in.ID)
	if err != nil || !d.Input.Masked {
		return d, err
	}
	a, err := s.authority(ctx, r, &authorityRequest{Act: evidence.ActDecide, Session: d.SessionID, Call: d.ID})
	if len(a.Choices) > 0 {
		d.ShowToSigner()
	}
	return d, err
}

// LeadUp is what came before a call.
type LeadUp struct {
	Request *timeline.Item  `json:"request,omitzero" doc:"The user's last message, if it is near enough."`
	Steps   []timeline.Item `json:"steps" doc:"The agent's messages, calls and results since."`
}

func getLeadUp(ctx context.Context, r store.Reader, in *CallPath) (l LeadUp, err error) {
	c, err := r.Call(ctx, in.Session, in.ID)
	if err != nil {
		return l, err
	}
	l.Request, l.Steps, err = dossier.LeadUp(ctx, r, c)
	return l, err
}

type callOwner struct {
	User string `json:"user" maxLength:"100" doc:"Someone who can sign the call, or empty for nobody."`
}

type ownCallRequest struct {
	CallPath
	Body callOwner
}

func (s *server) ownCall(ctx context.Context, in *ownCallRequest) (*nothing, error) {
	return &nothing{}, s.Gate.OwnCall(in.Session, in.ID, call.Owner{User: in.Body.User, By: callerOf(ctx).User})
}
