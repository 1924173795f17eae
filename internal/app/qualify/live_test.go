package qualify

import (
	"context"
	"errors"
	"go/parser"
	"go/token"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/simulator"
)

const liveAgentName = "holdpoint-qualification"

// rehearsal is a live run against a simulator on loopback.
type rehearsal struct {
	LiveOptions
	t    *testing.T
	ctx  context.Context
	sim  *simulator.Simulator
	plan string
}

func rehearse(t *testing.T, only ...string) *rehearsal {
	t.Parallel()
	return newRehearsal(t, only...)
}

func newRehearsal(t *testing.T, only ...string) *rehearsal {
	r := &rehearsal{t: t, ctx: t.Context(), sim: simulator.Start(simulator.Options{Unlimited: true})}
	t.Cleanup(r.sim.Close)
	r.LiveOptions = LiveOptions{
		Options: Options{Only: only, Patience: time.Minute}, Platform: platform.New(r.sim.ClientOptions()...),
		Model: "a-model", MaxCents: 100,
		Agree:  func(plan string) error { r.plan = plan; return nil },
		limits: watch.Limits{ReadsPerMinute: 1_000_000, TimeScale: 40},
	}
	return r
}

func (r *rehearsal) run() (*Report, error) { return RunLive(r.ctx, r.LiveOptions) }

// runToEnd is run for one that is not cut short, and archives all that it made.
func (r *rehearsal) runToEnd() *Report {
	r.t.Helper()
	report, err := r.run()
	if err != nil {
		r.t.Fatal(err)
	}
	r.leaves()
	return report
}

// leaves checks what the simulator has that is not archived, besides its own two environments.
func (r *rehearsal) leaves(want ...string) {
	r.t.Helper()
	var left []string
	ctx, api := r.t.Context(), r.sim.Client().Beta
	for _, s := range must(api.Sessions.List(ctx, anthropic.BetaSessionListParams{})).Data {
		left = append(left, s.ID)
	}
	for _, a := range must(api.Agents.List(ctx, anthropic.BetaAgentListParams{})).Data {
		left = append(left, a.ID)
	}
	for _, e := range must(api.Environments.List(ctx, anthropic.BetaEnvironmentListParams{})).Data {
		if e.ID != simulator.CloudEnvironment && e.ID != simulator.SelfHostedEnvironment {
			left = append(left, e.ID)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(left)), slices.Sorted(slices.Values(want))) {
		r.t.Errorf("%v are not archived, want %v", left, want)
	}
}

// replace changes the answers on a route, by a regular expression.
func (r *rehearsal) replace(route simulator.Route, pattern, with string) {
	re := regexp.MustCompile(pattern)
	r.sim.Inject(simulator.RequestFault{Route: route, Rewrite: func(_ simulator.Request, body []byte) []byte {
		return re.ReplaceAll(body, []byte(with))
	}})
}

// onCall runs act once, in the background, when the simulator has a call that fits.
func (r *rehearsal) onCall(fits func(simulator.Truth) bool, act func(*simulator.Session, simulator.Truth)) {
	go func() {
		if r.sim.Until(r.t.Context(), func() bool { return slices.ContainsFunc(r.sim.Calls(), fits) }) == nil {
			calls := r.sim.Calls()
			c := calls[slices.IndexFunc(calls, fits)]
			act(r.sim.Session(c.Session), c)
		}
	}()
}

func isAnswered(c simulator.Truth) bool { return len(c.Confirmations) > 0 }

func withResult(r *Report, result Result) (ids []string) {
	for _, c := range r.Cases {
		if c.Result == result && c.Layer != OutOfSight {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func caseOf(r *Report, id string) Case {
	return r.Cases[slices.IndexFunc(r.Cases, func(c Case) bool { return c.ID == id })]
}

// ending returns what a case's last step that was tried observed.
func ending(c Case) (observed string) {
	for _, s := range c.Steps {
		if s.Observed != "" {
			observed = s.Observed
		}
	}
	return observed
}

func TestALiveRunHoldsAndLeavesOthersAlone(t *testing.T) {
	for name, quirks := range map[string]simulator.Quirks{
		"on a plain platform": {},
		"under the other readings that Holdpoint copes with": {
			IgnoreAgentFilter: true, RefuseLate: true, StreamQueued: true, HideQueued: true, MessageFrames: true,
			MixedDecimals: true, Tick: 10 * time.Millisecond, PageSize: 7, EmptyPages: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rehearse(t)
			r.sim.SetQuirks(quirks)
			// The run's own policy would allow the first call, and its stop would deny it and interrupt the others.
			theirs := r.sim.AddAgent(string(liveAgent))
			waiting, working := theirs.Start(simulator.SessionOptions{}), theirs.Start(simulator.SessionOptions{})
			waiting.Attempt(simulator.Call{Tool: "bash", Input: `{"command": "echo allowed"}`})
			working.Play(simulator.Sleep(time.Hour))
			others := []string{waiting.ID, working.ID}
			r.Making = func(m Made) {
				if m.Kind == agentKind { // someone tries out the run's agent
					borrowed := r.sim.Agent(m.ID).Start(simulator.SessionOptions{Script: []simulator.Step{simulator.Sleep(time.Hour)}})
					others = append(others, borrowed.ID)
				}
			}

			report, err := r.run()
			if err != nil || report.Result != Held || report.Count(NotObserved) != len(unobservable) || report.Missed() != nil {
				t.Errorf("got %v, %q and the unobserved %v", err, report.Issues, withResult(report, NotObserved))
			}
			for _, request := range r.sim.Requests() {
				if slices.Contains(others, request.Session) || strings.Contains(request.Path, theirs.ID) {
					t.Errorf("the run made the request %s %s", request.Method, request.Path)
				}
			}
			r.sim.SetQuirks(simulator.Quirks{})
			r.leaves(append(others, theirs.ID)...)
			for _, format := range []string{"text", "json", "html"} {
				got := strings.Join(strings.Fields(written(report, format)), " ")
				if !strings.Contains(got, r.sim.URL()) || !strings.Contains(got, "no evidence about the live platform") {
					t.Errorf("%s does not say where the run was made", format)
				}
			}
		})
	}
}

func TestAModelThatDoesNotObeyLeavesCasesUnobserved(t *testing.T) {
	for said, script := range map[string]simulator.Step{
		"It said: “I will not.”":          simulator.Say("I will not."),
		`It called bash with {"command":`: simulator.Attempt(simulator.Call{Tool: "bash", Input: `{"command": "ls"}`}),
	} {
		t.Run(said, func(t *testing.T) {
			r := rehearse(t)
			r.sim.ScriptAgents(liveAgentName, script)
			report := r.runToEnd()
			needNoModel := []string{"workspace", "budget", "page-limits", "unknown-call"}
			if report.Result != Incomplete || !slices.Equal(withResult(report, Held), needNoModel) {
				t.Errorf("the result is %s, with %v held and the issues %q", report.Result, withResult(report, Held), report.Issues)
			}
			if missed := len(withResult(report, NotObserved)); len(report.Missed()) != missed || len(report.Issues) != missed {
				t.Errorf("%d cases went unobserved, and the issues are %q", missed, report.Issues)
			}
			for _, id := range withResult(report, NotObserved) {
				if got := ending(caseOf(report, id)); !strings.Contains(got, said) {
					t.Errorf("%s observed: %s", id, got)
				}
			}
		})
	}
}

func TestNothingIsMadeWithoutAgreement(t *testing.T) {
	r := rehearse(t, "rule-allow", "webhooks")
	declined := errors.New("no")
	r.Agree = func(plan string) error { r.plan = plan; return declined }
	report, err := r.run()
	if report != nil || !errors.Is(err, declined) || r.sim.Stats().Writes > 0 {
		t.Errorf("got %v, after %d writes", err, r.sim.Stats().Writes)
	}
	for _, fact := range []string{r.sim.URL(), simulator.DefaultWorkspaceID, "a-model", "at most $1.00", "up to 1 session,"} {
		if !strings.Contains(r.plan, fact) {
			t.Errorf("the plan lacks %q:\n%s", fact, r.plan)
		}
	}
}

func TestEachSessionsBudgetIsWhatIsLeft(t *testing.T) {
	r := rehearse(t, "automatic-allow", "rule-allow", "rule-deny", "approval")
	r.MaxCents = 5 // a call and a reply cost 2
	report, err := r.run()
	var budgets []string
	all := anthropic.BetaSessionListParams{IncludeArchived: anthropic.Bool(true), Order: "asc"}
	api := r.sim.Client().Beta
	for _, s := range must(api.Sessions.List(t.Context(), all)).Data {
		budgets = append(budgets, s.Budget.MaxListCost.Amount)
	}
	if err == nil || !strings.Contains(err.Error(), "--max-cost is $0.05") || !slices.Equal(budgets, []string{"5", "3", "1"}) {
		t.Errorf("got %v, and the budgets %v", err, budgets)
	}
	if got := withResult(report, NotObserved); !slices.Equal(got, []string{"rule-deny", "approval"}) {
		t.Errorf("%v went unobserved", got)
	}
	r.leaves()
}

func TestARunawayModelIsStoppedByTheRunsOwnCount(t *testing.T) {
	for name, hidden := range map[string]string{"of cost": "nothing", "of tokens": `"list_cost":\{[^}]*\},`} {
		t.Run(name, func(t *testing.T) {
			r := rehearse(t, "rule-allow", "rule-deny")
			r.MaxCents = 10
			r.replace("", hidden, "")
			r.sim.ScriptAgents(liveAgentName, simulator.Repeat(1_000_000, simulator.Say("Hmm."), simulator.Sleep(10*time.Millisecond)))
			report, err := r.run()
			if err == nil || !strings.Contains(err.Error(), "--max-cost") || report.Result != NotObserved || len(report.Live.Made) != 3 {
				t.Errorf("got %v, the result %s and %v", err, report.Result, report.Live.Made)
			}
			r.leaves()
		})
	}
}

func TestAStoppedLiveRunArchivesWhatItMade(t *testing.T) {
	for name, arrange := range map[string]func(*rehearsal, func()){
		"while the agent is being made": func(r *rehearsal, stop func()) {
			r.sim.Inject(simulator.RequestFault{Route: simulator.RouteAgents, Before: stop})
		},
		"while the proxy makes a session": func(r *rehearsal, stop func()) {
			r.Only = []string{"proxy-tools"}
			r.sim.Inject(simulator.RequestFault{Route: simulator.RouteSession, Before: stop})
		},
		"while a tool runs": func(r *rehearsal, stop func()) {
			r.onCall(isAnswered, func(*simulator.Session, simulator.Truth) { stop() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rehearse(t, "emergency-stop", "known-events")
			var stop func()
			r.ctx, stop = context.WithCancel(r.ctx)
			defer stop()
			arrange(r, stop)
			report, err := r.run()
			if !errors.Is(err, context.Canceled) || report.Count(Failed) > 0 || strings.Contains(err.Error(), "yourself") {
				t.Errorf("got %v, and the issues %q", err, report.Issues)
			}
			r.leaves()
		})
	}
}

func TestAThingWhoseAnswerWasLostIsFoundAndArchived(t *testing.T) {
	for _, route := range []simulator.Route{simulator.RouteEnvironments, simulator.RouteAgents, simulator.RouteSession} {
		t.Run(string(route), func(t *testing.T) {
			r := rehearse(t, "budget")
			r.sim.Inject(simulator.RequestFault{Route: route, Times: 1, Apply: true, Status: http.StatusBadGateway})
			report, _ := r.run()
			if report.Result != NotObserved || report.Live.leftovers() != nil {
				t.Errorf("the result is %s, and the issues are %q", report.Result, report.Issues)
			}
			r.leaves()
		})
	}
}

func TestWhatCannotBeArchivedIsListed(t *testing.T) {
	r := rehearse(t, "budget", "unknown-call")
	var stuck string
	r.Making = func(m Made) {
		if m.Kind == sessionKind {
			stuck = m.ID
			r.sim.Inject(simulator.RequestFault{Route: simulator.RouteSession, Session: m.ID, Status: http.StatusForbidden})
		}
	}
	report, err := r.run()
	listed := "session " + stuck + ": NOT ARCHIVED. The last try ended in: HTTP 403"
	if err == nil || !strings.Contains(err.Error(), listed) || !strings.Contains(written(report, "html"), listed) {
		t.Errorf("got %v", err)
	}
	r.leaves(stuck) // and no second session was started, while the first might spend
}

func TestALiveRunKnowsNothingOfTheSimulator(t *testing.T) {
	names := slices.DeleteFunc(must(filepath.Glob("live*.go")), func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	for _, name := range append(names, "site.go") {
		for _, spec := range must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)).Imports {
			if strings.Contains(spec.Path.Value, "simulator") {
				t.Errorf("%s imports the simulator", name)
			}
		}
	}
}

func TestTheManualHasEveryAssumption(t *testing.T) {
	manual := string(must(os.ReadFile("../../../docs/reference/qualify.md")))
	for _, group := range [][]Case{assumptions, unobservable} {
		var want strings.Builder
		for _, c := range group {
			want.WriteString("- " + c.Title + ".\n")
		}
		if !strings.Contains(manual, ":\n\n"+want.String()+"\n") {
			t.Errorf("docs/reference/qualify.md lacks this list:\n%s", want.String())
		}
	}
}
