package watch

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/store"
)

// rereadEvery is how often an active session's history is read, since streams lose events.
const rereadEvery = 20 * time.Second

// cursor is how far a session has been read. Losing it costs reads and nothing else.
type cursor struct {
	Through  time.Time         `json:"through,omitzero"`   // the platform's time on the latest event read
	Read     time.Time         `json:"read,omitzero"`      // when the last read began
	Activity string            `json:"activity,omitzero"`  // of the session object before it
	Threads  map[string]string `json:"threads,omitzero"`   // the same for each subagent thread
	Events   int               `json:"events,omitzero"`    // in the primary history at the last full read
	News     time.Time         `json:"news,omitzero"`      // when a read last showed something new
	Searched time.Time         `json:"full_read,omitzero"` // when the last search for late events began
	Whole    time.Time         `json:"whole,omitzero"`     // the same for the last one that read from the start
	Checked  time.Time         `json:"checked,omitzero"`   // where the next read would have begun after that one
	Tail     time.Time         `json:"tail,omitzero"`      // the earliest time on the last overlapEvents; zero if there were fewer
	Done     bool              `json:"done,omitzero"`      // nothing more will come, or can be read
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

// A read begins this far before the cursor, for ties and slightly late events. In a history of
// more than a page, it goes back no more than so many events.
const (
	overlap       = 5 * time.Second
	overlapEvents = 25
)

func (c cursor) pages() int { return c.Events / platform.EventsPerPage }

// since is where a read from the cursor begins.
func (c cursor) since() time.Time {
	through := c.Through
	if through.After(c.Read) {
		through = c.Read // a time in the future would hide the events before it
	}
	since := through.Add(-overlap)
	if c.pages() > 0 && c.Tail.After(since) && !c.Tail.After(through) {
		return c.Tail
	}
	return since
}

// tooSoonForFullRead reports whether a search for late events may keep to what has come since the whole
// history was last read. A long one is read whole at most once in 5 minutes for each full page, or in 6 h.
func (c cursor) tooSoonForFullRead(now time.Time, scaled func(time.Duration) time.Duration) bool {
	return c.pages() > 0 && now.Sub(c.Whole) < scaled(min(time.Duration(c.pages())*5*time.Minute, 6*time.Hour))
}
