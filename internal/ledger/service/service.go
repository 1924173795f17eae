// Package service folds the entries that belong to no session into the state of the service as
// a whole: the policy in force, its mode, the platform's reachability, and who may use it.
package service

import (
	"cmp"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
)

// The kinds of entry about the service itself.
const (
	KindOrigin   = "origin"   // Origin; always entry 0
	KindStart    = "start"    // Start
	KindPolicy   = "policy"   // Policy; the key is its version and the body is the file
	KindProposal = "proposal" // Policy; as for KindPolicy
	KindStop     = "stop"     // Stop
	KindOutage   = "outage"   // Outage
	KindClock    = "clock"    // Clock
	KindReindex  = "reindex"  // no data: the indexes were rebuilt from the log

	KindWorkspace  = "workspace"  // Workspace
	KindPrices     = "prices"     // what the platform charges from a date on
	KindExport     = "export"     // a pack was made
	KindCheckpoint = "checkpoint" // a checkpoint was handed out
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

// Policy puts a policy in force, or proposes one. An empty body means that there is none.
type Policy struct {
	Version  string `json:"version"`
	File     string `json:"file,omitzero"`
	By       string `json:"by,omitzero"`       // who uploaded it; empty if it was read from the host
	Proposal int64  `json:"proposal,omitzero"` // the signed proposal that it carries out; 0 if it is unsigned

	Terms Terms `json:"terms,omitzero"` // of a policy that comes into force
}

// Terms are the parts of a policy on which the authority of people depends.
type Terms struct {
	Roles          []string `json:"roles,omitempty"`
	Workflows      []string `json:"workflows,omitempty"`
	ChangeApprover string   `json:"change_approver,omitzero"`
}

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
	Seq       int64  `json:"entry"` // of the last entry applied
	PublicKey string `json:"public_key"`
	Workspace string `json:"workspace,omitzero"` // empty until the platform has named it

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

	Retention Retention `json:"retention,omitzero"`

	Custody Custody `json:"custody,omitzero"`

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
	s.Seq = e.Seq
	var err error
	switch e.Kind {
	case KindOrigin:
		err = fold.With(e, func(o Origin) { s.PublicKey = o.PublicKey })
	case KindStart:
		err = fold.With(e, func(start Start) {
			if s.Observing && !start.Observing {
				s.LiveSince = e.Time
			}
			if len(s.GoRules)+len(start.GoRules) > 0 {
				s.GoRules, s.GoRulesEntry = start.GoRules, e.Seq
			}
			s.FirstStart = cmp.Or(s.FirstStart, e.Time)
			s.Observing, s.SenderSince, s.SenderEntry = start.Observing, e.Time, e.Seq
		})
	case KindWorkspace:
		err = fold.With(e, func(w Workspace) { s.Workspace = w.ID })
	case KindPolicy:
		err = fold.With(e, func(p Policy) {
			s.Policy, s.PolicyEntry, s.PolicySince, s.Proposal = p.Version, e.Seq, e.Time, nil
			s.Terms, s.Controlled = p.Terms, s.Controlled && p.Terms.ChangeApprover != ""
			s.countSigners(e.Time)
			if p.Proposal == 0 {
				s.HostPolicy = p.Version
			}
		})
	case KindProposal:
		err = fold.With(e, func(p Policy) { s.propose(e, p) })
	case KindStop:
		err = fold.With(e, func(stop Stop) {
			stop.Entry, stop.Time = e.Seq, e.Time
			s.Stops = append(s.Stops, stop)
		})
	case evidence.KindSignature:
		err = s.signed(e)
	case KindOutage:
		err = fold.With(e, func(o Outage) { s.Outage, s.OutageSince = o.Cause, e.Time })
	case KindHold, evidence.KindRetention:
		err = s.Retention.apply(e)
	case KindKey, KindRestore:
		err = s.applyCustody(e)
	case KindClock, KindReindex, KindNotice, KindPrices, KindExport, KindCheckpoint:
	case evidence.KindAudit, evidence.KindPlan, evidence.KindResult, evidence.KindErasure: // read from the log, with their signatures
	default:
		err = s.applyAccess(e)
	}
	if err != nil {
		return fmt.Errorf("entry %d: %w", e.Seq, err)
	}
	return nil
}
