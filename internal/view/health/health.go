// Package health says whether the service is working, for the console, the API, the terminal and
// the metrics alike. It rests on the log, and on notes that the watcher and the notifiers leave.
package health

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Pulse is the watcher's latest sign of life.
type Pulse struct {
	Time      time.Time `json:"time"`
	Last      bool      `json:"last,omitzero"`      // the watcher was shut down
	Following int       `json:"following,omitzero"` // active sessions
	Streams   int       `json:"streams,omitzero"`
	Reads     int       `json:"reads,omitzero"`        // in the last minute
	Budget    int       `json:"budget,omitzero"`       // reads allowed in a minute
	Skew      int       `json:"skew_seconds,omitzero"` // how far our clock is ahead of the platform's
	Lag       int       `json:"lag_seconds,omitzero"`  // since the history of an active session was last read, at worst

	Unreadable      int       `json:"unreadable,omitzero"`       // sessions whose reads keep failing
	UnreadableSince time.Time `json:"unreadable_since,omitzero"` // for the one that has failed longest
	UnreadableCause string    `json:"unreadable_cause,omitzero"` // likewise
}

// PulseEvery is how often a running watcher writes a Pulse.
const PulseEvery = 5 * time.Second

// maxSilence is how long after its last Pulse a watcher counts as stopped.
const maxSilence = 6 * PulseEvery

// Trouble says that the latest try to send something out failed.
type Trouble struct {
	Channel string    `json:"channel,omitzero"` // empty for the checkpoints' folder
	Cause   string    `json:"cause"`
	Since   time.Time `json:"since"`
	Latest  time.Time `json:"latest,omitzero"`
	Pause   time.Time `json:"pause,omitzero"` // until when the server wants nothing, on any topic
}

// forgetAfter is how long a channel's trouble counts. One that is not tried may have been switched off.
const forgetAfter = 24 * time.Hour

// The notes.
const (
	Pulses          store.Notes[Pulse]   = "pulse"              // one, under the empty id
	FolderTroubles  store.Notes[Trouble] = "checkpoint-trouble" // at most one, under the empty id
	ChannelTroubles store.Notes[Trouble] = "notice-trouble"     // by channel, until a notice gets through
)

// Health is how the service is doing at one moment.
type Health struct {
	Now       time.Time
	Pulse     *Pulse // nil if the watcher has never run
	Observing bool
	Policy    string // the version in force

	Outage      string // why the platform cannot be reached; empty if it can
	OutageSince time.Time

	Channels []Trouble // the oldest trouble of each channel that fails
	Folder   *Trouble  // nil unless scheduled checkpoints are not reaching their folder
}

// Read returns the health of the service whose state is given.
func Read(ctx context.Context, r store.Reader, state *service.State, now time.Time) (Health, error) {
	h := Health{Now: now, Observing: state.Observing, Policy: state.Policy}
	if state.Outage != "" {
		h.Outage, h.OutageSince = state.Outage, state.OutageSince
	}
	var errPulse, errFolder, errChannels error
	h.Pulse, errPulse = onlyNote(ctx, r, Pulses)
	h.Folder, errFolder = onlyNote(ctx, r, FolderTroubles)
	h.Channels, errChannels = failingChannels(ctx, r, now)
	return h, errors.Join(errPulse, errFolder, errChannels)
}

// Watching reports whether a watcher is running.
func (h Health) Watching() bool {
	return h.Pulse != nil && !h.Pulse.Last && h.Now.Sub(h.Pulse.Time) <= maxSilence
}

// onlyNote returns the note under the empty id, or nil if there is none.
func onlyNote[T any](ctx context.Context, r store.Reader, notes store.Notes[T]) (*T, error) {
	note, err := notes.Get(ctx, r, "")
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return note, err
}

func failingChannels(ctx context.Context, r store.Reader, now time.Time) ([]Trouble, error) {
	all, err := ChannelTroubles.All(ctx, r)
	maps.DeleteFunc(all, func(_ string, t Trouble) bool { return now.Sub(t.Latest) > forgetAfter })
	sorted := slices.SortedFunc(maps.Values(all), func(a, b Trouble) int {
		return cmp.Or(cmp.Compare(a.Channel, b.Channel), a.Since.Compare(b.Since))
	})
	return slices.CompactFunc(sorted, func(a, b Trouble) bool { return a.Channel == b.Channel }), err
}
