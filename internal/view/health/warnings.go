package health

import (
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// maxLag is how long an active session's history may go unread before the watcher counts as behind.
const maxLag = 90 * time.Second

// Level says how much a warning matters.
type Level int

// The levels.
const (
	Stopped  Level = iota // no call is being answered
	Impaired              // something is late, or is not getting out
	Chosen                // the service was set up to do less
)

// Warning is a reason not to take what the service shows at face value. Its Text can quote the platform.
type Warning struct {
	Level       Level
	Title, Text string
}

// Warnings lists what keeps the service from working as usual.
func (h Health) Warnings() (all []Warning) {
	add := func(level Level, title, text string) { all = append(all, Warning{level, title, text}) }
	const nothingMoves = "No new calls arrive, and decisions are kept but not sent."
	switch {
	case h.Pulse == nil:
		add(Stopped, "The watcher has never run.", nothingMoves)
	case !h.Watching():
		add(Stopped, "The watcher is not running.", "Its last sign of life was at "+prose.UTC(h.Pulse.Time)+". "+nothingMoves)
	case h.Pulse.lag() > maxLag && h.Outage == "":
		add(Impaired, "The watcher is behind.", fmt.Sprintf(
			"An active session's history was last read %s ago, so calls may be missing. It made %d of %d allowed reads in the last minute.",
			prose.Span(h.Pulse.lag()), h.Pulse.Reads, h.Pulse.Budget))
	}
	if h.Outage != "" {
		add(Stopped, "The platform cannot be reached.",
			"Decisions are kept, and sent when it is back. Since "+prose.UTC(h.OutageSince)+": "+h.Outage)
	}
	if h.Watching() && h.Pulse.Unreadable > 0 && h.Outage == "" {
		add(Impaired, "The history of "+prose.Count(h.Pulse.Unreadable, "session")+" cannot be read.",
			"Calls there may wait, or be missing. The server's log names each session. "+
				Trouble{Cause: h.Pulse.UnreadableCause, Since: h.Pulse.UnreadableSince}.words())
	}
	for _, t := range h.Channels {
		add(Impaired, "Notices by "+t.Channel+" are not getting through.", t.words())
	}
	if h.Folder != nil {
		add(Impaired, "Checkpoints are not reaching their folder.", h.Folder.words())
	}
	if h.Observing {
		add(Chosen, "Observing.", "Holdpoint records what its rules would have done. It sends no answers, and nobody can decide a call.")
	}
	if h.Policy == policy.None().Version() {
		add(Chosen, "No policy.", "No rule answers anything, so every paused call waits for a person.")
	}
	return all
}

func (p Pulse) lag() time.Duration { return time.Duration(p.Lag) * time.Second }

func (t Trouble) words() string { return "Since " + prose.UTC(t.Since) + ": " + t.Cause + "." }
