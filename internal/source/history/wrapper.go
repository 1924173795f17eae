package history

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

type members = map[string]jsontext.Value

// isEventType tells agent.tool_use from session, and from the types that people give their own files.
func isEventType(name string) bool { return strings.Contains(name, ".") }

// decode returns the zero value where raw has another shape.
func decode[T any](raw jsontext.Value) (v T) {
	_ = json.Unmarshal(raw, &v, rawjson.Lenient)
	return v
}

// eventKeys returns the keys of an object that lead to a list of events, through so many levels at most.
func eventKeys(object members, levels int) (keys []string) {
	if levels == 0 {
		return nil
	}
	isEvent := func(item jsontext.Value) bool { return isEventType(decode[string](decode[members](item)["type"])) }
	for _, key := range slices.Sorted(maps.Keys(object)) {
		value := object[key]
		isList := value.Kind() == '[' && slices.ContainsFunc(decode[[]jsontext.Value](value), isEvent)
		holdsList := value.Kind() == '{' && len(eventKeys(decode[members](value), levels-1)) > 0
		// A request or a deployment has initial_events, which are still to be sent.
		if key != "initial_events" && (isList || holdsList) {
			keys = append(keys, key)
		}
	}
	return keys
}

// takeWrapped takes the events that an object keeps under a key, and what it says of their session.
// It reports whether there were any.
func (f *File) takeWrapped(raw jsontext.Value, offset int64) (found bool, err error) {
	object := decode[members](raw)
	offsetOf := func(part []byte) int64 { return offset + int64(bytes.Index(raw, part)) }
	keys := []string{"events"}
	if object["events"].Kind() != '[' {
		keys = eventKeys(object, maxDepth)
	}
	if len(keys) == 0 {
		return false, nil
	}
	if len(keys) > 1 {
		return false, f.errorAt(offset, fmt.Sprintf("there are events under both %q and %q; keep one list", keys[0], keys[1]))
	}
	if session := object["session"]; session.Kind() == '{' && keys[0] != "session" {
		if err := f.takeSession(session, offsetOf(session)); err != nil {
			return false, err
		}
	}
	if id := decode[string](object["session_id"]); strings.HasPrefix(id, "sesn_") && wire.ValidID(id) {
		if err := f.takeSessionID(id, offset); err != nil {
			return false, err
		}
	}
	return true, f.take(object[keys[0]], offsetOf(object[keys[0]]))
}
