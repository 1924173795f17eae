package api

import (
	"context"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// Status is the state of the service.
type Status struct {
	Time      time.Time        `json:"time" doc:"The server's clock."`
	Account   *service.Account `json:"account" doc:"Your own."`
	Entries   int64            `json:"log_entries"`
	PublicKey string           `json:"public_key" doc:"That signs the log's checkpoints."`

	InControl bool      `json:"in_control" doc:"It is watching, is not observing, and reaches the platform."`
	Warnings  []Warning `json:"warnings" doc:"Those of the console's pages."`

	Watching    bool          `json:"watching" doc:"If false, no new calls arrive, and decisions are kept but not sent."`
	Pulse       *health.Pulse `json:"pulse,omitzero" doc:"The watcher's latest sign of life."`
	Observing   bool          `json:"observing" doc:"If true, nothing is sent and nobody can decide a call."`
	Outage      string        `json:"outage,omitzero" doc:"Why the platform cannot be reached."`
	OutageSince time.Time     `json:"outage_since,omitzero"`

	Policy   string         `json:"policy" doc:"The version in force."`
	Proposal string         `json:"proposal,omitzero" doc:"The version that is proposed."`
	Stops    []service.Stop `json:"stops" doc:"Those in force."`
	Waiting  int            `json:"waiting" doc:"Calls in the queue."`

	OpenExceptions int `json:"open_exceptions"`

	Ungoverned   int      `json:"ungoverned_waiting" doc:"Calls that wait in sessions outside every workflow, which Holdpoint does not answer."` //nolint:lll // a tag cannot be split
	StillRunning []string `json:"still_running" doc:"The sessions under a stop that the platform has not shown to have stopped."`
}

// Warning is a reason not to take what the service shows at face value.
type Warning struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// StatusOf returns the status at the given time, without an account.
func StatusOf(ctx context.Context, r store.Reader, now time.Time) (*Status, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	h, err := health.Read(ctx, r, state, now)
	if err != nil {
		return nil, err
	}
	s := &Status{
		Time: now, PublicKey: state.PublicKey, Policy: state.Policy, Stops: state.Stops,
		Watching: h.Watching(), Pulse: h.Pulse, Observing: h.Observing, Outage: h.Outage, OutageSince: h.OutageSince,
		InControl: h.Watching() && !h.Observing && h.Outage == "",
		Warnings:  mapped(h.Warnings(), func(w health.Warning) Warning { return Warning{w.Title, w.Text} }),
	}
	if state.Proposal != nil {
		s.Proposal = state.Proposal.Version
	}
	s.Entries, err = r.Size(ctx)
	if err != nil {
		return nil, err
	}
	s.StillRunning, err = stillRunning(ctx, r, state)
	if err != nil {
		return nil, err
	}
	_, s.Ungoverned, err = r.UngovernedQueue(ctx, store.Page{Limit: 1})
	if err != nil {
		return nil, err
	}
	_, s.OpenExceptions, err = r.Exceptions(ctx, store.ExceptionFilter{Open: true}, store.Page{Limit: 1})
	if err != nil {
		return nil, err
	}
	_, s.Waiting, err = r.Queue(ctx, store.Page{Limit: 1})
	return s, err
}

func stillRunning(ctx context.Context, r store.Reader, state *service.State) (ids []string, err error) {
	byStop, err := gate.StillWorking(ctx, r, state)
	for _, sessions := range byStop {
		for _, session := range sessions {
			ids = append(ids, session.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

func (s *server) getStatus(ctx context.Context, r store.Reader, _ *nothing) (*Status, error) {
	status, err := StatusOf(ctx, r, s.Gate.Now())
	if err == nil {
		status.Account = callerOf(ctx).Account
	}
	return status, err
}
