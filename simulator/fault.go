package simulator

import (
	"cmp"
	"slices"
	"time"
)

// Quirks are awkward behaviours that the platform is allowed to have. They last until they are replaced.
type Quirks struct {
	PageSize   int  // no page is longer; zero leaves it to the request
	EmptyPages bool // an empty page with a cursor comes before each page

	MessageFrames bool // every stream frame is named "message"
	StreamQueued  bool // a confirmation is streamed twice: queued, then processed
	HideQueued    bool // history leaves out queued events
	RefuseLate    bool // a repeated or late confirmation gets 400, not 200

	MixedDecimals bool          // times have 3 decimals or 6, by chance
	Tick          time.Duration // times are cut to a multiple of this, so they tie
	ClockOffset   time.Duration // added to every time; lower it to step the clock back

	WebhookCopies int // each webhook is sent this many times at once; zero means once

	// LateMCPEvent shows the event of an unasked call to a real MCP server only
	// with its result, and not before the request is sent.
	LateMCPEvent bool

	// Nothing documents these. They show what happens if the platform is not as it is assumed to be.
	IgnoreOverrides   bool // a session keeps its agent's configuration, whatever its creation or an update asks
	IgnoreAgentFilter bool // the session list has every agent's sessions, whatever agent_id says
	NoWorkspace       bool // no response names the workspace
}

// SetQuirks replaces the quirks from now on.
func (sim *Simulator) SetQuirks(q Quirks) {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	sim.quirks = q
}

// A Fault is a [RequestFault], an [EventFault] or an [MCPFault].
type Fault interface {
	inject(*Simulator) (lift func())
}

// Inject puts a fault in force until it has struck its number of Times or lift
// is called. Calling lift again does nothing.
func (sim *Simulator) Inject(f Fault) (lift func()) {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	return f.inject(sim)
}

// A RequestFault disturbs the requests that match all of its first group of
// fields. The hooks and delays of all matching faults add up. Of those that
// change the answer, only the earliest injected strikes.
type RequestFault struct {
	Route   Route   // empty matches every route
	Session string  // empty matches every session, and routes that have none
	Call    string  // if set, matches only sends that answer this call
	Times   int     // zero means until lifted
	Chance  float64 // from 0 to 1; zero means always

	// Before runs ahead of the request, and After between its effect and its
	// answer. Both may block, and may call any method of the simulator.
	Before, After func()
	Delay         time.Duration // passes before the request takes effect

	// Status, Hang and Disconnect replace the answer. The request then has no
	// effect, unless Apply is set.
	Status     int
	RetryAfter time.Duration // goes with Status, in whole seconds
	Hang       bool          // no answer until the client gives up or the fault is lifted
	Disconnect bool
	Apply      bool

	EmptyData bool // a send takes effect and its answer lists no events
	Vanish    bool // a send is answered as queued and never takes effect

	// Rewrite makes the body of a successful answer, except a stream's or a file's. It may call any method of the simulator.
	Rewrite func(r Request, body []byte) []byte
}

func (f RequestFault) replacesAnswer() bool { return f.Status != 0 || f.Hang || f.Disconnect }

func (f RequestFault) appliesTo(r *request) bool {
	answersCall := f.Call == "" || slices.Contains(r.Calls, f.Call)
	return matches(f.Route, r.Route) && matches(f.Session, r.Session) && answersCall
}

// An EventFault disturbs the events that match all of its first group of
// fields, in each history that they enter. All matching faults strike together.
type EventFault struct {
	Session string  // empty matches every session
	Type    string  // empty matches every type
	Times   int     // zero means until lifted
	Chance  float64 // from 0 to 1; zero means always

	// These affect streams and leave history alone.
	Drop    bool
	Repeat  bool
	Shuffle bool  // held back until a later event passes it, or for 10 ms
	Break   Break // the open streams break in place of sending it

	// Rewrite makes the streamed copy. It must not call the simulator.
	Rewrite func(event []byte) []byte

	// These affect history, where the event keeps its time and so its place.
	Lag      time.Duration // listed this much later
	Withhold bool          // listed when the fault is lifted

	// OnStrike runs each time the fault reaches a history or an open stream.
	// It must not call the simulator.
	OnStrike func()
}

// An MCPFault repeats the requests of the calls to real MCP servers that match
// all of its first group of fields, as a platform that retries would. Of the
// matching faults, only the earliest injected strikes.
type MCPFault struct {
	Session string  // empty matches every session
	Tool    string  // mcp:server/tool; empty matches every tool
	Times   int     // zero means until lifted
	Chance  float64 // from 0 to 1; zero means always

	// Copies is how many requests are sent in all; zero means two. Each has a
	// JSON-RPC id of its own. The call's result is the last answer to arrive.
	Copies int
	InTurn bool // each copy waits for the end of the one before; otherwise all go at once
}

// injected is a fault that is in force.
type injected[F any] struct {
	fault  F
	struck int
	onLift []func()
	lifted chan struct{}
}

func (f RequestFault) inject(sim *Simulator) func() { return addFault(sim, &sim.requestFaults, f) }

func (f EventFault) inject(sim *Simulator) func() { return addFault(sim, &sim.eventFaults, f) }

func (f MCPFault) inject(sim *Simulator) func() { return addFault(sim, &sim.mcpFaults, f) }

func addFault[F any](sim *Simulator, faults *[]*injected[F], fault F) func() {
	in := &injected[F]{fault: fault, lifted: make(chan struct{})}
	*faults = append(*faults, in)
	return func() {
		sim.mu.Lock()
		defer sim.unlockAndSignal()
		if i := slices.Index(*faults, in); i >= 0 {
			*faults = slices.Delete(*faults, i, i+1)
			close(in.lifted)
			for _, undo := range in.onLift {
				undo()
			}
		}
	}
}

// strike counts a strike and returns true, unless the fault is used up or chance is against it.
func (in *injected[F]) strike(sim *Simulator, times int, chance float64) bool {
	if times > 0 && in.struck >= times {
		return false
	}
	if chance > 0 && sim.chance.Float64() >= chance {
		return false
	}
	in.struck++
	return true
}

func matches[T ~string](want, got T) bool { return want == "" || want == got }

// applyRequestFaults gives r the faults that strike it.
func (sim *Simulator) applyRequestFaults(r *request) {
	for _, in := range sim.requestFaults {
		f := in.fault
		changesAnswer := f.replacesAnswer() || f.EmptyData || f.Vanish
		alreadyChanged := r.lifted != nil
		if !f.appliesTo(r) || (changesAnswer && alreadyChanged) {
			continue
		}
		struck := in.strike(sim, f.Times, f.Chance)
		if !struck {
			continue
		}
		r.faults = append(r.faults, f)
		if changesAnswer {
			r.fault, r.lifted = f, in.lifted
		}
	}
}

// mcpCopies returns how many requests to send for c, and whether in turn.
func (sim *Simulator) mcpCopies(c *call) (copies int, inTurn bool) {
	for _, in := range sim.mcpFaults {
		f := in.fault
		if !matches(f.Session, c.Session) || !matches(f.Tool, c.Tool) {
			continue
		}
		struck := in.strike(sim, f.Times, f.Chance)
		if struck {
			return max(cmp.Or(f.Copies, 2), 1), f.InTurn
		}
	}
	return 1, false
}

// eventFault sums the faults that strike an event, and names the one that withholds it.
func (sim *Simulator) eventFault(session, kind string, streamed bool) (sum EventFault, withheldBy *injected[EventFault]) {
	for _, in := range sim.eventFaults {
		f := in.fault
		if !matches(f.Session, session) || !matches(f.Type, kind) {
			continue
		}
		struck := in.strike(sim, f.Times, f.Chance)
		if !struck {
			continue
		}
		if f.OnStrike != nil && (streamed || f.Lag > 0 || f.Withhold) {
			f.OnStrike()
		}
		sum.Drop, sum.Repeat, sum.Shuffle = sum.Drop || f.Drop, sum.Repeat || f.Repeat, sum.Shuffle || f.Shuffle
		sum.Lag += f.Lag
		if f.Break != "" {
			sum.Break = f.Break
		}
		if f.Rewrite != nil {
			sum.Rewrite = f.Rewrite
		}
		if f.Withhold {
			withheldBy = in
		}
	}
	return sum, withheldBy
}
