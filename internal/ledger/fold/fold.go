// Package fold holds what the folds of the log, into sessions' ledgers and into the service's state, have in common.
package fold

import (
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// With decodes the entry's data and, if that succeeds, passes it to apply.
func With[T any](e evidence.Entry, apply func(T)) error {
	var data T
	err := json.Unmarshal(e.Data, &data)
	if err == nil {
		apply(data)
	}
	return err
}

// Read returns as much of a T as raw holds. It serves whatever only shows or selects entries, which
// the fold has checked as they were appended.
func Read[T any](raw []byte) (data T) {
	_ = json.Unmarshal(raw, &data, rawjson.Lenient)
	return data
}

// UnknownAct is the error of a fold that meets a signature which it has no place for.
type UnknownAct evidence.Act

func (a UnknownAct) Error() string { return "the act " + string(a) + " is unknown to this build" }
