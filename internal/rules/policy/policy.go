// Package policy reads a policy file and judges tool calls by it. Judging is pure: the same policy
// and call always give the same verdict, whatever the order of the rules. Doubt never allows.
//
// The language is described in docs/reference/policy.md.
package policy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Policy is a loaded policy file. It never changes, and is safe for concurrent use.
type Policy struct {
	source    []byte
	version   string
	warnings  []string
	workflows []workflow // by name
	rules     []*rule    // by name
	index     index
	pathRules []*rule // those that review or deny listed paths, which the shell is held to as well
	unmatched verdict.Requirement
	reasons   map[string]Reasons // by the name of the rule whose review offers them
	sitting   time.Duration
	startedBy string // a metadata key

	changeApprover    string
	onlyRecordsBypass bool

	gateway     string // the URL at which the platform reaches it; empty if the policy does not say
	systems     map[string]System
	operations  []Operation
	customTools []CustomTool
	askedAbout  map[string]Pattern // the tools that conditions look back at, by their spelling
}

// Load reads the policy at path. A fault in the file reads "path:line: cause".
func Load(path string) (*Policy, error) {
	src, err := yamltree.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the policy: %w", err)
	}
	return Parse(path, src)
}

// Parse reads a policy from src. An error reads "name:line: cause".
func Parse(name string, src []byte) (*Policy, error) { return parseWith(yamltree.Parse, name, src) }

// ParseLogged is Parse for a policy in a log, which an earlier release may have accepted.
func ParseLogged(name string, src []byte) (*Policy, error) {
	return parseWith(yamltree.ParseAccepted, name, src)
}

func parseWith(readTree func([]byte) (node, error), name string, src []byte) (*Policy, error) {
	root, err := readTree(src)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	l := loader{file: name, policy: withDefaults(src)}
	l.load(root)
	if l.Err() != nil {
		return nil, fmt.Errorf("%s:%w", name, l.Err())
	}
	return l.policy, nil
}

// None is the absence of a policy: it governs every session and sends every call to review.
func None() *Policy { return withDefaults(nil) }

func withDefaults(src []byte) *Policy {
	sum := sha256.Sum256(src)
	return &Policy{
		source:     bytes.Clone(src),
		version:    hex.EncodeToString(sum[:]),
		unmatched:  verdict.Requirement{Approvers: oneReviewer, Overdue: time.Hour},
		reasons:    map[string]Reasons{},
		sitting:    defaultSitting,
		startedBy:  "started_by",
		askedAbout: map[string]Pattern{},
	}
}

// IsNone reports whether p is the absence of a policy.
func (p *Policy) IsNone() bool { return len(p.source) == 0 }

// Source returns the file's bytes as given. It is empty for None.
func (p *Policy) Source() []byte { return bytes.Clone(p.source) }

// Version is the SHA-256 of Source, in hex.
func (p *Policy) Version() string { return p.version }

// Warnings lists what is legal but probably unsafe or unintended, each as "file:line: remark".
func (p *Policy) Warnings() []string { return slices.Clone(p.warnings) }

// Summary counts what the policy holds, as in "5 rules, 1 workflow".
func (p *Policy) Summary() string {
	if len(p.workflows) == 0 {
		return count(len(p.rules), "rule")
	}
	return count(len(p.rules), "rule") + ", " + count(len(p.workflows), "workflow")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Unmatched returns the review that a call needs when no rule names one.
func (p *Policy) Unmatched() verdict.Requirement { return p.unmatched }

// ChangeApprover is the role that must approve the policy's successor. It is empty if the policy
// does not ask for change control.
func (p *Policy) ChangeApprover() string { return p.changeApprover }

// ControlWarning returns a warning if p drops the change control of the policy before it, and otherwise "".
func (p *Policy) ControlWarning(before *Policy) string {
	if before.changeApprover == "" || p.changeApprover != "" || p.IsNone() { // no file leaves the policy in force
		return ""
	}
	return "This policy drops change_control. Under it, whoever can edit the file on the host changes the rules, and nobody signs."
}

// ChangeWarnings lists what is given up if p replaces the policy before it.
func (p *Policy) ChangeWarnings(before *Policy) []string {
	warnings := []string{p.NarrowingWarning(before), p.ControlWarning(before)}
	return slices.DeleteFunc(warnings, func(w string) bool { return w == "" })
}

// StopsOnBypass reports whether a bypass of a controlled or reserved rule stops its session.
func (p *Policy) StopsOnBypass() bool { return !p.onlyRecordsBypass }

// ruleNamed returns nil if the file has no such rule.
func (p *Policy) ruleNamed(name string) *rule {
	i, found := slices.BinarySearchFunc(p.rules, name, func(r *rule, name string) int { return cmp.Compare(r.name, name) })
	if !found {
		return nil
	}
	return p.rules[i]
}

// NamesTool reports whether any rule is about the tool.
func (p *Policy) NamesTool(t agentconfig.Tool) bool { return len(p.rulesAbout(t)) > 0 }

// SameBaselines reports whether two policies pin the same configurations for the same workflows.
func (p *Policy) SameBaselines(other *Policy) bool {
	all := func(p *Policy) []Baseline { return p.Baselines(verdict.Workflows(p.WorkflowsFor("")).String()) }
	return reflect.DeepEqual(all(p), all(other))
}

// StartedBy says who started a session, by its own metadata. It returns "" if that does not say.
func (p *Policy) StartedBy(metadata map[string]string) string { return metadata[p.startedBy] }
