package report_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

const workflows = gatetest.Policy + `workflows:
  - {name: clerks, agents: [agent_clerk, agent_labeller]}
  - {name: cork, metadata: {site: cork}}
`

// pilot does things at random to a few sessions.
type pilot struct {
	feed
	*rand.Rand
	sessions []string
	calls    []gatetest.Call
	late     []wire.Event // not yet shown to the gate
	imported []wire.Event // without their session's id
}

func (p *pilot) step() {
	if len(p.sessions) == 0 || p.IntN(12) == 0 {
		p.sessions = append(p.sessions, p.Session(`"metadata": {"site": "`+pick(p, "cork", "basel")+`"}`))
	}
	session, unasked := pick(p, p.sessions...), `"type": "agent.tool_use", "name": "read", `+gatetest.Allowed
	p.Pass(time.Duration(p.IntN(180)) * time.Minute)
	switch p.IntN(14) {
	case 0, 1, 2, 3:
		permission := pick(p, gatetest.Asks, gatetest.Asks, gatetest.Asks, gatetest.Allowed, gatetest.Denied, `"x": 1`)
		p.calls = append(p.calls, p.Attempt(session, pick(p, "search", "close", "close", "update", "release"), `{}`, permission))
	case 4:
		p.calls = append(p.calls, p.Custom(`{}`, gatetest.Asks))
	case 5:
		p.late = append(p.late, p.Event(unasked), p.usage(1+p.IntN(50)))
	case 6:
		p.Read(session, append(p.late, p.usage(1+p.IntN(50)))...)
		p.late = nil
	case 7:
		if p.imported != nil {
			p.Read(session, p.imported...)
			p.imported = nil
			return
		}
		p.imported = []wire.Event{p.Event(unasked), p.usage(3)}
		_, err := p.Gate.Import(context.Background(), nil, gatetest.Saved(p.imported...))
		p.Must(err)
	case 8:
		p.Must(p.Gate.Outage(pick(p, "", "503")))
		p.Must(p.Gate.SetPrices(service.Prices{From: p.Store.Now().Add(-20 * time.Hour), SessionHour: p.Float64(), Source: "A draw"}))
	case 9:
		p.Must(p.Gate.Tick(p.t.Context()))
		p.Must(p.Gate.Sessions(wire.ParseSnapshot(fmt.Appendf(nil, `{"id": %q, "metadata": {"site": "cork"}}`, session))))
	default:
		if len(p.calls) > 0 {
			p.advance(pick(p, p.calls[max(len(p.calls)-4, 0):]...))
		}
	}
}

func (p *pilot) advance(c gatetest.Call) {
	switch held := c.Now(); {
	case held.Waiting() && !held.Expired(p.Store.Now().Add(time.Minute)) && len(held.Signatures) == 0 && p.IntN(5) > 0:
		c.Sign("reviewer", pick(p, wire.Allow, wire.Deny), "Checked.")
	case held.Answerable() && held.InOutbox():
		_, err := p.Gate.BeginRead(c.Session, false).Finish(gate.Ending{Send: true})
		p.Must(err)
		c.Confirm(held.Decision.Result)
	case held.Answerable():
		c.Confirm(wire.Allow)
	default:
		c.Result(p.IntN(3) == 0)
	}
}

func pick[T any](p *pilot, from ...T) T { return from[p.IntN(len(from))] }

// listed checks that each figure's selection has as many calls as the figure says, one page after another.
func (p *pilot) listed(r *report.Report) {
	var figures []report.Figure
	for _, s := range slices.Concat(r.Sections(), r.CostSheet()) {
		for _, table := range s.Tables {
			for _, row := range table.Rows {
				figures = append(figures, slices.DeleteFunc(row.Figures, func(f report.Figure) bool { return f.Calls == nil })...)
			}
		}
	}
	for range min(len(figures), 2) {
		f, seen := pick(p, figures...), map[string]bool{}
		p.Must(p.Store.View(p.t.Context(), func(read store.Reader) error {
			for page := (store.Page{Limit: f.Count/2 + 1}); page.Offset < f.Count; page.Offset += page.Limit {
				calls, total, err := read.Calls(p.t.Context(), f.Calls.Filter(), page)
				if err != nil || total != f.Count {
					return fmt.Errorf("%v has %d calls, not %d: %w", f.Calls.Values(), total, f.Count, err)
				}
				for _, c := range calls {
					seen[c.ID] = true
				}
			}
			return nil
		}))
		equal(p.t, "calls listed for "+f.Calls.Values().Encode(), len(seen), f.Count)
	}
}

func TestAPositionGivesTheSameReportWhateverComesLater(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		p := &pilot{feed: newFeed(t, config, workflows), Rand: rand.New(rand.NewPCG(6, uint64(min(len(config.Database), 1))))}
		var made []*report.Report
		for range 30 {
			for range 4 {
				p.step()
			}
			days := fmt.Sprint("2027-01-", 12+p.IntN(4))
			q := report.Query{
				Period:   p.days(pick(p, "", days), pick(p, "", "2027-01-17"), "America/New_York"),
				Workflow: pick(p, "", "", "clerks", "cork"),
			}
			made = append(made, p.report(q))
		}
		p.step()
		for _, then := range made {
			again := p.report(then.Query())
			if got, want := written(t, again, "json"), written(t, then, "json"); got != want {
				t.Fatalf("at position %d the report was\n%s\nand now it is\n%s", then.Entries, want, got)
			}
			p.listed(again)
		}
		p.addsUp()
	})
}

// addsUp checks the whole against a count of its own, and against its parts.
func (p *pilot) addsUp() {
	whole, own := p.report(report.Query{}), call.NewCensus()
	p.Must(p.Store.EachCall(p.t.Context(), func(_ *call.Session, c *call.Call, _ wire.Event) error {
		own.Add(c.Custom(), c.Class, c.ReasonCode, 1)
		return nil
	}))
	own.Share()
	equal(p.t, "the census", fmt.Sprint(whole.Census), fmt.Sprint(own))
	equal(p.t, "the pilot had signatures and usage", len(whole.Reviewers) > 0 && whole.Costs.InputTokens > 0, true)

	a := p.report(report.Query{Period: p.days("", "2027-01-15", "Asia/Kolkata")})
	b := p.report(report.Query{Period: p.days("2027-01-16", "", "Asia/Kolkata")})
	a.Costs.Add(b.Costs.Usage, 1)
	equal(p.t, "usage of two periods", a.Costs.Usage, whole.Costs.Usage)
	equal(p.t, "calls of two periods", a.Attempted+b.Attempted, whole.Attempted)
	equal(p.t, "queue time of two periods", a.Costs.QueueMillis+b.Costs.QueueMillis, whole.Costs.QueueMillis)
	for _, parts := range append(slices.Collect(maps.Values(whole.By)), whole.Timeline) {
		sum := 0
		for _, part := range parts {
			sum += part.Attempted
		}
		equal(p.t, "calls of a breakdown", sum, whole.Attempted)
	}
}
