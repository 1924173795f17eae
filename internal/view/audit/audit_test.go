package audit_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

const (
	policy = gatetest.Policy + "workflows: [{name: deviations, agents: [agent_clerk]}, {name: labels, agents: [agent_labeller]}]\n"
	day    = 24 * time.Hour
)

// desk was set up on the day before its period opens.
type desk struct {
	*gatetest.Stage
	t     *testing.T
	scope service.Scope
}

func newDesk(t *testing.T, config store.Config) *desk {
	f := gatetest.New(t, config).Start(policy, false)
	f.Person("qa", "QA reviewer", "reviewer", "qa")
	f.Person("owner", "Process owner", "process-owner")
	f.Person("lead", "QA lead", "qa-lead")
	f.Pass(day)
	now := f.Store.Now()
	return &desk{f, t, service.Scope{Period: period.Period{From: now, Until: now.Add(10 * day)}}}
}

func (d *desk) read(entry int64, err error) (*store.Document, *audit.Review) {
	d.t.Helper()
	d.Must(err)
	all, err := d.Store.Documents(d.t.Context(), entry, evidence.KindAudit)
	d.Must(err)
	var review audit.Review
	d.Must(d.Store.ReadDocument(d.t.Context(), all[0], &review))
	return all[0], &review
}

func (d *desk) freeze() (*store.Document, *audit.Review) {
	d.t.Helper()
	return d.read(freeze.Review(d.t.Context(), d.Gate, "qa", d.scope, audit.MinSample))
}

func (d *desk) conclusion(entry int64) string {
	state, err := d.Store.Service(d.t.Context())
	document, _ := d.read(entry, err)
	return authority.Conclusion(state, document)
}

func (d *desk) refused(err error, words string) {
	d.t.Helper()
	if refusal := authority.Refusal(""); !errors.As(err, &refusal) || !strings.Contains(string(refusal), words) {
		d.t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

// slowly approves a call after a minute's reading.
func (d *desk) slowly(c gatetest.Call, user string) gatetest.Call {
	d.Pass(time.Minute)
	return c.Sign(user, wire.Allow, "Read.")
}

// late records a call of the period's first day.
func (d *desk) late(session, id, permission string) {
	d.Read(session, wire.ParseEvent(fmt.Appendf(nil,
		`{"id": %q, "processed_at": %q, "type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "search", "input": {}, %s}`,
		id, d.scope.Period.From.Format(time.RFC3339), permission)))
}

type kinds = map[audit.Kind]int

func (d *desk) lists(review *audit.Review, want kinds) {
	d.t.Helper()
	got := kinds{}
	for _, item := range review.Items {
		got[item.Kind]++
	}
	if !maps.Equal(got, want) {
		d.t.Errorf("the review lists %v, want %v: %+v", got, want, review.Items)
	}
}

func TestEachWarningSignIsFoundAndNothingElse(t *testing.T) {
	const record = `{"deviation_id": "DEV-1", "expected_version": 1}`
	deny := func(d *desk, session, tool, input string) {
		d.Attempt(session, tool, input, gatetest.Asks).Sign("qa", wire.Deny, "No.").Deliver().Result(true)
	}
	cases := map[string]struct {
		do   func(*desk)
		want kinds
	}{
		"an empty period":    {func(*desk) {}, kinds{}},
		"a careful approval": {func(d *desk) { d.slowly(d.Ask("close", `{}`), "qa") }, kinds{audit.Decisions: 1}},
		"a fast approval": {
			func(d *desk) { d.Ask("close", `{}`).Sign("qa", wire.Allow, "Ok.") }, kinds{audit.Decisions: 1, audit.FastApproval: 1},
		},
		"a run of approvals": {func(d *desk) {
			first, second := d.Ask("close", `{}`), d.Ask("close", `{}`)
			d.slowly(first, "qa")
			second.Sign("qa", wire.Allow, "Ok.")
		}, kinds{audit.Decisions: 1, audit.FastApproval: 1}},
		"retries in a session": {func(d *desk) {
			s := d.Session()
			deny(d, s, "close", `{"a": 1}`)
			for _, input := range []string{`{"a": 2}`, `{"a": 3}`, `{"a":1}`} { // the second is neither next nor the same
				d.Attempt(s, "close", input, gatetest.Allowed)
			}
			d.Pass(2 * day)
			d.Attempt(s, "close", `{"a": 1}`, gatetest.Allowed)
		}, kinds{audit.Decisions: 1, audit.Retry: 2}},
		"a retry on the record, of a denial from before the period": {func(d *desk) {
			deny(d, d.Session(), "update", record)
			d.Pass(time.Hour)
			d.scope.Period.From = d.Store.Now()
			d.Ask("update", record)
			d.Ask("update", `{"deviation_id": "DEV-2", "expected_version": 1}`)
		}, kinds{audit.Retry: 1, audit.Unanswered: 2}},
		"calls that waited together": {func(d *desk) {
			first := d.Ask("close", `{}`)
			second := d.Attempt(first.Session, "close", `{}`, gatetest.Asks)
			first.Sign("qa", wire.Deny, "No.")
			second.Sign("qa", wire.Deny, "No.")
		}, kinds{audit.Decisions: 1}},
		"a stand-in, and an expiry": {func(d *desk) {
			c := d.Ask("update", record)
			d.Pass(2 * time.Hour)
			c.Sign("lead", wire.Allow, "Read.")
			d.Pass(day)
			d.Must(d.Gate.Tick(d.t.Context()))
		}, kinds{audit.Decisions: 1, audit.StandIn: 1, audit.Unanswered: 1}},
		"a refused signer": {func(d *desk) {
			d.refused(gatetest.Sign(d.Gate, "owner", gatetest.Deciding(d.Ask("close", `{}`).Now(), wire.Allow, "Mine.")), "no such role")
		}, kinds{audit.Refused: 1, audit.Unanswered: 1}},
		"a reserved action": {func(d *desk) { d.Ask("release", `{}`) }, kinds{audit.Reserved: 1}},
		"a server denial":   {func(d *desk) { d.Attempt(d.Session(), "purge", `{}`, gatetest.Denied) }, kinds{audit.Exception: 1}},
		"roles, but not names": {func(d *desk) {
			d.Must(d.Identity.Grant("lead", service.RoleGrant{Role: "qa"}))
			d.Must(d.Identity.Rename("lead", "Head of QA", ""))
			_, err := d.Identity.Reinvite("owner")
			d.Must(err)
		}, kinds{audit.RoleChange: 2}},
		"a suspension, and its end": {func(d *desk) {
			d.Must(d.Identity.Suspend("lead"))
			d.Must(d.Identity.Reinstate("lead"))
		}, kinds{audit.RoleChange: 2}},
		"a grant that runs out": {func(d *desk) {
			d.Must(d.Identity.Grant("lead", service.RoleGrant{Role: "qa", Until: d.Store.Now().Add(day)}))
			d.Pass(2 * day)
			d.Must(d.Identity.Rename("lead", "Head of QA", ""))
		}, kinds{audit.RoleChange: 2}},
		"a change of prices": {func(d *desk) {
			d.Must(d.Gate.SetPrices(service.Prices{From: d.Store.Now(), SessionHour: 1, Source: "The contract"}))
		}, kinds{audit.Setting: 1}},
		"a lockout": {func(d *desk) {
			for range 5 {
				_ = d.Identity.Authenticate(d.t.Context(), "lead", "lead", "not the password")
			}
		}, kinds{audit.Lockout: 1}},
		"a stop and an outage from before the period": {func(d *desk) {
			d.Must(d.Gate.Outage("503"))
			d.Must(d.Gate.Outage(""))
			d.Must(d.Gate.Outage("502"))
			d.Stop(service.Stop{By: "owner", Reason: "A drill."})
			d.Pass(time.Hour)
			d.scope.Period.From = d.Store.Now()
		}, kinds{audit.Stop: 1, audit.Downtime: 1}},
		"a restart to observe under another policy": {
			func(d *desk) { d.Start(gatetest.Policy, true) }, kinds{audit.Downtime: 1, audit.Observing: 1, audit.Unsigned: 1},
		},
		"a reindex":                  {func(d *desk) { d.Must(d.Store.Reindex(d.t.Context())) }, kinds{audit.Upkeep: 1}},
		"a second try at the sample": {func(d *desk) { d.freeze() }, kinds{audit.Refrozen: 1}},
		"a period before the first start": {func(d *desk) {
			d.scope.Period = period.Period{From: d.Store.Now().Add(-9 * day), Until: d.Store.Now().Add(-2 * day)}
		}, kinds{audit.Downtime: 1}},
		"another workflow": {func(d *desk) {
			d.Attempt(d.Session(), "purge", `{}`, gatetest.Denied)
			d.Ask("close", `{}`).Sign("qa", wire.Allow, "Ok.")
			d.scope.Workflow = "labels"
		}, kinds{}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, storetest.SQLite(t))
			c.do(d)
			_, review := d.freeze()
			d.lists(review, c.want)
		})
	}
}

func TestTheSampleCanBeDrawnAgainFromTheManual(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		d := newDesk(t, config)
		session := d.Session()
		population := []string{d.Attempt(session, "search", `{}`, gatetest.Asks).Deliver().ID}
		for range 30 {
			population = append(population, d.Attempt(session, "search", `{}`, gatetest.Allowed).ID)
		}
		d.slowly(d.Ask("close", `{}`), "qa")
		d.Pass(11 * day)
		d.Attempt(session, "search", `{}`, gatetest.Allowed)
		d.scope.Workflow = "deviations"

		_, review := d.freeze()
		rank := func(id string) string {
			return wire.Digest(fmt.Appendf(nil, "%s\n%s\n%s\n", review.Draw.Seed, session, id))
		}
		slices.SortFunc(population, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
		var drawn []string
		for _, c := range review.Sample {
			drawn = append(drawn, c.Call)
		}
		if !slices.Equal(drawn, population[:audit.MinSample]) || review.Draw.Population != 31 || review.Calls() != 32 {
			t.Errorf("drew %v of %d among %d calls, want %v", drawn, review.Draw.Population, review.Calls(), population[:audit.MinSample])
		}
		if _, again := d.freeze(); again.Draw.Seed == review.Draw.Seed {
			t.Error("the seed can be foreseen")
		}
	})
}

func TestNobodyReviewsTheirOwnDecisions(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		d := newDesk(t, config)
		// One person has a second account, which has taken over the first one's address.
		d.Person("twin", "QA reviewer", "qa")
		d.Must(d.Identity.Rename("qa", "", "qa@example.com"))
		d.Must(d.Identity.Rename("qa", "", "quality@example.com"))
		d.Must(d.Store.Update(func(tx *store.Tx) error {
			twin := *tx.Service().Accounts["twin"]
			twin.Email = "qa@example.com"
			tx.Append(store.Record{Kind: service.KindAccount, Key: "twin", Data: twin})
			return nil
		}))
		d.Person("unnamed", "Security officer", "security")
		d.Person("auditor", "Site auditor", "auditor")
		d.Pass(time.Hour)
		d.scope.Period.From = d.Store.Now()
		d.slowly(d.slowly(d.Ask("update", `{}`), "qa"), "owner")
		review, _ := d.freeze()

		d.refused(d.SignDocument("unnamed", review.Entry, evidence.NoIssues), "that the policy names")
		d.refused(d.SignDocument("auditor", review.Entry, evidence.NoIssues), "only reads")
		d.Must(d.SignDocument("qa", review.Entry, evidence.Issues))
		for _, user := range []string{"qa", "twin"} {
			d.refused(d.SignDocument(user, review.Entry, evidence.NoIssues), "your own acts")
		}
		if got := d.conclusion(review.Entry); got != "" {
			t.Errorf("the review concludes %q on its signer's own approval", got)
		}
		d.Must(d.SignDocument("owner", review.Entry, evidence.NoIssues))
		if got := d.conclusion(review.Entry); got != evidence.Issues {
			t.Errorf("the review concludes %q", got)
		}
		d.refused(d.SignDocument("lead", review.Entry, evidence.NoIssues), "closed")

		second, _ := d.freeze()
		d.Must(d.SignDocument("lead", second.Entry, evidence.NoIssues))
		if got := d.conclusion(second.Entry); got != evidence.NoIssues {
			t.Errorf("someone who decided nothing leaves the review at %q", got)
		}
	})
}

func TestNobodyPicksTheirOwnSample(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		d := newDesk(t, config)
		_, first := d.freeze()
		_, err := d.Gate.Freeze(evidence.KindAudit, first) // as if drawn at the same moment
		d.refused(err, "just done the same")

		second, _ := d.freeze()
		d.Must(d.SignDocument("qa", second.Entry, evidence.NoIssues))
		if got := d.conclusion(second.Entry); got != "" {
			t.Errorf("whoever drew again closes the review alone, with %q", got)
		}
		d.Must(d.SignDocument("lead", second.Entry, evidence.NoIssues))
		if d.conclusion(second.Entry) != evidence.NoIssues {
			t.Error("a second reviewer does not close it")
		}
	})
}

func TestADayThatWasCutOffDoesNotPassForAWholeOne(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t))
	for days, want := range map[[2]string]string{
		{"2026-12-01", "2026-12-31"}: "December 2026",
		{"2027-01-01", "2027-01-02"}: "1 January 2027 to 2 January 2027",
		{"2027-01-01", "2027-01-13"}: "1 January 2027 to 13 January 2027 (cut off at 18:30)",
		{"2027-01-13", ""}:           "13 January 2027 (cut off at 18:30)",
	} {
		var err error
		d.scope.Period, err = period.Parse(days[0], days[1], "Asia/Tokyo")
		d.Must(err)
		if _, review := d.freeze(); review.Title != want {
			t.Errorf("%v is called %q", days, review.Title)
		}
	}
}

func TestLateEventsGoIntoOneAddendumEach(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		d := newDesk(t, config)
		addendum := func(entry int64) (int64, error) { return freeze.Addendum(t.Context(), d.Gate, "qa", entry) }
		session, waiting := d.Session(), d.Ask("close", `{}`)
		d.Attempt(session, "search", `{}`, gatetest.Allowed)
		d.Pass(11 * day)
		first, signed := d.freeze()
		d.Must(d.SignDocument("qa", first.Entry, evidence.NoIssues))
		d.Attempt(d.Session(), "purge", `{}`, gatetest.Denied)
		if _, err := addendum(first.Entry); !errors.Is(err, audit.ErrNothingLate) {
			t.Errorf("an event after the period gave %v", err)
		}

		d.late(session, "sevt_allowed", gatetest.Allowed)
		d.late(d.Session(), "sevt_denied", gatetest.Denied)
		waiting.Sign("qa", wire.Deny, "Too old.")
		second, late := d.read(addendum(first.Entry))
		d.lists(late, kinds{audit.Exception: 1, audit.Carried: 1})
		if late.Calls() != 2 || late.Census.Calls.Classes[call.ServerDenied] != 1 || len(late.Sample) != 1 ||
			late.Sample[0].Call != "sevt_allowed" {
			t.Errorf("the addendum has %+v and the sample %v", late.Census, late.Sample)
		}
		if _, err := addendum(first.Entry); !errors.Is(err, audit.ErrNothingLate) {
			t.Errorf("a second addendum gave %v", err)
		}
		if _, err := addendum(second.Entry); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("an addendum to an addendum gave %v", err)
		}
		_, err := d.Gate.Freeze(evidence.KindAudit, late)
		d.refused(err, "just done the same")
		_, now := d.read(first.Entry, nil)
		if !reflect.DeepEqual(now, signed) || d.conclusion(first.Entry) != evidence.NoIssues || d.conclusion(second.Entry) != "" {
			t.Error("the addendum and the review are not apart")
		}
	})
}

func TestASessionThatJoinsTheWorkflowLateBringsItsCalls(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		d := newDesk(t, config)
		d.scope.Workflow = "labels"
		session := d.Session()
		allowed := d.Attempt(session, "search", `{}`, gatetest.Allowed)
		d.slowly(d.Attempt(session, "close", `{}`, gatetest.Asks), "qa").Deliver().Result(false)
		d.Pass(11 * day)
		first, _ := d.freeze()

		d.Start(gatetest.Policy+"workflows: [{name: labels, agents: [agent_clerk]}]\n", false)
		d.Attempt(session, "search", `{}`, gatetest.Asks)
		if n, err := audit.LateCalls(t.Context(), d.Store.Reader, first); n != 2 || d.gaps().Late[first.Entry] != 1 {
			t.Errorf("%d calls are known to be late, and these decisions: %+v: %v", n, d.gaps(), err)
		}
		_, late := d.read(freeze.Addendum(t.Context(), d.Gate, "qa", first.Entry))
		if late.Calls() != 2 || len(late.Sample) != 1 || late.Sample[0].Call != allowed.ID || len(late.Parties) != 1 {
			t.Errorf("the addendum has %d calls, the sample %v and the parties %v", late.Calls(), late.Sample, late.Parties)
		}
		if _, err := freeze.Addendum(t.Context(), d.Gate, "qa", first.Entry); !errors.Is(err, audit.ErrNothingLate) {
			t.Errorf("a second addendum gave %v", err)
		}
	})
}

func TestASignatureVerifiesOnlyWithItsOwnDocument(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t))
	review, _ := d.freeze()
	d.Must(d.SignDocument("qa", review.Entry, evidence.NoIssues))
	entries, err := d.Store.Entries(t.Context(), "", review.Entry, 2)
	d.Must(err)
	if err := new(evidence.PasskeyVerifier).Next(entries[1]); err != nil {
		t.Errorf("a signature cannot be checked without its document: %v", err)
	}
	for name, change := range map[string]func(*evidence.Entry){
		"":             func(*evidence.Entry) {},
		"body":         func(e *evidence.Entry) { e.Body = []byte(`{}`) },
		"body and key": func(e *evidence.Entry) { e.Body, e.Key = []byte(`{}`), wire.Digest([]byte(`{}`)) },
		"kind":         func(e *evidence.Entry) { e.Kind = evidence.KindPlan },
	} {
		var v evidence.PasskeyVerifier
		document := entries[0]
		change(&document)
		if err := cmp.Or(v.Next(document), v.Next(entries[1])); (err == nil) != (name == "") {
			t.Errorf("with another %q: %v", name, err)
		}
	}
}

func BenchmarkFreeze(b *testing.B) {
	s := storetest.Open(b, gatetest.Grown(b, 100_000))
	for b.Loop() {
		review, err := audit.Compile(b.Context(), s, "",
			service.Scope{Period: period.Period{From: gatetest.GrownFrom, Until: gatetest.GrownUntil}}, audit.DefaultSample)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(review.Items)), "items")
	}
}
