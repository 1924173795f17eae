package simulator

import (
	"net/url"
	"slices"
	"time"
)

// Truth is what really happened to one call, whatever histories and streams
// showed. Its times come from the real clock, so their differences are latencies.
type Truth struct {
	Session, Thread string
	Subagent        bool // Thread is not the primary thread
	ID, Tool, Input string
	Policy          string // always_allow, always_ask or auto; empty if the tool is absent or disabled
	Permission      string // allow, ask or deny, as the platform acted
	AttemptedAt     time.Time

	Confirmations []Confirmation // all that were accepted, in order of arrival
	Results       int            // results that clients sent, counting those ignored
	Runs          int            // executions; a client's counts when its result closes the call, an MCP server's when it answers
	Outcome       Outcome

	MCP MCPTruth // zero unless the tool belongs to an MCP server on loopback
}

// MCPTruth is what passed between the simulator and a real MCP server for one call.
type MCPTruth struct {
	URL      string
	HasToken bool         // the session's vaults held a bearer token when the call ran
	Requests []MCPRequest // each tools/call, in the order sent; none if the call never ran or could not connect
	Failure  string       // why the outcome is Failed
}

// An MCPRequest is one tools/call, with the call's tool name and its input as the arguments.
type MCPRequest struct {
	SentAt, EndedAt time.Time // EndedAt is zero while it is in flight
	Text            string    // the answer's text blocks, joined by newlines
	IsError         bool      // the answer is a tool's error or a JSON-RPC error
	Failure         string    // why there is no answer; the server may have run the tool all the same
}

// A Confirmation is one that a send delivered. A refused send delivers none.
type Confirmation struct {
	ID          string // as the send's answer and the session's history give it
	Result      string // allow or deny
	DenyMessage string
	ReceivedAt  time.Time
	Applied     bool // it decided the call; not so while queued, repeated or late
	Vanished    bool // a fault discarded it
}

// An Outcome says how a call was first closed.
type Outcome string

// The outcomes of a call.
const (
	Open        Outcome = "open"        // it waits for a confirmation or a result
	Ran         Outcome = "ran"         // allowed or not, and perhaps to an error
	Denied      Outcome = "denied"      // by a confirmation
	Refused     Outcome = "refused"     // by the auto policy
	Missing     Outcome = "missing"     // the tool is absent or disabled
	Failed      Outcome = "failed"      // its MCP server gave no answer, or refused the token
	Interrupted Outcome = "interrupted" // by user.interrupt
	Withdrawn   Outcome = "withdrawn"   // by the server
	Abandoned   Outcome = "abandoned"   // its thread or session ended, and it has no result
)

// Truth returns the truth about one call, or the zero value if there is none.
func (sim *Simulator) Truth(id string) Truth {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	if c := sim.calls[id]; c != nil {
		return c.truth()
	}
	return Truth{}
}

// Calls returns the truth about every call, in the order attempted.
func (sim *Simulator) Calls() []Truth {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	return truths(sim.callList)
}

// Calls returns the truth about the calls of all the session's threads, in the
// order attempted.
func (s *Session) Calls() []Truth {
	s.sim.mu.Lock()
	defer s.sim.mu.Unlock()
	return truths(s.calls)
}

func (c *call) truth() Truth {
	t := c.Truth
	t.Confirmations = slices.Clone(t.Confirmations)
	t.MCP.Requests = slices.Clone(t.MCP.Requests)
	return t
}

func truths(calls []*call) []Truth {
	all := make([]Truth, len(calls))
	for i, c := range calls {
		all[i] = c.truth()
	}
	return all
}

// A Request is one entry of the request log.
type Request struct {
	Time         time.Time // of arrival, by the real clock
	Method, Path string
	Query        url.Values
	Route        Route
	Session      string   // empty if the route has none
	Events       int      // how many a send held
	Calls        []string // the calls that a send answered
	Status       int      // zero while there is no answer
	Bytes        int      // of the response body so far
}

// Requests returns every request, in order of arrival.
func (sim *Simulator) Requests() []Request {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	all := make([]Request, len(sim.requests))
	for i, r := range sim.requests {
		all[i] = *r
	}
	return all
}

// Stats are running totals, which cost the same to read at any size.
type Stats struct {
	Reads, Writes int // GET requests and all others, refused ones included
	Bytes         int // of response bodies, streams included
	OpenStreams   int
	Webhooks      int // copies that the endpoint acknowledged
}

// Stats returns the totals so far.
func (sim *Simulator) Stats() Stats {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	return sim.stats
}
