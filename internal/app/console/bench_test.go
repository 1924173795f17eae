package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// BenchmarkPages times whole pages for someone who is signed in. The targets are a second for the
// dashboard and 50 ms for a record's history.
func BenchmarkPages(b *testing.B) {
	for _, calls := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			f := gatetest.On(b, storetest.Open(b, gatetest.Grown(b, calls)), nil)
			pages := console.New(console.Config{Store: f.Store, Gate: f.Gate, Identity: f.Identity})
			serve := func(method, path string, body io.Reader, cookies ...*http.Cookie) *httptest.ResponseRecorder {
				request, response := httptest.NewRequestWithContext(b.Context(), method, path, body), httptest.NewRecorder()
				request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
				for _, cookie := range cookies {
					request.AddCookie(cookie)
				}
				pages.ServeHTTP(response, request)
				return response
			}
			credentials := strings.NewReader(url.Values{"user": {"qa-1"}, "password": {gatetest.Password}}.Encode())
			cookies := serve("POST", "/signin", credentials).Result().Cookies() //nolint:bodyclose // a recorder's
			size, err := f.Store.Size(b.Context())
			f.Must(err)
			for _, page := range [][2]string{
				{"dashboard", "/dashboard"},
				{"month", "/dashboard?from=2026-11&to=2026-11&zone=Asia/Kolkata"},
				{"earlier", fmt.Sprint("/dashboard?at=", size*9/10)},
				{"figure", fmt.Sprint("/calls?only=class:auto_allowed&at=", size)},
				{"record", "/records/" + call.RecordKey("qms", gatetest.BusyRecord)},
			} {
				b.Run(page[0], func(b *testing.B) {
					for b.Loop() {
						if got := serve("GET", page[1], nil, cookies...); got.Code != http.StatusOK {
							b.Fatalf("status %d: %s", got.Code, got.Body)
						}
					}
				})
			}
		})
	}
}
