// Package service folds the entries that belong to no session into the state of the service as
// a whole: the policy in force, its mode, the platform's reachability, and who may use it.
package service

import (
	"cmp"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// Origin opens a log.
type Origin struct {
	Format    int    `json:"format"`
	PublicKey string `json:"public_key"`
}

// Start marks a process taking over watching and sending.
type Start struct {
	Command   string    `json:"command"`
	Observing bool      `json:"observing,omitzero"`
	DownSince time.Time `json:"down_since,omitzero"` // the last sign of life from the process before
	GoRules   []string  `json:"go_rules,omitzero"`   // the names of its rules that are written in Go

	RetiredRules []string `json:"retired_go_rules,omitzero"` // those that it means to do without
}

// Workspace ties the log to the workspace that it is about, for good.
type Workspace struct {
	ID string `json:"id"`
}

// Library is the command of a program that embeds the engine. No other can change the Go rules.
const Library = "library"

// Clock notes that the server's clock has stepped back, or stands apart from the platform's.
type Clock struct {
	SteppedBack int `json:"stepped_back_seconds,omitzero"`
	Skew        int `json:"skew_seconds,omitzero"` // how far the server's is ahead
}

// Outage marks the platform becoming unreachable or, with no cause, reachable again.
type Outage struct {
	Cause string `json:"cause,omitzero"`
}

// State is what the entries say so far.
type State struct {
	Seq       int64  `json:"entry"` // of the last entry applied, other than traffic at the proxy or the gateway
	PublicKey string `json:"public_key"`
	Workspace string `json:"workspace,omitzero"` // empty until the platform has named it
	Reindexed int64  `json:"reindexed,omitzero"` // the entry of the last rebuild of the indexes

	Policy      string    `json:"policy,omitzero"` // the version in force; empty before the first start
	PolicySince time.Time `json:"policy_since,omitzero"`
	PolicyEntry int64     `json:"policy_entry,omitzero"`

	HostPolicy string    `json:"host_policy,omitzero"` // the version that was last read from the host
	Proposal   *Proposal `json:"proposal,omitzero"`
	Terms      Terms     `json:"terms,omitzero"`
	Controlled bool      `json:"controlled,omitzero"` // a change to the policy needs two signatures

	GoRules      []string `json:"go_rules,omitzero"`       // in force
	GoRulesEntry int64    `json:"go_rules_entry,omitzero"` // the last start that may have changed what they do

	Stops []Stop `json:"stops,omitzero"` // in force

	Observing   bool      `json:"observing,omitzero"`
	LiveSince   time.Time `json:"live_since,omitzero"` // the last switch from observing to live
	FirstStart  time.Time `json:"first_start,omitzero"`
	SenderSince time.Time `json:"sender_since,omitzero"` // the last start
	SenderEntry int64     `json:"sender_entry,omitzero"`

	Outage      string    `json:"outage,omitzero"` // empty while the platform answers
	OutageSince time.Time `json:"outage_since,omitzero"`

	Vaults map[string]VaultRevision `json:"vaults,omitzero"` // by id, those that have changed while pinned

	ToolLists map[string]ToolList `json:"tool_lists,omitzero"` // by system, the latest of each

	Retention Retention `json:"retention,omitzero"`

	Custody Custody `json:"custody,omitzero"`

	SecondFactor bool `json:"second_factor,omitzero"` // a local sign-in needs a passkey too

	Criticality map[string]Criticality `json:"criticality,omitzero"` // by workflow

	Accounts map[string]*Account `json:"accounts,omitzero"` // by user name
}

// LiveAt reports whether Holdpoint is live, and has been so since before t. Time in which no process
// ran counts as live.
func (s *State) LiveAt(t time.Time) bool {
	since := cmp.Or(s.LiveSince, s.FirstStart)
	return !s.Observing && !since.IsZero() && !t.Before(since)
}

// Apply folds in the next entry that has no session.
func (s *State) Apply(e evidence.Entry) error {
	if !isTraffic(e.Kind) {
		s.Seq = e.Seq
	}
	k, known := kinds[e.Kind]
	if !known {
		return fmt.Errorf("entry %d: its kind %q is unknown to this build", e.Seq, e.Kind)
	}
	if err := k.fold(s, e); err != nil {
		return fmt.Errorf("entry %d: %w", e.Seq, err)
	}
	return nil
}

func (s *State) began(_ call.Stamp, o Origin) { s.PublicKey = o.PublicKey }

func (s *State) started(at call.Stamp, start Start) {
	if s.Observing && !start.Observing {
		s.LiveSince = at.Time
	}
	if len(s.GoRules)+len(start.GoRules) > 0 {
		s.GoRules, s.GoRulesEntry = start.GoRules, at.Seq
	}
	s.Observing = start.Observing
	s.FirstStart = cmp.Or(s.FirstStart, at.Time)
	s.SenderSince, s.SenderEntry = at.Time, at.Seq
}

func (s *State) tiedToWorkspace(_ call.Stamp, w Workspace) { s.Workspace = w.ID }

func (s *State) outageChanged(at call.Stamp, o Outage) { s.Outage, s.OutageSince = o.Cause, at.Time }

func (s *State) reindexed(at call.Stamp, _ struct{}) { s.Reindexed = at.Seq }
