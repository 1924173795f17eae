package simulator_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/holdpoint/holdpoint/simulator"
)

func body(text string) option.RequestOption {
	return option.WithRequestBody("application/json", []byte(text))
}

func TestAgentsResolveDefaultsAndKeepVersions(t *testing.T) {
	r := newRig(t, simulator.Options{})
	agent, err := r.api.Agents.New(r.ctx, anthropic.BetaAgentNewParams{}, body(`{"name":"a","model":"m","tools":[
		{"type":"mcp_toolset","mcp_server_name":"qms","default_config":{"enabled":false},"configs":[{"name":"get","enabled":true}]}]}`))
	r.ok(err)
	equal(t, "toolset", agent.Tools[0].RawJSON(), `{"configs":[{"enabled":true,"name":"get","permission_policy":{"type":"always_ask"}}],`+
		`"default_config":{"enabled":false,"permission_policy":{"type":"always_ask"}},"mcp_server_name":"qms","type":"mcp_toolset"}`)
	older := r.sim.Agent(agent.ID).Start(simulator.SessionOptions{})

	update := anthropic.BetaAgentUpdateParams{Version: anthropic.Int(1), Tools: []anthropic.BetaAgentUpdateParamsToolUnion{}}
	_, err = r.api.Agents.Update(r.ctx, agent.ID, update)
	r.ok(err)
	_, err = r.api.Agents.Update(r.ctx, agent.ID, update)
	equal(t, "stale update", status(err), 409)
	get := simulator.Call{Tool: "mcp:qms/get"}
	equal(t, "older session", r.sim.Truth(older.Attempt(get)[0]).Outcome, simulator.Open)
	equal(t, "newer session", r.sim.Truth(r.sim.Agent(agent.ID).Start(simulator.SessionOptions{}).Attempt(get)[0]).Outcome,
		simulator.Missing)

	first, err := r.api.Agents.Get(r.ctx, agent.ID, anthropic.BetaAgentGetParams{Version: anthropic.Int(1)})
	r.ok(err)
	equal(t, "version 1", first.RawJSON(), agent.RawJSON())
	versions, err := drain(r.api.Agents.Versions.ListAutoPaging(r.ctx, agent.ID,
		anthropic.BetaAgentVersionListParams{Limit: anthropic.Int(1)}))
	r.ok(err)
	equal(t, "versions", column(versions, "version"), []any{2.0, 1.0})

	_, err = r.api.Agents.Archive(r.ctx, agent.ID, anthropic.BetaAgentArchiveParams{})
	r.ok(err)
	agents, err := drain(r.api.Agents.ListAutoPaging(r.ctx, anthropic.BetaAgentListParams{}))
	r.ok(err)
	equal(t, "agents", column(agents, "id"), []any{r.agent.ID})
}

func TestSessionCreatedThroughTheSDKPlaysTheScript(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.agent.SetScript(simulator.Attempt(bash))
	environment, err := r.api.Environments.New(r.ctx, anthropic.BetaEnvironmentNewParams{},
		body(`{"name":"e","config":{"type":"self_hosted"}}`))
	r.ok(err)
	session, err := r.api.Sessions.New(r.ctx, anthropic.BetaSessionNewParams{}, body(`{
		"agent":{"type":"agent_with_overrides","id":"`+r.agent.ID+`","tools":[{"type":"agent_toolset_20260401"}]},
		"environment_id":"`+environment.ID+`","metadata":{"site":"cork"},"vault_ids":["vlt_1"],"initial_events":[`+message+`]}`))
	r.ok(err)
	equal(t, "session", []any{session.Agent.ID, session.Agent.Version, session.Metadata["site"], session.VaultIDs[0]},
		[]any{r.agent.ID, int64(1), "cork", "vlt_1"})

	r.session = r.sim.Session(session.ID)
	r.outcomes(simulator.Open)
	r.mustSend(`{"type":"user.tool_result","tool_use_id":"` + r.session.Calls()[0].ID + `"}`)
	r.mustSend(message)
	r.outcomes(simulator.Ran, simulator.Open)
	later, err := r.api.Sessions.Get(r.ctx, session.ID, anthropic.BetaSessionGetParams{})
	r.ok(err)
	equal(t, "usage grew", later.Usage.InputTokens > session.Usage.InputTokens, true)
	equal(t, "updated_at", later.UpdatedAt, session.UpdatedAt)
}

func TestUpdateReportsOnlyWhatChanged(t *testing.T) {
	r := newRig(t, simulator.Options{})
	_, err := r.api.Sessions.Update(r.ctx, r.session.ID, anthropic.BetaSessionUpdateParams{Title: anthropic.String("Lot 7")})
	r.ok(err)
	r.ok(r.session.Update(`{"title":"Lot 7"}`))
	r.ok(r.session.Update(`{"agent":{"tools":[]}}`))
	equal(t, "titles", column(r.history(), "title"), []any{"Lot 7", nil})
	equal(t, "tools", column(r.history(), "agent.tools"), []any{nil, []any{}})
	r.session.Play(simulator.Attempt(bash), simulator.Sleep(time.Hour))
	r.outcomes(simulator.Missing)

	_, err = r.api.Sessions.Update(r.ctx, r.session.ID, anthropic.BetaSessionUpdateParams{}, body(`{"agent":{"tools":[]}}`))
	equal(t, "update while running", status(err), 400)
	_, err = r.api.Sessions.Archive(r.ctx, r.session.ID, anthropic.BetaSessionArchiveParams{})
	equal(t, "archive while running", status(err), 400)
}

func TestArchiveIsSilentAndDeleteEndsTheStream(t *testing.T) {
	r := newRig(t, simulator.Options{})
	id := r.session.Attempt(bash)[0]
	before, s := r.history(), r.stream()
	_, err := r.api.Sessions.Archive(r.ctx, r.session.ID, anthropic.BetaSessionArchiveParams{})
	r.ok(err)
	equal(t, "history", r.history(), before)
	_, err = r.send(confirmation(id, "allow"))
	equal(t, "send after archive", status(err), 400)

	_, err = r.api.Sessions.Delete(r.ctx, r.session.ID, anthropic.BetaSessionDeleteParams{})
	r.ok(err)
	streamed, err := drain(s)
	r.ok(err)
	equal(t, "stream", column(streamed, "type"), []any{"session.deleted"})
	_, err = r.api.Sessions.Events.List(r.ctx, r.session.ID, anthropic.BetaSessionEventListParams{})
	equal(t, "read after delete", status(err), 404)
	r.outcomes(simulator.Abandoned)
}

func TestSessionListFiltersAndPages(t *testing.T) {
	r := newRig(t, simulator.Options{})
	other := r.sim.AddAgent(`{}`)
	busy := other.Start(simulator.SessionOptions{Deployment: "depl_1", Script: []simulator.Step{simulator.Sleep(time.Hour)}}).ID
	archived := other.Start(simulator.SessionOptions{})
	archived.Archive()
	type params = anthropic.BetaSessionListParams
	for name, c := range map[string]struct {
		params params
		want   []any
	}{
		"newest first": {params{}, []any{busy, r.session.ID}},
		"everything":   {params{Order: "asc", IncludeArchived: anthropic.Bool(true)}, []any{r.session.ID, busy, archived.ID}},
		"status":       {params{Statuses: []string{"running"}}, []any{busy}},
		"agent":        {params{AgentID: anthropic.String(r.agent.ID), AgentVersion: anthropic.Int(1)}, []any{r.session.ID}},
		"deployment":   {params{DeploymentID: anthropic.String("depl_1")}, []any{busy}},
		"time":         {params{CreatedAtLt: anthropic.Time(time.Unix(1, 0))}, []any{}},
	} {
		c.params.Limit = anthropic.Int(1)
		sessions, err := drain(r.api.Sessions.ListAutoPaging(r.ctx, c.params))
		r.ok(err)
		equal(t, name, column(sessions, "id"), c.want)
	}

	first, err := r.api.Sessions.List(r.ctx, params{Limit: anthropic.Int(1)})
	r.ok(err)
	second, err := first.GetNextPage()
	r.ok(err)
	back, err := r.api.Sessions.List(r.ctx, params{Page: anthropic.String(second.PrevPage)})
	r.ok(err)
	equal(t, "previous page", back.Data[0].ID, busy)
	_, err = r.api.Sessions.List(r.ctx, params{Page: anthropic.String(first.NextPage), Order: "asc"})
	equal(t, "cursor with another order", status(err), 400)
}

func TestHistoryIsSortedAndFilteredByTime(t *testing.T) {
	r := newRig(t, simulator.Options{Quirks: simulator.Quirks{PageSize: 1, EmptyPages: true}})
	at := func(second int) time.Time { return time.Date(2026, 12, 1, 9, 0, second, 0, time.UTC) }
	emit := func(kind string, second int) any {
		return r.session.Emit(simulator.Event{JSON: `{"type":"` + kind + `"}`, At: at(second)})
	}
	third, first, tie := emit("a", 3), emit("b", 1), emit("a", 3)
	r.session.Emit(simulator.Event{JSON: `{"type":"a"}`, Unlisted: true})
	type params = anthropic.BetaSessionEventListParams
	equal(t, "all", column(r.history(), "id"), []any{first, third, tie})
	equal(t, "pages read", r.sim.Stats().Reads, 6)
	equal(t, "desc", column(r.list(params{Order: "desc"}), "id"), []any{tie, third, first})
	equal(t, "gte", column(r.list(params{CreatedAtGte: anthropic.Time(at(3))}), "id"), []any{third, tie})
	equal(t, "gt", column(r.list(params{CreatedAtGt: anthropic.Time(at(3))}), "id"), []any{})
	equal(t, "lte", column(r.list(params{CreatedAtLte: anthropic.Time(at(1))}), "id"), []any{first})
	equal(t, "types", column(r.list(params{Types: []anthropic.BetaManagedAgentsSessionEventType{"b"}}), "id"), []any{first})
}

func TestKeyAndRateLimitsAreEnforced(t *testing.T) {
	var seconds atomic.Int64
	r := newRig(t, simulator.Options{ReadsPerMinute: 2, Now: func() time.Time { return time.Unix(1e9+seconds.Load(), 0) }})
	get := func(opts ...option.RequestOption) error {
		_, err := r.api.Sessions.Get(r.ctx, r.session.ID, anthropic.BetaSessionGetParams{}, opts...)
		return err
	}
	equal(t, "wrong key", status(get(option.WithAPIKey("wrong"))), 401)
	r.ok(get())
	seconds.Store(45)
	r.ok(get())
	var response *http.Response
	equal(t, "over the limit", status(get(option.WithResponseInto(&response))), 429)
	equal(t, "retry-after", response.Header.Get("Retry-After"), "15")
	r.mustSend(message)
	seconds.Store(60)
	equal(t, "as the window slides", []int{status(get()), status(get())}, []int{200, 429})
}

func TestSDKAcceptsTheWebhooks(t *testing.T) {
	r := newRig(t, simulator.Options{Quirks: simulator.Quirks{WebhookCopies: 2}})
	got := make(chan string, 4)
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		payload, _ := io.ReadAll(req.Body)
		hook, err := r.api.Webhooks.Unwrap(payload, req.Header)
		if err != nil {
			got <- err.Error()
			return
		}
		got <- hook.Data.Type + " " + hook.Data.SessionID
	}))
	defer endpoint.Close()
	r.sim.SetWebhookURL(endpoint.URL)
	r.session.Attempt(bash)
	r.ok(r.sim.Until(r.ctx, func() bool { return r.sim.Stats().Webhooks == 4 }))
	idled, started := "session.status_idled "+r.session.ID, "session.status_run_started "+r.session.ID
	equal(t, "webhooks", slices.Sorted(slices.Values([]string{<-got, <-got, <-got, <-got})), []string{idled, idled, started, started})
}

func TestSDKToolRunnerRunsOnlyWhatIsAllowed(t *testing.T) {
	r := newRig(t, simulator.Options{})
	type lot struct{ Lot string }
	shipped := make(chan string, 3)
	ship, err := toolrunner.NewBetaToolFromBytes("ship", "Ships a lot", []byte(`{"type":"object"}`),
		func(_ context.Context, in lot) (anthropic.BetaToolResultBlockParamContentUnion, error) {
			shipped <- in.Lot
			return anthropic.BetaToolResultBlockParamContentUnion{OfText: &anthropic.BetaTextBlockParam{Text: "shipped"}}, nil
		})
	r.ok(err)
	ids := r.session.Attempt(simulator.Call{Tool: "custom:ship", Input: `{"Lot":"A"}`},
		simulator.Call{Tool: "custom:ship", Input: `{"Lot":"B"}`})
	child := r.session.Spawn("helper").Attempt(simulator.Call{Tool: "custom:ship", Input: `{"Lot":"C"}`})[0]

	done := make(chan error)
	go func() {
		runner := r.api.Sessions.Events.NewToolRunner(r.ctx, r.session.ID,
			anthropic.SessionToolRunnerOptions{Tools: []anthropic.BetaTool{ship}})
		defer runner.Close()
		for more := true; more; {
			more = runner.Next()
		}
		done <- runner.Err()
	}()
	r.ok(r.sim.Until(r.ctx, func() bool { return r.session.Streams() == 1 }))
	r.mustSend(confirmation(ids[0], "deny"), confirmation(ids[1], "allow"), confirmation(child, "allow"))
	r.ok(r.session.Wait(r.ctx))
	r.session.Terminate()
	equal(t, "why the runner stopped", (<-done).Error(), anthropic.ErrSessionTerminated.Error())
	equal(t, "tool runs", len(shipped), 2)
	equal(t, "lots", slices.Sorted(slices.Values([]string{<-shipped, <-shipped})), []string{"B", "C"})
	r.outcomes(simulator.Denied, simulator.Ran, simulator.Ran)
}
