package watch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

func TestASweepKeepsItsPlaceUnlessItsOwnPageIsRefusedOrKeepsFailing(t *testing.T) {
	for name, c := range map[string]struct {
		page           string // that fails
		status, rounds int
		want           string
	}{
		"the newest page": {"", http.StatusBadRequest, cursorTries, "old"},
		"a few failures":  {"old", http.StatusBadGateway, cursorTries - 1, "old"},
		"many failures":   {"old", http.StatusBadGateway, cursorTries, ""},
		"a refusal":       {"old", http.StatusBadRequest, 1, ""},
		"the rate limit":  {"old", http.StatusTooManyRequests, cursorTries, "old"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("page") == c.page {
					w.WriteHeader(c.status)
				}
				fmt.Fprint(w, `{"data":[]}`)
			}))
			defer server.Close()
			client := platform.New(option.WithoutEnvironmentDefaults(), option.WithBaseURL(server.URL), option.WithAPIKey("key"))
			l := (&Watcher{platform: client}).newLister()
			l.sweep.Cursor = "old"
			for range c.rounds {
				l.slots = pace.New(100_000, 1) // with no pause left from a 429
				if err := l.round(t.Context(), 1); platform.Failure(err).Status != c.status {
					t.Fatal(err)
				}
			}
			if l.sweep.Cursor != c.want {
				t.Errorf("the sweep is at %q; want %q", l.sweep.Cursor, c.want)
			}
		})
	}
}
