package console_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strconv"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

// searches are by the kind of thing that an inspector asks. Every call has "investigation".
var searches = [][2]string{
	{"all", "/calls"},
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
	{"application", "/calls?application=deviations-portal"},
	{"month", "/calls?from=2026-06&to=2026-06"},
	{"signer", "/calls?signer=qa-7"},
	{"signer-in-week", "/calls?signer=qa-7&signed_from=2026-06-01&signed_to=2026-06-07"},
	{"signed-in-year", "/calls?signed_from=2026-01-01"},
	{"word-in-month", "/calls?search=investigation&from=2026-02&to=2026-02"},
	{"word-and-class", "/calls?search=batch&class=auto_allowed&workflow=documents"},
	{"everything", "/calls?search=batch&tool=mcp:qms/update&application=deviations-portal&signer=qa-7&signed_from=2026-03&signed_to=2026-08"},
	{"signatures", "/people/qa-7/signatures"},
	{"signatures-in-week", "/people/qa-7/signatures?from=2026-06-01&to=2026-06-07"},
}

// BenchmarkSearch times whole pages, with their exact counts. The target is 200 ms.
func BenchmarkSearch(b *testing.B) {
	gatetest.GrownOnBoth(b, gatetest.YearOfCalls, func(b *testing.B, config store.Config) {
		f := gatetest.On(b, storetest.Open(b, config), nil)
		server := httptest.NewServer(console.New(console.Config{Store: f.Store, Gate: f.Gate, Identity: f.Identity}))
		defer server.Close()
		browser := server.Client()
		browser.Jar, _ = cookiejar.New(nil) // it cannot fail
		read := func(response *http.Response, err error) string {
			f.Must(err)
			defer response.Body.Close()
			page, err := io.ReadAll(response.Body)
			if f.Must(err); response.StatusCode != http.StatusOK {
				b.Fatalf("status %d: %s", response.StatusCode, page)
			}
			return string(page)
		}
		read(browser.PostForm(server.URL+"/signin", url.Values{"user": {"qa-1"}, "password": {gatetest.Password}})) //nolint:bodyclose,noctx // read does
		for _, search := range searches {
			b.Run(search[0], func(b *testing.B) {
				var hits int
				for b.Loop() {
					page := read(browser.Get(server.URL + search[1])) //nolint:bodyclose,noctx // read closes it
					if length := listLength.FindStringSubmatch(page); length != nil {
						hits, _ = strconv.Atoi(length[1])
					}
				}
				b.ReportMetric(float64(hits), "hits")
			})
		}
	})
}
