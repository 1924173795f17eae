package api

import (
	"context"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// SessionSummary is a session as it stood when we last heard of it.
type SessionSummary struct {
	ID string `json:"id"`
	dossier.Session
	Workflow   string     `json:"workflow,omitzero"`
	Agent      wire.Agent `json:"agent,omitzero"`
	ConfigHash string     `json:"config_hash,omitzero"`
	Imported   bool       `json:"imported,omitzero" doc:"Only an import has shown it."`
	Heard      time.Time  `json:"heard_at,omitzero" doc:"When its latest event was recorded."`
}

func summarize(s *call.Session) SessionSummary {
	config := s.Config()
	return SessionSummary{s.ID, dossier.SessionOf(s), s.Workflow, config.Agent, config.Hash, !s.Live, s.Heard}
}

type sessionsRequest struct {
	Paging
	Workflow string `query:"workflow"`
	Search   string `query:"search" maxLength:"200" doc:"An id, or text in the title."`
}

func listSessions(ctx context.Context, r store.Reader, in *sessionsRequest) (List[SessionSummary], error) {
	sessions, total, err := r.Sessions(ctx, store.SessionFilter{Workflow: in.Workflow, Search: in.Search}, in.page())
	return listed(&in.Paging, mapped(sessions, summarize), total), err
}

// SessionPath names a session. It is exported for the same reason as Paging.
type SessionPath struct {
	ID string `path:"session_id"`
}

func getSession(ctx context.Context, r store.Reader, in *SessionPath) (SessionSummary, error) {
	s, err := r.Session(ctx, in.ID)
	if err != nil {
		return SessionSummary{}, err
	}
	return summarize(s), nil
}

// Timeline is a part of what happened in a session.
type Timeline struct {
	Items []timeline.Item `json:"items" doc:"In the order of the log. Fewer than the limit means that there are no more for now."`
	Next  int64           `json:"next_entry" doc:"Pass it as from_entry to go on."`
	Ended string          `json:"ended,omitzero" doc:"Set if the session is archived, terminated or deleted."`
}

type timelineRequest struct {
	SessionPath
	From   int64 `query:"from_entry" minimum:"0"`
	Latest bool  `query:"latest" doc:"If true, the last items and not the first. It takes no from_entry."`
	Limit  int   `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

func getTimeline(ctx context.Context, r store.Reader, in *timelineRequest) (t Timeline, err error) {
	s, err := r.Session(ctx, in.ID)
	if err != nil {
		return t, err
	}
	if in.Latest && in.From != 0 {
		return t, huma.Error422UnprocessableEntity("Send from_entry or latest, not both.")
	}
	t.Ended = s.Ended()
	if !in.Latest {
		t.Items, t.Next, err = dossier.Timeline(ctx, r, in.ID, in.From, in.Limit)
		return t, err
	}
	t.Next, err = r.Size(ctx)
	if err != nil {
		return t, err
	}
	t.Items, err = dossier.TimelineBefore(ctx, r, in.ID, t.Next, in.Limit)
	return t, err
}

// Message is what a person tells a session's agent.
type Message struct {
	Text string `json:"text"`
}

type messageRequest struct {
	SessionPath
	Body Message
}

func (s *server) message(ctx context.Context, in *messageRequest) (*nothing, error) {
	// To the gate, the empty message is an interrupt.
	if strings.TrimSpace(in.Body.Text) == "" {
		return nil, huma.Error422UnprocessableEntity("The message is empty. Give it a text.")
	}
	return s.instruct(ctx, in.ID, in.Body.Text)
}

func (s *server) interrupt(ctx context.Context, in *SessionPath) (*nothing, error) {
	return s.instruct(ctx, in.ID, "")
}

func (s *server) instruct(ctx context.Context, session, message string) (*nothing, error) {
	// What is on record should leave, even if the client has gone.
	return &nothing{}, s.Instruct(context.WithoutCancel(ctx), callerOf(ctx).User, session, message)
}
