package call

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Past answers what came before each of a session's calls, in time that does not grow with the
// session. The zero Past is empty.
//
// The platform's clock can step back and events can reach us late, so neither the times nor the
// log give the order alone. A call counts as earlier if either says so.
type Past struct {
	counted map[string]bool
	tools   map[agentconfig.Tool]*toolPast
	denied  map[repeat]position // the earliest denial, by each order
}

type toolPast struct {
	times, seqs []int64 // sorted
	success     *position
}

type repeat struct {
	tool  agentconfig.Tool
	input string
}

type position struct{ time, seq int64 }

func (s Sighting) position() position { return position{s.At.UnixMicro(), s.Seq} }

// Note takes in what is known of c. It can be called again as more becomes known.
func (p *Past) Note(c *Call) {
	if p.counted == nil {
		*p = Past{map[string]bool{}, map[agentconfig.Tool]*toolPast{}, map[repeat]position{}}
	}
	t, at := p.tools[c.Tool], c.position()
	if t == nil {
		t = &toolPast{}
		p.tools[c.Tool] = t
	}
	if !p.counted[c.ID] {
		p.counted[c.ID] = true
		t.times, t.seqs = insertSorted(t.times, at.time), insertSorted(t.seqs, at.seq)
	}
	denied := slices.Contains([]Class{HumanDenied, RuleDenied, SystemDenied, ServerDenied, OutsideDenied}, c.Class)
	if key := (repeat{c.Tool, c.InputKey}); denied {
		if first, ok := p.denied[key]; ok {
			at = position{min(at.time, first.time), min(at.seq, first.seq)}
		}
		p.denied[key] = at
	} else if r := c.success(); r != nil && (t.success == nil || r.position().precedes(*t.success)) {
		t.success = new(r.position())
	}
}

func (a position) precedes(b position) bool {
	return a.time < b.time || (a.time == b.time && a.seq < b.seq)
}

func insertSorted(sorted []int64, n int64) []int64 {
	i, _ := slices.BinarySearch(sorted, n)
	return slices.Insert(sorted, i, n)
}

// Before returns what came before c.
func (p *Past) Before(c *Call) verdict.Earlier {
	return earlier{p, c.position(), repeat{c.Tool, c.InputKey}}
}

type earlier struct {
	*Past
	at   position
	call repeat
}

func (e earlier) Count(match func(agentconfig.Tool) bool) (n int) {
	for tool, t := range e.tools {
		if match(tool) {
			byTime, _ := slices.BinarySearch(t.times, e.at.time)
			byLog, _ := slices.BinarySearch(t.seqs, e.at.seq)
			n += max(byTime, byLog)
		}
	}
	return n
}

// Succeeded can lead to an allow, so it goes by the platform's own order alone.
func (e earlier) Succeeded(match func(agentconfig.Tool) bool) bool {
	for tool, t := range e.tools {
		if t.success != nil && t.success.precedes(e.at) && match(tool) {
			return true
		}
	}
	return false
}

func (e earlier) SameDenied() bool {
	first, ok := e.denied[e.call]
	return ok && (first.time < e.at.time || first.seq < e.at.seq)
}

// Past returns the session's past, and keeps it current from now on.
func (l *Ledger) Past() *Past {
	if l.past == nil {
		l.past = &Past{}
		for c := range l.callsSince(time.Time{}) {
			l.remember(c)
		}
	}
	return l.past
}

// remember adds c to the past, unless only an import vouches for it in a live session.
func (l *Ledger) remember(c *Call) {
	if l.past != nil && c.Seq != 0 && (!c.Imported || !l.Live) {
		l.past.Note(c)
	}
}
