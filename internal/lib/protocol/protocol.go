// Package protocol is what a worker and the gate say to each other: a claim, its answer, and the
// outcome of a grant. Workers link it, so it imports nothing of the server.
package protocol

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Prefix is the path under which the API is served.
const Prefix = "/api/v1"

// MaxResult is the most of a tool's result that a report keeps, in bytes.
const MaxResult = 1 << 20

// FirstPause is a worker's pause before a retry. It doubles with each. Only tests change it.
var FirstPause = 100 * time.Millisecond

// ErrUnavailable is wrapped by the errors that are worth another try.
var ErrUnavailable = errors.New("the gate is unavailable")

// Claim is a worker's request to run a custom call.
//
//nolint:lll // a tag cannot be broken across lines
type Claim struct {
	Session string         `json:"session_id" minLength:"1"`
	Call    string         `json:"call_id,omitzero" required:"false" doc:"If it is not known, give name and input. The oldest open call that has both is meant."` //nolint:lll // a tag cannot be split
	Name    string         `json:"name,omitzero" required:"false"`
	Input   jsontext.Value `json:"input,omitzero" required:"false" doc:"It serves only to find the call."`
	Wait    int            `json:"wait_seconds,omitzero" required:"false" minimum:"0" maximum:"50" doc:"How long to hold the request while someone else must act first."` //nolint:lll // a tag cannot be split
}

// The statuses of an answer.
const (
	Granted = "granted"
	NotYet  = "not_yet"
	Refused = "refused"
	Absent  = "absent"
	Taken   = "taken"
)

// Answer is what a worker reads of the API's answer to a claim.
type Answer struct {
	Status    string     `json:"status"`
	Call      string     `json:"call_id"`
	Cause     string     `json:"cause"`
	Busy      bool       `json:"busy"`
	Name      string     `json:"name"`
	InputText string     `json:"input_text"`
	Key       string     `json:"idempotency_key"`
	Approvals []Approval `json:"approvals"`
}

// Approval is what a worker reads of a signature.
type Approval struct {
	User string    `json:"user"`
	Name string    `json:"name"`
	Role string    `json:"role"`
	Time time.Time `json:"time"`
}

// Outcome is what came of a grant.
type Outcome struct {
	Session string `json:"session_id" minLength:"1"`
	Call    string `json:"call_id" minLength:"1"`
	Failed  bool   `json:"failed"`
	Result  string `json:"result,omitzero" required:"false" doc:"The tool's result or its error, as text. The first MiB is kept."`
}
