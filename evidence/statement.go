package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// Act is a kind of thing that a person can sign.
type Act string

// The acts, with the decisions that each can carry.
const (
	ActDecide  Act = "decide_call"       // Allow or Deny
	ActNote    Act = "note_call"         // NoIssues, Issues or Receipt
	ActDispose Act = "dispose_exception" // Accept or Correct
	ActRelease Act = "release_stop"      // Release
	ActPolicy  Act = "change_policy"     // Adopt, Approve or Reject
	ActConfirm Act = "confirm_holder"    // Confirm

	ActReleaseHold Act = "release_hold" // Release

	// These are about a document that is frozen in the log.
	ActAudit Act = "review_audit_trail" // NoIssues or Issues
	ActPlan  Act = "approve_pilot_plan" // Approve or Reject
	ActPilot Act = "decide_pilot"       // Go or NoGo

	ActRetention Act = "set_retention"  // Approve or Reject
	ActErase     Act = "erase_sessions" // Erase or Reject

	ActAccess      Act = "review_access"     // NoIssues or Issues
	ActCriticality Act = "state_criticality" // Approve or Reject
)

// Acts lists them.
var Acts = []Act{
	ActDecide, ActNote, ActDispose, ActRelease, ActPolicy, ActConfirm, ActAudit, ActPlan, ActPilot, ActReleaseHold, ActRetention, ActErase,
	ActAccess, ActCriticality,
}

// The kinds of entry that hold a document. The body is the document, in JSON, and the key is its
// SHA-256 in hexadecimal. Its signatures have the same key.
const (
	KindAudit  = "audit"        // an audit-trail review, or an addendum to one
	KindPlan   = "pilot-plan"   // what a pilot sets out to show
	KindResult = "pilot-result" // what it showed

	KindRetention = "retention" // how long sessions are to be kept
	KindErasure   = "erasure"   // the sessions that are to be erased

	KindAccessReview = "access-review" // every account and token, with its grants and credentials
	KindCriticality  = "criticality"   // how critical a workflow is
)

// DocumentActs gives the act by which each kind of document is signed.
var DocumentActs = map[string]Act{
	KindAudit: ActAudit, KindPlan: ActPlan, KindResult: ActPilot, KindRetention: ActRetention, KindErasure: ActErase,
	KindAccessReview: ActAccess, KindCriticality: ActCriticality,
}

// OnDocument reports whether the act is about a document.
func (a Act) OnDocument() bool {
	for _, act := range DocumentActs {
		if act == a {
			return true
		}
	}
	return false
}

// The decisions.
const (
	Allow   = "allow"
	Deny    = "deny"
	Accept  = "accept"
	Correct = "correct"
	Release = "release"
	Adopt   = "adopt"
	Approve = "approve"
	Reject  = "reject"
	Confirm = "confirm"
	Erase   = "erase"

	NoIssues = "no_issues"
	Issues   = "issues"
	Receipt  = "receipt"

	Go   = "go"
	NoGo = "no_go"
)

// Statement is all that a person puts their name to. Its encoding is the body of a signature's entry.
type Statement struct {
	Act      Act     `json:"act"`
	Subject  Subject `json:"subject"`
	Decision string  `json:"decision"`
	Meaning  string  `json:"meaning"`
	Reason   string  `json:"reason"`

	Message   string `json:"message,omitzero"`   // what a denied agent is told
	Reference string `json:"reference,omitzero"` // a record in another system, such as a change or a deviation
	Retest    string `json:"retest,omitzero"`    // the record of the retest behind a new baseline

	User string `json:"user"`
	Name string `json:"name"`
	Role string `json:"role"`
	For  string `json:"for,omitzero"` // the role that the signer stands in for, after an escalation

	JobTitle string `json:"job_title,omitzero"` // as it was at signing
	Accepts  string `json:"accepts,omitzero"`   // what a signature means, if the signer had not accepted these words before

	Log      string    `json:"log"`   // the origin of the log that it is meant for
	Nonce    string    `json:"nonce"` // makes a statement good for one signature
	Prepared time.Time `json:"prepared_at"`
}

// Subject is what a statement is about. Each act uses the fields that it needs.
type Subject struct {
	Session     string `json:"session_id,omitzero"`
	Call        string `json:"call_id,omitzero"`
	Tool        string `json:"tool,omitzero"`
	InputDigest string `json:"input_digest,omitzero"`
	Policy      string `json:"policy,omitzero"` // the version that judged a call, or that is proposed
	Exception   string `json:"exception_id,omitzero"`
	Account     string `json:"account,omitzero"`
	Document    string `json:"document_digest,omitzero"` // the SHA-256 of the body of the entry

	// RecordVersion is the version of the call's record that a lookup showed. An approval holds for no other.
	RecordVersion string `json:"record_version,omitzero"`

	// Entry is the state that the signer was shown: the call's verdict or output, the exception's
	// latest occurrence, the stop, the hold, the proposal, the account's latest change, or the document.
	Entry int64 `json:"entry"`
}

// Encode returns the bytes that are signed and kept.
func (s Statement) Encode() ([]byte, error) { return json.Marshal(s) }

// StatementDigest is the SHA-256 of an encoded statement: a passkey's challenge, and in
// hexadecimal an identity provider's nonce.
func StatementDigest(encoded []byte) Hash { return sha256.Sum256(encoded) }

// Signature is a signed statement as every copy shows it. The proof stays in its entry.
type Signature struct {
	Seq  int64     `json:"entry"`
	Time time.Time `json:"time"` // the server's clock when it was recorded
	Statement
	Method  Method `json:"method"`
	Sitting int64  `json:"sitting,omitzero"` // see Proof; 0 for a full signature
	Digest  string `json:"statement_digest"`
}

// KindSignature is the kind of the entries whose data is a Proof and whose body is a Statement.
const KindSignature = "signature"

// ParseSignature reads an entry of KindSignature.
func ParseSignature(e Entry) (Signature, Proof, error) {
	digest := StatementDigest(e.Body)
	s := Signature{Seq: e.Seq, Time: e.Time, Digest: hex.EncodeToString(digest[:])}
	var proof Proof
	if err := json.Unmarshal(e.Body, &s.Statement); err != nil {
		return s, proof, fmt.Errorf("reading the statement: %w", err)
	}
	if err := json.Unmarshal(e.Data, &proof); err != nil {
		return s, proof, fmt.Errorf("reading the proof: %w", err)
	}
	s.Method, s.Sitting = proof.Method, proof.Sitting
	return s, proof, nil
}

// String is the signature in one line, for a terminal, a spreadsheet or a printed list.
func (s Signature) String() string {
	when := s.Time.UTC().Format("2006-01-02 15:04:05 MST")
	role := s.Role
	if s.JobTitle != "" {
		role = s.JobTitle + ", as " + s.Role
	}
	return fmt.Sprintf("%s (%s), %s: %s. Signed %s with %s.", s.Name, s.User, role, s.Meaning, when, s.Means())
}

// Means names what the signer proved themselves with.
func (s Signature) Means() string {
	if s.Sitting == 0 {
		return string(s.Method)
	}
	return fmt.Sprintf("%s alone, after the full signature in entry %d", s.Method, s.Sitting)
}
