package console_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
)

// BenchmarkPages times whole pages for someone who is signed in. The targets are a second for the
// dashboard and 50 ms for a record's history.
func BenchmarkPages(b *testing.B) {
	for _, calls := range []int{100_000, gatetest.YearOfCalls} {
		b.Run(fmt.Sprint(calls), func(b *testing.B) { gatetest.GrownOnBoth(b, calls, benchmarkPages) })
	}
}

// BenchmarkAuditTrail times the page that counts 100,000 signatures which no review has taken in. The target is a second.
func BenchmarkAuditTrail(b *testing.B) {
	_, measure := timePages(b, gatetest.GrownSigned(b, 100_000))
	measure("unreviewed", "/audits")
}

// BenchmarkLongSession times the page of a session of 100,000 calls.
func BenchmarkLongSession(b *testing.B) {
	f, measure := timePages(b, gatetest.GrownSession(b, 100_000))
	sessions, _, err := f.Store.Sessions(b.Context(), store.SessionFilter{}, store.Page{Limit: 1})
	f.Must(err)
	measure("latest", "/sessions/"+sessions[0].ID)
	measure("earlier", "/sessions/"+sessions[0].ID+"?before=1000")
	measure("calls", "/calls?session="+sessions[0].ID)
}

// BenchmarkAccounts times the pages of accounts and of signed documents. Each account has signed in 50 times,
// and there are twelve reviews of each kind.
func BenchmarkAccounts(b *testing.B) {
	for _, accounts := range []int{200, 2000} {
		b.Run(fmt.Sprint(accounts), func(b *testing.B) { benchmarkAccounts(b, accounts) })
	}
}

func benchmarkAccounts(b *testing.B, accounts int) {
	f, measure := timePages(b, gatetest.CopyOf(b, gatetest.Grown(b, 50*accounts), false))
	for i := range accounts {
		_, err := f.Identity.Invite(fmt.Sprint("person-", i), fmt.Sprint("Reviewer ", i), nil)
		f.Must(err)
	}
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		for i := range 50 * accounts {
			user := fmt.Sprint("person-", i%accounts)
			tx.Append(store.Record{Kind: service.KindAccess, Key: user, Data: service.Access{Act: service.SignedIn}})
		}
		return nil
	}))
	var access, review int64
	var err error
	for day := range 12 {
		access, err = freeze.Access(b.Context(), f.Gate, f.Identity, "qa-2")
		f.Must(err)
		from := gatetest.GrownFrom.AddDate(0, 0, day)
		scope := service.Scope{Period: period.Period{From: from, Until: from.AddDate(0, 0, 1)}}
		review, err = freeze.Review(b.Context(), f.Gate, "qa-2", scope, audit.DefaultSample)
		f.Must(errors.Join(err, f.SignDocument("qa-3", access, evidence.NoIssues)))
	}
	for _, page := range []string{"people", "people/qa-2", "people/qa-2/signatures", "account", "access", "audits", "pilots", "pilots/new",
		"criticality", "retention"} {
		measure(strings.ReplaceAll(page, "/", "-"), "/"+page)
	}
	measure("people-earlier", "/people?at="+f.Store.Now().UTC().Format(time.RFC3339))
	measure("access-review", fmt.Sprint("/access/", access))
	measure("audit", fmt.Sprint("/audits/", review))
}

// timePages signs in, and returns what measures a page.
func timePages(b *testing.B, config store.Config) (*gatetest.Stage, func(name, path string)) {
	f := gatetest.On(b, storetest.Open(b, config), nil)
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
	return f, func(name, path string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				got := serve("GET", path, nil, cookies...)
				if got.Code != http.StatusOK {
					b.Fatalf("status %d: %s", got.Code, got.Body)
				}
				b.ReportMetric(float64(got.Body.Len())/1000, "kB")
			}
		})
	}
}

func benchmarkPages(b *testing.B, config store.Config) {
	f, measure := timePages(b, config)
	size, err := f.Store.Size(b.Context())
	f.Must(err)
	const month, year = "from=2026-11&to=2026-11&zone=Asia/Kolkata", "from=2026-01&to=2026-12&zone=Europe/Dublin"
	for _, percent := range []int64{10, 50, 90, 99, 100} {
		at := fmt.Sprint("&at=", size*percent/100)
		measure(fmt.Sprint("dashboard-month-at-", percent), "/dashboard?"+month+at)
		measure(fmt.Sprint("dashboard-year-at-", percent), "/dashboard?"+year+at)
	}
	measure("dashboard-all", "/dashboard")
	measure("figures-year", "/figures?"+year)
	measure("figures-year-at-99", fmt.Sprint("/figures?", year, "&at=", size*99/100))
	measure("figure", fmt.Sprint("/calls?only=class:auto_allowed&at=", size))
	measure("record", "/records/"+call.RecordKey("qms", gatetest.BusyRecord))
}
