package console

import (
	"net/http"
	"slices"
)

// refreshHeader marks a request that live.js makes by itself. No person is behind it, so it does
// not keep a sign-in from idling out.
const refreshHeader = "Holdpoint-Refresh"

func (v *visit) refreshing() bool {
	return v.Method == http.MethodGet && v.Header.Get(refreshHeader) != ""
}

// refreshPath is where a page gets fresh copies of its parts that are marked data-live. A page
// that shows no progress needs only the frame, and is spared the cost of the rest.
func (v *visit) refreshPath(name string) string {
	showsProgress := slices.Contains([]string{"queue", "call", "sessions", "session", "stops", "stop"}, name)
	if name == "calls" {
		showsProgress = v.typed("search") == "" && v.typed("at") == ""
	}
	if v.Method == http.MethodGet && showsProgress {
		return v.URL.RequestURI()
	}
	return "/frame"
}

func (c *console) frame(v *visit) error { return c.render(v, http.StatusOK, "frame", nil) }
