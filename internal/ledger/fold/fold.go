// Package fold holds what the folds of the log, into sessions' ledgers and into the service's state, have in common.
package fold

import (
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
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
