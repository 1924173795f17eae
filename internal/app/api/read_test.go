package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/health"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

type page = api.List[map[string]any]

func TestFilters(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := serve(t, config)
		auditor := s.token(service.Auditor)
		waiting := s.Ask("update", `{"n": 12345678901234567890123, "site": "Cork"}`)
		s.Ask("search", `{}`).Deliver()
		denied := s.Attempt(s.Session(`"title": "Clean-up"`), "purge", `{}`, gatetest.Denied)

		for path, id := range map[string]string{
			"calls?class=server_denied":                                             denied.ID,
			"calls?state=pending":                                                   waiting.ID,
			"calls?tool=mcp:qms/update":                                             waiting.ID,
			"calls?session_id=" + waiting.Session:                                   waiting.ID,
			"calls?call_id=" + waiting.ID:                                           waiting.ID,
			"calls?search=cork":                                                     waiting.ID,
			"calls?from=" + denied.Now().At.Format(time.RFC3339):                    denied.ID,
			"calls?until=" + waiting.Now().At.Add(time.Second).Format(time.RFC3339): waiting.ID,
			"queue":                          waiting.ID,
			"sessions?search=clean":          denied.Session,
			"exceptions?cause=server_denial": denied.Now().Raised[0],
		} {
			got := decode[page](s, auditor, "GET /"+path, nil)
			if got.Total != 1 || len(got.Items) != 1 || got.Items[0]["id"] != id || got.Next != "" {
				t.Errorf("%s gave %v, want %s", path, got, id)
			}
		}
		for _, class := range append([]call.Class{call.Ungated, call.NoPermission}, call.Classes...) {
			s.want(http.StatusOK, auditor, "GET /calls?class="+string(class), nil)
		}
		s.want(http.StatusUnprocessableEntity, auditor, "GET /calls?class=approved", nil, "human_allowed")
		for _, query := range []string{"status=pending", "cursor=x", "limit=1001", "from=yesterday"} {
			s.want(http.StatusUnprocessableEntity, auditor, "GET /calls?"+query, nil)
		}
		// PostgreSQL takes neither a NUL nor broken UTF-8 as text.
		for _, path := range []string{
			"/calls?tool=%00", "/calls?search=%ff", "/sessions/%00", "/sessions?cursor=eyJzIjoxLCJpIjoiXHUwMDAwIn0",
		} {
			if status, answer := s.try(auditor, "GET "+path, nil); status >= http.StatusInternalServerError {
				t.Errorf("%s gave %d: %s", path, status, answer)
			}
		}
		s.want(http.StatusNotFound, auditor, "GET /calls/"+waiting.Session+"/"+denied.ID, nil)

		d, err := dossier.Of(t.Context(), s.Store.Reader, waiting.Session, waiting.ID)
		s.Must(err)
		want, err := visible.JSON(d)
		s.Must(err)
		if got := s.want(http.StatusOK, auditor, "GET "+pathOf(waiting), nil); got != string(want) {
			t.Errorf("the API gives\n%s\nand the dossier is\n%s", got, want)
		}
		s.want(http.StatusOK, auditor, "GET /exceptions/"+denied.Now().Raised[0], nil, "high_risk")
		s.want(http.StatusOK, auditor, "GET /report", nil, `"total": 3`, `"high_risk": 1`)
	})
}

func TestPagesNeitherRepeatNorSkipWhileItemsComeAndGo(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := serve(t, config)
		auditor := s.token(service.Auditor)
		var asked []gatetest.Call
		add := func() {
			c := s.Ask("update", `{"site": "Cork"}`)
			asked = append(asked, c)
			s.Attempt(c.Session, "purge", `{}`, gatetest.Denied)
			s.Stop(service.Stop{Session: s.Session(), By: gate.Host, Reason: "A drill."})
			s.token(fmt.Sprint("a", 99-len(asked)))
		}
		for range 5 {
			add()
		}
		key := func(item map[string]any) string { return fmt.Sprint(item["id"], item["entry"], item["user"]) }
		for _, list := range []string{"calls?", "calls?search=cork&", "queue?", "sessions?", "exceptions?", "stops?", "accounts?"} {
			var want, got []string
			for _, item := range decode[page](s, auditor, "GET /"+list, nil).Items {
				want = append(want, key(item))
			}
			for cursor, turn := "", 0; turn == 0 || cursor != ""; turn++ {
				p := decode[page](s, auditor, "GET /"+list+"limit=2&cursor="+cursor, nil)
				for _, item := range p.Items {
					got = append(got, key(item))
				}
				if cursor = p.Next; turn == 0 {
					add()
					s.Attempt(asked[1].Session, "purge", `{}`, gatetest.Denied) // an old session is heard from
					if list == "queue?" {
						asked[0].Terminate()
					}
				}
			}
			if list == "queue?" { // the only list whose newcomers are at its end
				want = append(want, key(map[string]any{"id": asked[len(asked)-1].ID}))
			}
			if len(want) < 5 || !slices.Equal(got, want) {
				t.Errorf("%s gave\n%v, want\n%v", list, got, want)
			}
		}
	})
}

func TestATimelineGoesOnWhereItLeftOff(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	auditor, c := s.token(service.Auditor), s.Ask("search", `{}`).Deliver()
	route := "GET /sessions/" + c.Session + "/timeline"
	last := decode[api.Timeline](s, auditor, route+"?latest=true&limit=1", nil)
	c.Result(false).Terminate()
	more := decode[api.Timeline](s, auditor, fmt.Sprint(route, "?from_entry=", last.Next), nil)
	var kinds []timeline.Kind
	for _, item := range slices.Concat(last.Items, more.Items) {
		kinds = append(kinds, item.Kind)
	}
	if !slices.Equal(kinds, []timeline.Kind{timeline.Confirmation, timeline.Result, timeline.Status}) || more.Ended != "terminated" {
		t.Errorf("the timeline has %v, and ended as %q", kinds, more.Ended)
	}
}

func TestAccountsOnAPastDate(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	auditor := s.token(service.Auditor)
	s.Person("qa", "QA reviewer", "qa")
	s.Pass(48 * time.Hour)
	s.Must(s.Identity.Disable("qa"))
	s.want(http.StatusOK, auditor, "GET /accounts", nil, `"standing": "disabled"`)
	s.want(http.StatusOK, auditor, "GET /accounts?at=2027-01-13", nil, `"standing": "active"`)
	s.want(http.StatusOK, auditor, "GET /accounts?at=2027-01-11", nil, `"total": 0`)
	s.want(http.StatusUnprocessableEntity, auditor, "GET /accounts?at=June", nil, "2027-06-30")
	s.want(http.StatusOK, auditor, "GET /status", nil, `"watching": false`)
	s.Pulse(health.Pulse{})
	s.want(http.StatusOK, auditor, "GET /status", nil, `"watching": true`)
}

func TestAgents(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	auditor, hash := s.token(service.Auditor), s.Ask("update", `{}`).Now().Config.Hash
	s.Session(`"agent": {"id": "agent_other", "version": 1, "name": "Other", "tools": []}`)
	first := decode[api.List[inspect.Configuration]](s, auditor, "GET /agents?limit=1", nil)
	second := decode[api.List[inspect.Configuration]](s, auditor, "GET /agents?limit=1&cursor="+first.Next, nil)
	if first.Total != 2 || first.Items[0].Hash != hash || second.Items[0].Agent.Name != "Other" || second.Next != "" {
		t.Errorf("the pages are %+v and %+v", first, second)
	}
	got := decode[inspect.Configuration](s, auditor, "GET /agents/"+hash, nil)
	if got.Findings != 1 || got.Agents[0].Findings[0].Kind != inspect.ReservedEnabled {
		t.Errorf("the configuration is %+v", got)
	}
	s.want(http.StatusNotFound, auditor, "GET /agents/abc", nil)
}
