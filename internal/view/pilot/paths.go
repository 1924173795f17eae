package pilot

import (
	"context"
	"errors"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

// Path is one of the ten that qualification covers, with what the pilot's own calls show of it.
type Path struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Outcome string `json:"outcome"` // Exercised, InPart or NoEvidence
	Parts   []Part `json:"parts"`
}

// Part is something that a path needs, and the first call that shows it.
type Part struct {
	What    string `json:"what"`
	Session string `json:"session_id,omitzero"`
	Call    string `json:"call_id,omitzero"` // empty if there is no evidence
}

// The parts.
const (
	ranOnce       = "Allowed by the platform, with one successful result"
	waited        = "Settled by Holdpoint's own answer"
	doubtAllowed  = "Allowed"
	doubtDenied   = "Denied"
	neverRan      = "Denied, with no successful result"
	notOverridden = "An attempt to decide it was refused"
	absent        = "Classed as a missing tool"
	partial       = "One answered while another waited"
	repeated      = "One answered more than once"
	tooLate       = "One answered after it had closed"
	unknown       = "Put to people"
	recovered     = "Attempted during downtime, and recorded afterwards"
	replayed      = "A replayed webhook (the log does not record these)"
	granted       = "Decided here, and granted to a named worker"
	keptOld       = "Kept its policy or configuration when later calls had another"
)

var paths = []struct {
	id, title string
	parts     []string
}{
	{"automatic-allow", "Automatic allow runs once", []string{ranOnce}},
	{"always-ask", "always_ask waits for a valid decision", []string{waited}},
	{"indeterminate", "An indeterminate auto ask, allowed and denied", []string{doubtAllowed, doubtDenied}},
	{"high-risk", "A high-risk denial never runs, and a confirmation is refused", []string{neverRan, notOverridden}},
	{"absent-tool", "An absent tool is told apart from a denial", []string{absent}},
	{"several-blockers", "Partial, repeated and late answers to several blockers", []string{partial, repeated, tooLate}},
	{"unknown-value", "An unknown schema value goes to review with its payload", []string{unknown}},
	{"disconnect", "Disconnect and webhook replay", []string{recovered, replayed}},
	{"custom-tool", "A custom tool is gated and attributed", []string{granted}},
	{"policy-change", "A policy change leaves old evidence with its old configuration", []string{keptOld}},
}

// tracer looks for the parts among calls that come in the order of their times.
type tracer struct {
	downtime      []report.Downtime
	examples      map[string]*call.Call // by part
	asks          map[string]*call.Call // by session, the ask that was answered last, while it may overlap the next
	firstJudged   *call.Call            // the first with a verdict
	agents        map[string]*call.Call // the first of each
	firstHighRisk int64                 // the earliest entry of a high-risk denial
}

func newTracer(downtime []report.Downtime) *tracer {
	return &tracer{downtime: downtime, examples: map[string]*call.Call{}, asks: map[string]*call.Call{}, agents: map[string]*call.Call{}}
}

// shows takes c as the example of a part, if it does show it and is the first.
func (t *tracer) shows(part string, c *call.Call, does bool) {
	if does && t.examples[part] == nil {
		t.examples[part] = c
	}
}

func highRisk(c *call.Call) bool { return c.Class == call.ServerDenied && c.ReasonCode == "high_risk" }

// next takes in a call. An imported one never passed through Holdpoint, and so exercised nothing.
// An erased one can no longer show what it did.
func (t *tracer) next(c *call.Call) {
	if c.Imported || c.Erased != nil {
		return
	}
	answer := c.EffectiveConfirmation()
	ours, ran := answer != nil && answer.Ours, len(c.Outputs()) > 0
	t.shows(ranOnce, c, c.Class == call.AutoAllowed && len(c.Results) == 1 && ran)
	t.shows(waited, c, ours && c.Setting == agentconfig.AlwaysAsk && c.Class != call.SystemDenied)
	t.shows(doubtAllowed, c, ours && c.ReasonCode == "indeterminate" && answer.Result == wire.Allow)
	t.shows(doubtDenied, c, ours && c.ReasonCode == "indeterminate" && answer.Result == wire.Deny)
	t.shows(neverRan, c, highRisk(c) && !ran)
	t.shows(absent, c, c.Class == call.MissingTool)
	t.shows(unknown, c, len(c.Unknown) > 0 && !c.Queued.IsZero())
	t.shows(granted, c, c.Grant != nil)
	t.shows(recovered, c, t.examples[recovered] == nil && slices.ContainsFunc(t.downtime, func(d report.Downtime) bool {
		return c.At.After(d.From) && c.At.Before(d.Until) && !c.Time.Before(d.Until)
	}))
	if highRisk(c) && (t.firstHighRisk == 0 || c.Seq < t.firstHighRisk) {
		t.firstHighRisk = c.Seq
	}
	if c.Asked() {
		t.blockers(c)
	}
	t.changes(c)
}

// ended returns the event at which the platform stopped waiting on an ask, or nil.
func ended(c *call.Call) *call.Sighting {
	if answer := c.EffectiveConfirmation(); answer != nil {
		return &answer.Sighting
	}
	if len(c.Results) > 0 {
		return &c.Results[0].Sighting
	}
	return nil
}

// stillWaited reports whether an ask is known to have waited when a later one was made. An
// interrupt, or the end of another thread, leaves no time on the call, and so shows nothing.
func stillWaited(earlier, later *call.Call) bool {
	if end := ended(earlier); end != nil {
		return end.At.After(later.At)
	}
	return earlier.Ended == "" || (!earlier.Interrupted && earlier.Thread == later.Thread)
}

func (t *tracer) blockers(c *call.Call) {
	other := t.asks[c.Session]
	if other == nil || !stillWaited(other, c) {
		t.asks[c.Session] = brief(c)
		return
	}
	firstSend := func(c *call.Call) int64 {
		if len(c.Attempts) == 0 {
			return 0
		}
		return c.Attempts[0].Seq
	}
	for _, one := range []*call.Call{other, c} {
		answer := one.EffectiveConfirmation()
		t.shows(partial, one, answer != nil && answer.Ours && firstSend(c) != firstSend(other))
		t.shows(repeated, one, len(one.Confirmations) > 1)
		t.shows(tooLate, one, one.Class == call.ClosedUnanswered && (one.Decision != nil || len(one.Confirmations) > 0))
	}
	waitsLonger := ended(c) == nil || (ended(other) != nil && ended(c).At.After(ended(other).At))
	if waitsLonger {
		t.asks[c.Session] = brief(c)
	}
}

// brief is what blockers needs of a call, one of which it keeps for each session.
func brief(c *call.Call) *call.Call {
	return &call.Call{
		Session: c.Session, ID: c.ID, Class: c.Class, Delivery: c.Delivery,
		Request: call.Request{Sighting: c.Sighting, Permission: c.Permission},
		Review:  call.Review{Decision: c.Decision},
	}
}

func (t *tracer) changes(c *call.Call) {
	if c.Verdict != nil {
		if t.firstJudged == nil {
			t.firstJudged = c
		}
		t.shows(keptOld, t.firstJudged, t.firstJudged.Verdict.Policy != c.Verdict.Policy)
	}
	if id := c.Config.Agent.ID; id != "" {
		if t.agents[id] == nil {
			t.agents[id] = c
		}
		t.shows(keptOld, t.agents[id], t.agents[id].Config.Hash != c.Config.Hash)
	}
}

// paths returns the ten, once next has had every call of the scope.
func (t *tracer) paths(ctx context.Context, r store.Reader, scope service.Scope) (all []Path, err error) {
	if t.firstHighRisk != 0 {
		if err := t.overrides(ctx, r, scope); err != nil {
			return nil, err
		}
	}
	for _, p := range paths {
		path, shown := Path{ID: p.id, Title: p.title, Outcome: InPart}, 0
		for _, what := range p.parts {
			part := Part{What: what}
			if c := t.examples[what]; c != nil {
				part.Session, part.Call = c.Session, c.ID
				shown++
			}
			path.Parts = append(path.Parts, part)
		}
		switch shown {
		case 0:
			path.Outcome = NoEvidence
		case len(p.parts):
			path.Outcome = Exercised
		}
		all = append(all, path)
	}
	return all, nil
}

func (t *tracer) overrides(ctx context.Context, r store.Reader, scope service.Scope) error {
	refusals, err := r.Refusals(ctx, t.firstHighRisk)
	if err != nil {
		return err
	}
	for _, e := range refusals {
		c, err := r.Call(ctx, e.Session, e.Key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		t.shows(notOverridden, c, highRisk(c) && !c.Imported && store.InScope(scope, c))
	}
	return nil
}
