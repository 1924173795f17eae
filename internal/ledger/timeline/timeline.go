// Package timeline is the shape in which an entry is told to people, on a page, in a terminal or in a pack.
package timeline

import (
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
)

// Item is one thing that happened. Who and Text come from agents and people, so whoever shows them
// has to keep them text.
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

	Gist Gist `json:"-"`
}

// Gist is an item without anything of an input, a result or a message. It is what the feed tells.
type Gist struct {
	Type    string // a finer kind than the entry's, such as an event's type
	Who     string // by the name of their account, if they have one
	Text    string
	Outcome string

	Session, Call, Tool string // where the entry's data names them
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

	Bookkeeping Kind = "" // no timeline shows it, so it has only a Gist
)

// Those who are not named people.
const (
	User      = "user"
	Agent     = "agent"
	Platform  = "platform"
	Worker    = "worker"
	Holdpoint = "Holdpoint"
)

// By returns an item that has yet to be given its entry. The text is its gist too, so it must quote
// nothing of the session: see And and Quoting.
func (k Kind) By(who, text string) Item {
	return Item{Kind: k, Who: who, Text: text, Gist: Gist{Who: who, Text: text}}
}

// And adds words that may quote the session, and so stay out of the gist.
func (i Item) And(more string) Item { return i.Quoting(strings.TrimSpace(i.Text + " " + more)) }

// Quoting gives the item a text that may quote the session, and leaves its gist as it is.
func (i Item) Quoting(text string) Item {
	i.Text = text
	return i
}

// As gives the gist a type.
func (i Item) As(finerKind string) Item {
	i.Gist.Type = finerKind
	return i
}

// Account names the account that acted, where Who is a person's name or only says what they are.
func (i Item) Account(name string) Item {
	i.Gist.Who = name
	return i
}

// Ending gives the gist an outcome.
func (i Item) Ending(outcome string) Item {
	i.Gist.Outcome = outcome
	return i
}

// The outcomes that several kinds have.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	Refused   = "refused"
	Stopped   = "stopped"
)
