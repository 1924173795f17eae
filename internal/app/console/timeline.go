package console

import (
	"cmp"

	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// sessionTimeline is items with the session that their links lead into.
type sessionTimeline struct {
	Session string
	Items   []timeline.Item

	calls map[string]excerpt // by id, for those among the items: the tool, and the start of the input
}

func timelineOf(session string, items []timeline.Item) sessionTimeline {
	const maxName = 50
	t := sessionTimeline{session, items, map[string]excerpt{}}
	for i, item := range items {
		switch item.Kind {
		case timeline.Result:
			items[i].Text = shortResult(item.Text)
		case timeline.Call:
			input := preview(item.Text)
			name, shortened := prose.Start(item.Tool+" "+input.Text, maxName)
			t.calls[item.Call] = excerpt{name, shortened || input.Shortened}
		}
	}
	return t
}

// Name tells a call from the others. One that is not on the page goes by its id.
func (t sessionTimeline) Name(call string) excerpt { return cmp.Or(t.calls[call], excerpt{Text: call}) }

// maxResult is how much of a tool's result a page shows, in characters.
const maxResult = 4000

func shortResult(result string) string {
	if start, shortened := prose.Start(result, maxResult); shortened {
		return start + "… (shortened; the call's log entries have all of it)"
	}
	return result
}

// speakers names those who are not named people.
var speakers = map[string]string{timeline.User: "User", timeline.Agent: "Agent", timeline.Platform: "Platform", timeline.Worker: "Worker"}

// speaker is who an item is from. A person's name is never mistaken for one of the others.
func speaker(i timeline.Item) string {
	if i.Kind == timeline.Instruction || i.Kind == timeline.Review {
		return i.Who
	}
	return cmp.Or(speakers[i.Who], i.Who)
}
