package watch

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/store"
)

// rereadEvery is how often an active session's history is read, since streams lose events.
const rereadEvery = 20 * time.Second

// cursor is how far a session has been read. Losing it costs reads and nothing else.
type cursor struct {
	Through  time.Time `json:"through,omitzero"`   // the platform's time on the latest event read
	Read     time.Time `json:"read,omitzero"`      // when the last read began
	Activity string    `json:"activity,omitzero"`  // of the session object before it
	Events   int       `json:"events,omitzero"`    // in the primary history at the last full read
	Bytes    int       `json:"bytes,omitzero"`     // in that read, its threads included
	News     time.Time `json:"news,omitzero"`      // when a read last showed something new
	Searched time.Time `json:"full_read,omitzero"` // when the last search for late events began
	Whole    time.Time `json:"whole,omitzero"`     // the same for the last one that read from the start
	Checked  time.Time `json:"checked,omitzero"`   // where the next read would have begun after that one, or after a heavy search
	Tail     time.Time `json:"tail,omitzero"`      // the earliest time on the last few events; see tail
	Done     bool      `json:"done,omitzero"`      // nothing more will come, or can be read

	threadCursor `json:",inline"`
}

const cursors store.Notes[cursor] = "cursor"

// searchDue is when history should be searched for late events. An event can be listed late with an
// early time, and nothing need announce it. So this happens once a session falls quiet, and then
// ever more rarely.
func (c cursor) searchDue(scaled func(time.Duration) time.Duration) time.Time {
	if !c.News.After(c.Searched) {
		return c.Searched.Add(min(max(c.Searched.Sub(c.News), scaled(rereadEvery)), 6*time.Hour))
	}
	quiet, latest := c.News.Add(scaled(rereadEvery)), c.Searched.Add(15*time.Minute)
	if latest.Before(quiet) {
		return latest
	}
	return quiet
}

// A read begins this far before the cursor, for ties and slightly late events. In a long
// history, it goes back no more than so many events, or bytes.
const (
	overlap       = 5 * time.Second
	overlapEvents = 25
	overlapBytes  = 256 << 10
)

// heavyBytes is the weight from which it matters how often something is read.
const heavyBytes = 1 << 20

// restFor is how long something that can only be read whole is left alone, which keeps it to 200 kB a second.
func restFor(bytes int) time.Duration { return 5 * time.Second * time.Duration(bytes/heavyBytes) }

// length is 0 for a short history. A long one counts 1 for each full page of events or, if that is more, for each heavyBytes.
func (c cursor) length() int { return max(c.Events/platform.EventsPerPage, c.Bytes/heavyBytes) }

// tail follows the last events of a read, as far back as the overlap of a long history goes.
type tail struct {
	times []time.Time
	sizes []int
	bytes int
}

func (t *tail) add(events []wire.Event) {
	for _, e := range events[max(0, len(events)-overlapEvents):] {
		t.times, t.sizes, t.bytes = append(t.times, e.At), append(t.sizes, len(e.Raw)), t.bytes+len(e.Raw)
		for len(t.times) > overlapEvents || t.bytes-t.sizes[0] >= overlapBytes {
			t.times, t.sizes, t.bytes = t.times[1:], t.sizes[1:], t.bytes-t.sizes[0]
		}
	}
}

// start is the earliest time on those events. It is zero if the read had too few.
func (t *tail) start() time.Time {
	if len(t.times) < overlapEvents && t.bytes < overlapBytes {
		return time.Time{}
	}
	return slices.MinFunc(t.times, time.Time.Compare)
}

// since is where a read from the cursor begins.
func (c cursor) since() time.Time {
	through := c.Through
	if through.After(c.Read) {
		through = c.Read // a time in the future would hide the events before it
	}
	since := through.Add(-overlap)
	if c.length() > 0 && c.Tail.After(since) && !c.Tail.After(through) {
		return c.Tail
	}
	return since
}

// tooSoonForFullRead reports whether a search for late events may keep to what has come since the whole
// history was last read. A long one is read whole at most once in 5 minutes for each unit of its length, or in
// 6 h. One that stays quiet is read whole at doubling intervals, without end.
func (c cursor) tooSoonForFullRead(now time.Time, scaled func(time.Duration) time.Duration) bool {
	byLength := scaled(min(time.Duration(c.length())*5*time.Minute, 6*time.Hour))
	var quietFor time.Duration
	if !c.News.IsZero() {
		quietFor = c.Whole.Sub(c.News)
	}
	return c.length() > 0 && now.Sub(c.Whole) < max(byLength, quietFor)
}
