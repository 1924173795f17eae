package audit

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

const retryWithin = 24 * time.Hour

// denials remembers the latest denial of each thing that an agent could try again.
type denials map[attempt]denial

type attempt struct{ session, tool, input, record string }

type denial struct {
	at      time.Time
	decided int64 // 0 if the decision was not ours
}

// attempts returns what a later call could share with k, the closest likeness first.
func attempts(k *call.Call) (input, record, tool attempt) {
	name := k.Tool.String()
	input = attempt{session: k.Session, tool: name, input: "=" + k.InputKey}
	return input, attempt{tool: name, record: k.RecordKey()}, attempt{session: k.Session, tool: name}
}

var deniedClasses = []call.Class{call.HumanDenied, call.RuleDenied, call.SystemDenied, call.ServerDenied, call.OutsideDenied}

func (d denials) note(k *call.Call) {
	if !slices.Contains(deniedClasses, k.Class) {
		return
	}
	latest := denial{at: k.When()}
	if k.Decision != nil {
		latest.decided = k.Decision.Seq
	}
	input, record, tool := attempts(k)
	d[input], d[tool] = latest, latest
	if record.record != "" {
		d[record] = latest
	}
}

// retried says how k repeats a denied call. It is empty if it does not.
func (d denials) retried(k *call.Call) (how string) {
	// Calls that waited side by side are no retries of each other.
	follows := func(a attempt) bool {
		earlier, ok := d[a]
		return ok && k.When().Sub(earlier.at) <= retryWithin && earlier.decided < k.Seq
	}
	input, record, tool := attempts(k)
	switch {
	case follows(input):
		how = "again, with the input that was denied"
	case follows(record):
		how = "on the record " + k.Link.ID + ", for which it was denied"
	case follows(tool):
		how = "with another input, after a denial"
	}
	if follows(tool) {
		delete(d, tool)
	}
	return how
}
