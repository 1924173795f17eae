// Package policy reads a policy file and judges tool calls by it.
package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"time"
)

// Policy is a loaded policy file.
type Policy struct{ source []byte }

// Load reads the policy at path.
func Load(path string) (*Policy, error) {
	src, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, src)
}

// Parse reads a policy from src.
func Parse(_ string, src []byte) (*Policy, error) { return &Policy{source: src}, nil }

// None is the absence of a policy.
func None() *Policy { return &Policy{} }

// Source returns the file's bytes as given.
func (p *Policy) Source() []byte { return p.source }

// Version is the SHA-256 of Source, in hex.
func (p *Policy) Version() string {
	sum := sha256.Sum256(p.source)
	return hex.EncodeToString(sum[:])
}

// Warnings lists what is legal but risky.
func (p *Policy) Warnings() []string { return nil }

// Summary counts what the policy holds.
func (p *Policy) Summary() string { return "0 rules" }

// Workflow names the workflow that a session belongs to.
func (p *Policy) Workflow(string, map[string]string) (name string, governed bool) { return "", true }

// StartedBy says who started a session.
func (p *Policy) StartedBy(metadata map[string]string) string { return metadata["started_by"] }

// Judge gives the verdict on c.
func (p *Policy) Judge(c Call) Verdict {
	return Verdict{Then: Review, Why: "No rule covers this call.", Doubts: c.Doubts,
		Reviews: []Requirement{{Approvers: []Approver{{"reviewer", 1}}, Overdue: time.Hour}}}
}
