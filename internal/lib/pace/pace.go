// Package pace spends an organisation's limits on the platform: evenly, and on what matters most first.
//
// The platform gives its limits by the minute, and does not say how it counts. So requests are spaced,
// and no burst is above two seconds' worth, which suits a token bucket. A burst and a minute of spaced
// requests together stay within the limit, which suits a fixed or sliding window.
package pace

import "time"

// Scheduler holds a process's two limits. All that talks to the platform shares one.
type Scheduler struct{ Reads, Writes *Limiter }

// New returns a scheduler for so many requests a minute.
func New(reads, writes int) Scheduler { return Scheduler{NewLimiter(reads), NewLimiter(writes)} }

// Class says what a request is for. A higher one is served first.
type Class int

// The classes. Signed and Halt can draw on the reserve, and do not slow down after a 429.
const (
	Backfill  Class = iota + 1 // old and quiet sessions
	CatchUp                    // active sessions, where nothing waits
	CrowdRest                  // sessions that came in a crowd, and show no sign of an ask
	Traffic                    // what applications and people ask for
	CrowdAsk                   // sessions that came in a crowd, and may be asking
	Arrival                    // sessions that are new or have moved, and the search for them
	Answer                     // a rule's answer, or a read that a call waits on
	Interrupt                  // what a stop sends to a session that is not running
	Signed                     // a person's decision, or a read that it waits on
	Halt                       // the interrupt of a session that is running
)

type perClass [Halt + 1]int

func (c Class) urgent() bool { return c >= Signed }

// guaranteedOneIn gives the classes that are never starved their share: one slot in so many, ahead of
// everything up to Answer.
var guaranteedOneIn = perClass{CrowdAsk: 2, Traffic: 4, Backfill: 5, CrowdRest: 10, CatchUp: 10}

// Rank is a request's place in the queue. Within a class, the oldest goes first.
type Rank struct {
	Class Class
	Since time.Time
}

// Ahead reports whether r goes before other.
func (r Rank) Ahead(other Rank) bool {
	if r.Class != other.Class {
		return r.Class > other.Class
	}
	return r.Since.Before(other.Since)
}

// Ticket is a rank that can change while its requests wait. It serves one Limiter, which guards it.
type Ticket struct{ rank Rank }

// NewTicket returns a place in the queue, with the given rank to begin with.
func NewTicket(class Class, since time.Time) *Ticket { return &Ticket{Rank{class, since}} }
