package proxy_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestOnlyAnApplicationsTokenIsTaken(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")
	token := a.header.Get("X-Api-Key")
	auditor, err := s.people.AddToken("siem", service.Auditor)
	s.feed.Must(err)
	a.with("X-Api-Key", simulator.DefaultAPIKey).get("/v1/agents").refusedWith(http.StatusUnauthorized, "token add")
	a.with("X-Api-Key", auditor).get("/v1/agents").refused("--role application")
	a.with("X-Api-Key", "").with("Authorization", "bearer "+token).get("/v1/agents").ok()
	s.feed.Must(s.people.Disable("portal"))
	a.get("/v1/agents").refusedWith(http.StatusUnauthorized, "disabled")
}

func TestNeitherSideGetsTheOthersCredential(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")
	token := a.header.Get("X-Api-Key")
	loud := a.with("Authorization", "Bearer "+token).with("Cookie", token).with("X-Http-Method-Override", "POST").actingFor("analyst").
		with("Anthropic-Version", "2023-06-01").with("Anthropic-Workspace-Id", simulator.DefaultWorkspaceID)
	loud.begin(s.Sim.AddAgent(onDefaults), "")
	loud.get("/v1/sessions?limit=1").ok()
	for _, sent := range s.takeSent() {
		all := fmt.Sprint(sent)
		if strings.Contains(all, token) || strings.Contains(all, "analyst") || strings.Contains(all, "Override") {
			t.Errorf("the platform got %s", all)
		}
		if sent.header.Get("Anthropic-Version") != "2023-06-01" {
			t.Errorf("the platform got the version %q", sent.header.Get("Anthropic-Version"))
		}
	}
	a.with("Anthropic-Workspace-Id", "wrkspc_other").get("/v1/agents").refused("one workspace")

	s.answerWith(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Www-Authenticate", r.Header.Get("Authorization"))
		http.Error(w, fmt.Sprint(r.Header), http.StatusUnauthorized)
	})
	for _, got := range []answer{a.get("/v1/agents"), a.post("/v1/agents", "{}"), a.create(s.Sim.AddAgent(onDefaults), "")} {
		if all := fmt.Sprint(got.header, got.body); got.status != http.StatusUnauthorized ||
			strings.Contains(all, simulator.DefaultAPIKey) {
			t.Errorf("the answer is %d: %s", got.status, all)
		}
	}
	s.answerWith(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, s.Sim.URL(), http.StatusTemporaryRedirect)
	})
	a.get("/v1/agents").refusedWith(http.StatusBadGateway)
	s.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"results_url":"https://platform.example/results"}`)
	})
	if got := a.get("/v1/messages/batches/b_1").field("results_url"); got != "/v1/messages/batches/b_1/results" {
		t.Errorf("an SDK would take its token to %s", got)
	}
	s.proxy.Wait()
	if log := s.wholeLog(); strings.Contains(log, token) || strings.Contains(log, simulator.DefaultAPIKey) {
		t.Error("the log has a credential")
	}
}

func TestThePlatformsErrorsPassThroughAndNoWriteIsRepeated(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a, agent := s.app("portal", ""), s.Sim.AddAgent(asksAlways)
	session := a.begin(agent, "")
	for _, status := range []int{400, 401, 409, 429, 500, 529} {
		lift := s.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Status: status, RetryAfter: 200 * time.Second})
		s.takeSent()
		got := a.send(session, hello)
		got.refusedWith(status, "injected fault")
		if got.header.Get("Retry-After") != "200" || got.header.Get("Request-Id") == "" || len(s.takeWrites()) != 1 {
			t.Errorf("%d came with %v, or was repeated", status, got.header)
		}
		lift()
	}
	if s.Watcher.Slots.Writes.Paused() {
		t.Error("an application's 429 holds up a stop")
	}
	if got := a.post("/v1/sessions", `{"agent":"agent_typo","environment_id":"env_cloud"}`); got.status != 404 ||
		got.header.Get("Request-Id") == "" {
		t.Errorf("an unknown agent gives %+v", got)
	}

	s.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Disconnect: true, Apply: true})
	s.takeSent()
	a.with("Idempotency-Key", "1").send(session, hello).refusedWith(http.StatusBadGateway, "may have taken effect")
	if sent := s.takeWrites(); len(sent) != 1 {
		t.Errorf("the proxy sent %v", sent)
	}
}

func TestAWriteThatCannotBeLoggedIsNotForwarded(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a, agent := s.app("portal", ""), s.Sim.AddAgent(asksAlways)
	session := a.begin(agent, "")
	_, err := s.db.Exec(`CREATE TRIGGER full BEFORE INSERT ON entries WHEN new.kind IN ('request', 'forwarded')
		BEGIN SELECT raise(ABORT, 'the disk is full'); END`)
	s.feed.Must(err)
	s.takeSent()
	for _, got := range []answer{a.create(agent, ""), a.send(session, hello), a.post("/v1/vaults", `{"display_name":"Quality"}`)} {
		got.refusedWith(http.StatusServiceUnavailable, "did not forward")
	}
	if sent := s.takeWrites(); len(sent) > 0 {
		t.Errorf("the proxy sent %v", sent)
	}
	a.get("/v1/agents").ok()
	_, err = s.db.Exec(`DROP TRIGGER full`)
	s.feed.Must(err)
}

func TestABodyPastTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")
	path := "/v1/sessions/" + a.begin(s.Sim.AddAgent(asksAlways), "").ID + "/events"
	s.takeSent()
	large := hello + strings.Repeat(" ", 32<<20)
	for _, body := range []io.Reader{strings.NewReader(large), iotest.HalfReader(strings.NewReader(large))} { // the second has no length
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, body)
		request.Header = a.header
		got := httptest.NewRecorder()
		s.proxy.ServeHTTP(got, request)
		answer{t, got.Code, got.Header(), got.Body.String()}.refusedWith(http.StatusRequestEntityTooLarge, "32 MiB")
	}
	if sent := s.takeSent(); len(sent) > 0 {
		t.Errorf("the proxy sent %d requests", len(sent))
	}
	for range 6 { // more than the proxy has room for, had it kept any
		response := a.open(http.MethodPost, path, iotest.HalfReader(strings.NewReader(`{"events":[{"type":"user.interrupt"}]}`)))
		response.Body.Close()
	}
}

func TestFilesAndStreamsPassAsTheyCome(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")

	// Neither end sends its second part before the other end has the first.
	arrived, left := make(chan struct{}), make(chan struct{})
	s.answerWith(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.ReadFull(r.Body, make([]byte, 1))
			close(arrived)
			n, _ := io.Copy(io.Discard, r.Body)
			fmt.Fprintf(w, `{"id":"file_%d"}`, n+1)
			return
		}
		fmt.Fprintln(w, "event: ping")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		close(left)
	})
	body, upload := io.Pipe()
	go func() {
		_, _ = upload.Write(make([]byte, 1<<20))
		<-arrived
		_, _ = upload.Write(make([]byte, 39<<20))
		upload.Close()
	}()
	response := a.open(http.MethodPost, "/v1/files", body)
	defer response.Body.Close()
	if got, _ := io.ReadAll(response.Body); string(got) != fmt.Sprintf(`{"id":"file_%d"}`, 40<<20) {
		t.Errorf("the upload gave %s", got)
	}

	stream := a.open(http.MethodGet, "/v1/sessions/sesn_1/events/stream", nil)
	if line, err := bufio.NewReader(stream.Body).ReadString('\n'); line != "event: ping\n" {
		t.Errorf("the stream gave %q: %v", line, err)
	}
	stream.Body.Close()
	<-left
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	stream := s.app("portal", "").open(http.MethodGet, "/v1/sessions/"+s.Session().ID+"/events/stream", nil)
	defer stream.Body.Close()
	s.feed.Must(s.people.Disable("portal"))
	if _, err := io.ReadAll(stream.Body); err == nil {
		t.Error("the stream ended as if nothing were wrong")
	}
}

func TestABurstWaitsBehindAStopAndBehindOtherApplications(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: labs, Watch: watch.Limits{WritesPerMinute: 1200}})
	busy, quiet := s.app("busy", "basel"), s.app("quiet", "basel")
	working := s.app("portal", "cork").begin(s.Sim.AddAgent(asksAlways), "")
	working.Play(simulator.Sleep(time.Hour))
	rig.Eventually(t, "it is seen to work", func() bool { return s.session(working.ID).Working() })

	const burst = 90
	before := s.Watcher.Slots.Writes.Used()
	var writing sync.WaitGroup
	for range burst {
		writing.Go(func() { busy.post("/v1/vaults", `{"display_name":"Burst"}`) })
	}
	rig.Eventually(t, "the burst is queued", func() bool { return s.Watcher.Slots.Writes.Used() >= before+15 })
	quiet.post("/v1/environments", `{"name":"quiet"}`).ok()
	s.feed.Stop(service.Stop{Workflow: "cork", By: service.Host, Reason: "A drill."})
	writing.Wait()

	requests := s.Sim.Requests()
	isOf := func(route simulator.Route) func(simulator.Request) bool {
		return func(r simulator.Request) bool { return r.Route == route }
	}
	for _, route := range []simulator.Route{simulator.RouteEnvironments, simulator.RouteSend} {
		if i := slices.IndexFunc(requests, isOf(route)); i < 0 || !slices.ContainsFunc(requests[i:], isOf(simulator.RouteVaults)) {
			t.Errorf("the request to %s waited for the whole burst", route)
		}
	}
}

func TestAStandbyServesTheProxyToo(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: strict, Store: storetest.Postgres(t)})
	config := s.Config()
	config.Store = storetest.Open(t, s.Options.Store)
	standby, err := node.Start(t.Context(), config)
	s.feed.Must(err)
	ended := make(chan error)
	go func() { ended <- standby.Run(t.Context()) }()
	t.Cleanup(func() { s.feed.Must(<-ended) })
	s.proxy.Store, s.proxy.Gate, s.proxy.Watcher = config.Store.Reader, standby.Gate, standby.Watcher

	a := s.app("portal", "").actingFor("analyst")
	writes := s.Watcher.Slots.Writes.Used()
	session := a.begin(s.Sim.AddAgent(onDefaults), "")
	if standby.Watcher.Leading() || standby.Watcher.Slots.Writes.Used() > 0 || s.Watcher.Slots.Writes.Used() != writes+1 {
		t.Error("the slot did not come from the leader")
	}
	session.Play(simulator.Attempt(simulator.Call{Tool: "bash", Input: `{"command":"ls"}`}))
	s.feed.Must(session.Wait(t.Context()))
	a.do(http.MethodDelete, "/v1/sessions/"+session.ID, "").ok()
	rig.Eventually(t, "the deletion is known", func() bool { return s.session(session.ID).Deleted() })
	s.noExceptions()
}

func TestStalledBodiesHoldUpNoInterrupt(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")
	session := a.begin(s.Sim.AddAgent(asksAlways), "")
	var stalled sync.WaitGroup
	defer stalled.Wait()
	for range 4 { // which take all the room
		body, sender := io.Pipe()
		defer sender.Close()
		stalled.Go(func() { a.open(http.MethodPost, "/v1/sessions", body).Body.Close() })
		_, err := sender.Write(make([]byte, 20<<20))
		s.feed.Must(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // a stalled body is given up after a minute
	defer cancel()
	interrupt := strings.NewReader(`{"events":[{"type":"user.interrupt"}]}`)
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/sessions/"+session.ID+"/events", interrupt)
	request.Header = a.header
	answer := httptest.NewRecorder()
	s.proxy.ServeHTTP(answer, request)
	if answer.Code != http.StatusOK {
		t.Errorf("the interrupt got %d: %s", answer.Code, answer.Body)
	}
}

func TestAReadTakesNoBodyAlong(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	s.app("portal", "").do(http.MethodGet, "/v1/sessions", confirmation("sevt_1")).ok()
	if sent := s.takeSent(); len(sent) != 1 || sent[0].body != "" {
		t.Errorf("the proxy sent %+v", sent)
	}
}
