// Package timeline is the shape in which an entry is told to people, on a page, in a terminal or in a pack.
package timeline

import (
	"time"

	"github.com/holdpoint/holdpoint/evidence"
)

// Item is one thing that happened. Who and Text come from agents and people, so whoever shows them
// has to keep them text. The zero Item stands for an entry that is only bookkeeping.
type Item struct {
	Entry int64     `json:"entry"`
	Time  time.Time `json:"time"` // the platform's clock for its own events, otherwise ours
	Kind  Kind      `json:"kind"`
	Who   string    `json:"who"` // a person, or one of User, Agent, Platform, Worker and Holdpoint
	Text  string    `json:"text"`
	Call  string    `json:"call_id,omitzero"`
	Tool  string    `json:"tool,omitzero"` // of a call, whose Text is its input as received, but for credentials

	Signature *evidence.Signature `json:"signature,omitzero"`
	Untimed   bool                `json:"untimed,omitzero"` // the platform gave the event no time, so Time is ours
}

// Kind is the kind of an Item.
type Kind string

// The kinds.
const (
	Message      Kind = "message"
	Call         Kind = "call"
	Verdict      Kind = "verdict"
	Review       Kind = "review" // an owner, an escalation, a lapse or a refused signing
	Signature    Kind = "signature"
	Decision     Kind = "decision"
	Confirmation Kind = "confirmation"
	Claim        Kind = "claim"
	Grant        Kind = "grant"
	Report       Kind = "report"
	Record       Kind = "record" // a lookup, or what an output says of the record
	Result       Kind = "result"
	Instruction  Kind = "instruction"
	Status       Kind = "status"
	Erased       Kind = "erased" // an erasure, or what it kept
	Error        Kind = "error"
	Service      Kind = "service" // all that belongs to no session, but for signatures
)

// Those who are not named people.
const (
	User      = "user"
	Agent     = "agent"
	Platform  = "platform"
	Worker    = "worker"
	Holdpoint = "Holdpoint"
)

// By returns an item that has yet to be given its entry.
func (k Kind) By(who, text string) Item { return Item{Kind: k, Who: who, Text: text} }
