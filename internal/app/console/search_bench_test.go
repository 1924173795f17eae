package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// searches are by the kind of thing that an inspector asks. Every call has "investigation". The
// limited ones are asked by someone whose role is in one workflow of three.
var searches = [][2]string{
	{"all", "/calls"},
	{"all-deep", "/calls?offset=10000"},
	{"id", "/calls?search=DEV-012345"},
	{"start-of-id", "/calls?search=DEV-0123"},
	{"rare-word", "/calls?search=part5000"},
	{"no-such-word", "/calls?search=zeppelin"},
	{"uncommon-word", "/calls?search=autoclave"},
	{"non-latin", "/calls?search=" + url.QueryEscape("逸脱")},
	{"common-word", "/calls?search=sample"},
	{"word-in-all", "/calls?search=investigation"},
	{"start-of-many", "/calls?search=part"},
	{"common-words", "/calls?search=batch+sample+investigation"},
	{"common-and-rare", "/calls?search=investigation+LOT-01234"},
	{"deep-page", "/calls?search=sample&offset=100000"},
	{"deepest-page", "/calls?search=investigation&offset=999950"},
	{"record", "/calls?record=" + gatetest.BusyRecord},
	{"tool", "/calls?tool=mcp:qms/update"},
	{"class", "/calls?class=auto_allowed"},
	{"class-deep", "/calls?class=auto_allowed&offset=10000"},
	{"application", "/calls?application=deviations-portal"},
	{"month", "/calls?from=2026-06&to=2026-06"},
	{"signer", "/calls?signer=qa-7"},
	{"signer-in-week", "/calls?signer=qa-7&signed_from=2026-06-01&signed_to=2026-06-07"},
	{"signed-in-year", "/calls?signed_from=2026-01-01"},
	{"word-in-month", "/calls?search=investigation&from=2026-02&to=2026-02"},
	{"word-and-class", "/calls?search=batch&class=auto_allowed&workflow=documents"},
	{"everything", "/calls?search=batch&tool=mcp:qms/update&application=deviations-portal&signer=qa-7" +
		"&signed_from=2026-03&signed_to=2026-08"},
	{"api-all", "/api/v1/calls"},
	{"api-class", "/api/v1/calls?class=auto_allowed"},
	{"api-state", "/api/v1/calls?state=pending"},
	{"api-word", "/api/v1/calls?search=sample"},
	{"download-week", "/calls?from=2026-06-01&to=2026-06-07&download=csv"}, // which has no target
	{"limited-all", "/calls"},
	{"limited-word", "/calls?search=sample"},
	{"limited-queue", "/"},
	{"limited-sessions", "/sessions"},
	{"limited-records", "/records"},
	{"limited-signatures", "/people/qa-7/signatures"},
	{"limited-dashboard", "/dashboard"},
	{"records", "/records"},
	{"signatures", "/people/qa-7/signatures"},
	{"signatures-in-week", "/people/qa-7/signatures?from=2026-06-01&to=2026-06-07"},
}

var hitCount = regexp.MustCompile(`(?:\d+ to \d+ of |"total": ?)(\d+)`)

// BenchmarkSearch times whole pages, with their exact counts. The target is 200 ms.
func BenchmarkSearch(b *testing.B) {
	gatetest.GrownOnBoth(b, gatetest.YearOfCalls, func(b *testing.B, config store.Config) {
		f, mux := gatetest.On(b, storetest.Open(b, config), nil), http.NewServeMux()
		mux.Handle("/", console.New(console.Config{Store: f.Store, Gate: f.Gate, Identity: f.Identity}))
		mux.Handle("/api/", api.New(api.Config{Gate: f.Gate, Identity: f.Identity}))
		f.Must(f.Identity.RevokeEverywhere("qa-12", "qa"))
		f.Must(f.Identity.Grant("qa-12", service.RoleGrant{Role: "qa", Workflow: "documents"}))
		for _, search := range searches {
			user := "qa-1"
			if strings.HasPrefix(search[0], "limited-") {
				user = "qa-12"
			}
			secret, err := f.Identity.SignIn(b.Context(), user, gatetest.Password)
			f.Must(err)
			request := httptest.NewRequestWithContext(b.Context(), http.MethodGet, search[1], nil)
			request.Header.Set("Authorization", "Bearer "+secret)
			request.Header.Set("Cookie", "holdpoint_signin="+secret)
			b.Run(search[0], func(b *testing.B) {
				var response *httptest.ResponseRecorder
				for b.Loop() {
					response = httptest.NewRecorder()
					if mux.ServeHTTP(response, request.Clone(b.Context())); response.Code != http.StatusOK {
						b.Fatalf("status %d: %s", response.Code, response.Body)
					}
				}
				if count := hitCount.FindStringSubmatch(response.Body.String()); count != nil {
					hits, _ := strconv.Atoi(count[1])
					b.ReportMetric(float64(hits), "hits")
				}
			})
		}
	})
}
