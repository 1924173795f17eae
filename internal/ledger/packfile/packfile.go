// Package packfile is the format of an inspection pack, as far as its writer and its verifier
// share it. docs/reference/pack.md describes it.
package packfile

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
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

// otherFileName matches the files that a pack may have besides those.
var otherFileName = regexp.MustCompile(`^(entries/(service|sessions)-\d+\.jsonl|timeline/(service|sessions)-\d+\.html|` +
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
