package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestEachEntrySinceTheStartIsCountedOnce(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		f.Person("qa", "QA reviewer", "qa")
		f.Ask("search", `{}`)
		from, err := f.Store.Size(t.Context())
		f.Must(err)
		c := newCounters(from)

		f.Ask("search", `{}`)
		f.Ask("release", `{}`)
		f.Must(c.catchUp(t.Context(), f.Store.Reader))
		f.Ask("search", `{}`)
		f.Ask("update", `{"deviation_id": "DEV-1"}`).Sign("qa", wire.Deny, "No cause is given.")
		f.Attempt(f.Session(), "release", `{}`, gatetest.Allowed).Result(false)
		f.Must(f.Gate.Object(service.Objection{Why: "Nobody may.", Unlogged: 4}))
		f.Must(f.Gate.Object(service.Objection{Why: "Nobody may.", Observing: true}))
		if _, err := f.Identity.SignIn(t.Context(), "qa", "a wrong password"); err == nil {
			t.Fatal("a wrong password passed")
		}
		f.Must(c.catchUp(t.Context(), f.Store.Reader))
		f.Must(c.catchUp(t.Context(), f.Store.Reader))

		registry, scrape := prometheus.NewRegistry(), httptest.NewRecorder()
		registry.MustRegister(c.decisions, c.refusals, c.bypasses)
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		for _, want := range []string{
			`decisions_total{by="rule",result="allow"} 2`, `decisions_total{by="rule",result="deny"} 1`,
			`decisions_total{by="human",result="deny"} 1`, `decisions_total{by="human",result="allow"} 0`, `bypasses_total 1`,
			`refusals_total{at="proxy"} 5`, `refusals_total{at="sign_in"} 1`, `refusals_total{at="signing"} 0`,
		} {
			if !strings.Contains(scrape.Body.String(), "holdpoint_"+want+"\n") {
				t.Errorf("the metrics lack %s:\n%s", want, scrape.Body)
			}
		}
	})
}
