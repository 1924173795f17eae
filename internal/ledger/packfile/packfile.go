// Package packfile is the format of an inspection pack, as far as its writer and its verifier
// share it. docs/reference/pack.md describes it.
package packfile

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// The files of a pack.
const (
	Manifest   = "manifest.txt"
	Summary    = "pack.json"
	Checkpoint = "checkpoint.txt"
	Proof      = "proof.txt"
	Calls      = "calls.csv"
	Signatures = "signatures.csv"
	Exceptions = "exceptions.csv"
	Report     = "report.html"
	ReadMe     = "README.txt"
	BlindSpots = "blind-spots.txt"

	// Numbered files begin with these. The entries about the service are verified first.
	ServiceEntries = "entries/service-"
	SessionEntries = "entries/sessions-"
	ServicePages   = "timeline/service-"
	SessionPages   = "timeline/sessions-"
	CallPages      = "calls-"
	Policies       = "policies/"
	Configurations = "configurations/"
)

// Fixed lists the files that every pack has, besides its manifest.
var Fixed = []string{Summary, Checkpoint, Proof, Calls, Signatures, Exceptions, Report, ReadMe, BlindSpots}

var varying = regexp.MustCompile(`^(entries/(service|sessions)-\d+\.jsonl|timeline/(service|sessions)-\d+\.html|` +
	`calls-\d+\.html|policies/\d+\.yaml|configurations/[0-9a-f]{64}\.json)$`)

var twins = strings.NewReplacer("entries/", "timeline/", ".jsonl", ".html")

// Twin returns the page that tells a file of entries. Any other file is its own twin.
func Twin(name string) string { return twins.Replace(name) }

// MaxFile is the size of the largest file but for the tables and the proof, which are read by the line.
const MaxFile = 128 << 20

// PolicyFile names the file that holds the body of a policy's entry.
func PolicyFile(seq int64) string { return fmt.Sprintf("%s%d.yaml", Policies, seq) }

// ConfigurationFile names the file whose SHA-256 is a configuration's hash.
func ConfigurationFile(hash string) string { return Configurations + hash + ".json" }

// Query says what a pack is about: a record, a session, or failing both a period.
type Query struct {
	Record  *Record       `json:"record,omitzero"`
	Session string        `json:"session_id,omitzero"`
	Period  period.Period `json:"period,omitzero"`
}

// Record names a record in another system.
type Record struct {
	System string `json:"system"`
	ID     string `json:"id"`
}

// Key is the name under which calls are linked to the record.
func (r Record) Key() string { return call.RecordKey(r.System, r.ID) }

func (r Record) String() string {
	if r.System == "" {
		return r.ID
	}
	return r.ID + " in " + r.System
}

// ByPeriod reports whether the pack holds an unbroken stretch of the log.
func (q Query) ByPeriod() bool { return q.Record == nil && q.Session == "" }

// Selects reports whether the pack counts c.
func (q Query) Selects(c *call.Call) bool {
	switch {
	case c.Class == "":
		return false
	case q.Record != nil:
		return c.Link != nil && c.Link.System == q.Record.System && c.Link.ID == q.Record.ID
	case q.Session != "":
		return c.Session == q.Session
	}
	return q.Period.Contains(c.When())
}

func (q Query) String() string {
	switch {
	case q.Record != nil:
		return "the record " + q.Record.String()
	case q.Session != "":
		return "the session " + q.Session
	case q.Period.Bounded():
		return "the period " + q.Period.String()
	}
	return "the whole log"
}

// Contents is the file Summary.
type Contents struct {
	Query    Query     `json:"query"`
	By       string    `json:"exported_by"`
	Revision int       `json:"fold_revision,omitzero"` // the fold.Revision that derived its tables; the first release left it out
	Stretch  Stretch   `json:"stretch,omitzero"`       // of a pack by period
	Entries  int64     `json:"entries"`
	Sessions int       `json:"sessions"`
	Erasures []Erasure `json:"erasures,omitempty"` // of its sessions

	IncludesSecrets bool  `json:"includes_secrets,omitzero"`     // whoever exported it chose to let it hold credentials
	SecretEntries   int64 `json:"entries_with_secrets,omitzero"` // those in which the exporter recognised one

	call.Census
}

// SecretsNote tells the reader of a pack that includes secrets what that means.
func (c Contents) SecretsNote() string {
	return fmt.Sprintf("The pack was exported with secrets included. Entries that hold a recognised credential: %d. "+
		"Its pages and tables mask them; its other files have them as received.", c.SecretEntries)
}

// Stretch is the entries from First up to, but not including, End.
type Stretch struct {
	First int64 `json:"first"`
	End   int64 `json:"end"`
}

// Contains reports whether an entry is in the stretch.
func (s Stretch) Contains(seq int64) bool { return s.First <= seq && seq < s.End }

// Early says, if it is so, that a pack made at the given time comes too soon for its period.
func (q Query) Early(made time.Time) string {
	switch {
	case q.Period.From.After(made):
		return "The period had not begun when the pack was made."
	case q.Period.Until.After(made):
		return "The period had not ended when the pack was made."
	}
	return ""
}

// Limits says what a pack that verifies still cannot show, most telling first.
func (q Query) Limits() []string {
	const around = "It shows the tool calls that Holdpoint observed. What people or programs did to a record in other ways is only in that system's own audit trail."
	switch {
	case q.Record != nil:
		return []string{
			"It cannot prove that it has every call on the record. Other entries are left out, and nothing in the pack shows what they were about. A pack by period proves that for its period.",
			"It cannot prove that it has every entry about a call, or every change to a signer's keys. Only the exporter's signature says so.",
			"A call is on a record only if a rule linked it there. A call that reached the record through a tool that no rule links, such as a shell, is not here.",
			"Messages, and the same sessions' other calls, are left out. A pack by session has them.",
			around,
		}
	case q.Session != "":
		return []string{
			"It cannot prove that it has every entry of the session, or every change to a signer's keys. Only the exporter's signature says so. A pack by period proves that for its period.",
			around,
		}
	case q.Period.Bounded():
		return []string{
			"Its proof that nothing is left out goes by when entries were recorded. For what was recorded before or after the period, such as a late or imported event or the rest of a session, only the exporter's signature says so.",
			"If the server's clock was set back across a bound of the period, the same holds for entries that it dated wrongly.",
			around,
		}
	}
	return []string{around}
}
