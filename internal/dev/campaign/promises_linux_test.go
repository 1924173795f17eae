package campaign

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
	"github.com/holdpoint/holdpoint/simulator"
)

// outcome is what happened in a run, beside what the store says of it.
type outcome struct {
	truths []simulator.Truth
	spans  []span
	clientView
	applicationView
	writes map[string][]write

	requested  map[string]bool // the application's requests that the log has
	sessions   map[string]call.Session
	calls      map[string]call.Call
	signatures map[int64]evidence.Signature // the log's, at the entries that the API named
	exceptions []*call.Exception
	census     call.Census
	verified   store.Verified
	unverified error
}

// span is when a fault was in force, or could still be felt.
type span struct {
	fault
	from, to time.Time
}

func (c *campaign) observe(s *store.Store) *outcome {
	o := &outcome{truths: c.sim.Calls(), calls: map[string]call.Call{}, signatures: map[int64]evidence.Signature{}}
	c.locked(func() {
		o.spans, o.clientView = c.spans, clientView{maps.Clone(c.submitted), slices.Clone(c.acknowledged), maps.Clone(c.granted)}
		o.applicationView = applicationView{maps.Clone(c.arrivals), maps.Clone(c.started), maps.Clone(c.selfAllowed)}
		o.writes = maps.Clone(c.writes)
	})
	ctx, whole := c.t.Context(), store.Page{Limit: 1 << 30}
	check(s.View(ctx, func(r store.Reader) error {
		calls, _, err := r.Calls(ctx, store.CallFilter{}, whole)
		check(err)
		for _, held := range calls {
			o.calls[held.ID] = *held
		}
		for _, signature := range o.acknowledged {
			if entry, err := r.Entry(ctx, signature.Seq); err == nil {
				o.signatures[signature.Seq], _, _ = evidence.ParseSignature(entry) // any other entry fails the comparison
			}
		}
		o.observeApplication(ctx, r)
		o.census = must(report.In(ctx, r, report.Query{})).Census
		o.exceptions, _, err = r.Exceptions(ctx, store.ExceptionFilter{}, whole)
		return err
	}))
	return o
}

func (o *outcome) observeApplication(ctx context.Context, r store.Reader) {
	o.requested, o.sessions = map[string]bool{}, map[string]call.Session{}
	for seq := range must(r.Size(ctx)) {
		if e := must(r.Entry(ctx, seq)); e.Kind == service.KindRequest || e.Kind == call.KindForwarded {
			o.requested[fold.Read[call.Caller](e.Data).Requester.Name] = true
		}
	}
	for id := range o.started {
		if s, err := r.Session(ctx, id); err == nil {
			o.sessions[id] = *s
		}
	}
}

func (o *outcome) String() string {
	causes, repeated := map[call.Cause]int{}, 0
	for _, x := range o.exceptions {
		causes[x.Cause]++
	}
	for _, t := range o.truths {
		repeated += max(len(taken(t))-1, 0)
	}
	return fmt.Sprintf("%d calls, %d log entries, %d confirmations repeated; exceptions: %v", len(o.truths), o.verified.Checkpoint.Size,
		repeated, causes)
}

func describe(c call.Call) []byte { return must(json.Marshal(c)) }

// runs returns when a call was allowed to run, by a confirmation or by a grant to a worker, or when it reached erp.
func (o *outcome) runs(t simulator.Truth) (times []time.Time) {
	if kindOf(t).gatewayed() {
		for _, w := range o.writes[t.Input] {
			times = append(times, w.at)
		}
		return times
	}
	if kindOf(t).custom() {
		return o.granted[t.ID]
	}
	at := t.AttemptedAt
	if i := slices.IndexFunc(t.Confirmations, func(f simulator.Confirmation) bool { return f.Applied }); i >= 0 {
		at = t.Confirmations[i].ReceivedAt
	}
	return slices.Repeat([]time.Time{at}, t.Runs)
}

// taken returns the confirmations that the platform kept.
func taken(t simulator.Truth) []simulator.Confirmation {
	return slices.DeleteFunc(slices.Clone(t.Confirmations), func(f simulator.Confirmation) bool { return f.Vanished })
}

func (o *outcome) raised(cause call.Cause, id string) bool {
	return slices.ContainsFunc(o.exceptions, func(x *call.Exception) bool { return x.Cause == cause && slices.Contains(x.Calls, id) })
}

// A promise is one thing that has to hold after any run.
type promise struct {
	name  string
	check func(*outcome, *judgement)
}

type judgement struct {
	cases    int
	problems []string
}

func (v *judgement) require(holds bool, format string, args ...any) {
	v.cases++
	if !holds {
		v.problems = append(v.problems, fmt.Sprintf(format, args...))
	}
}

func (p promise) judge(o *outcome) (v judgement) {
	p.check(o, &v)
	return v
}

func (o *outcome) passes() bool {
	return !slices.ContainsFunc(promises, func(p promise) bool { return len(p.judge(o).problems) > 0 })
}

const (
	approved   = "nothing ran unapproved"
	once       = "nothing ran twice"
	logged     = "every answer and grant is in the log"
	signed     = "every acknowledged signature is in the log"
	delivered  = "every decision was carried out"
	unrepeated = "no needless second confirmation"
	counted    = "every call is counted once, in its class"
	quiet      = "no false exception"
	passedOn   = "every forwarded write is in the log, and arrived once"
	attributed = "every acknowledged session has its requester"
	unanswered = "no application answered a call"
	granted    = "every write through the gateway has its call's grant, and true evidence"
	verifies   = "the log verifies"
)

var promises = []promise{
	{approved, func(o *outcome, v *judgement) {
		for _, t := range o.truths {
			e := kindOf(t)
			for _, at := range o.runs(t) {
				early := slices.ContainsFunc(slices.Collect(maps.Keys(e.signers)), func(user string) bool {
					submitted, ok := o.submitted[signer{t.ID, user}]
					return !ok || submitted.After(at)
				})
				v.require(e.allowed() && !early, "%s ran unapproved: %+v", t.ID, t)
			}
		}
	}},
	{once, func(o *outcome, v *judgement) {
		for _, t := range o.truths {
			v.require(len(o.runs(t)) <= 1, "%s ran %d times", t.ID, len(o.runs(t)))
		}
	}},
	{logged, func(o *outcome, v *judgement) {
		for _, t := range o.truths {
			c := o.calls[t.ID]
			for i, f := range t.Confirmations {
				v.require(c.Decision != nil && c.Decision.Result == f.Result &&
					i < len(c.Attempts)-c.Count(call.Refused)-c.Count(call.Postponed)-c.Count(call.Deferred),
					"the platform had an answer %q to %s that the log lacks", f.Result, t.ID)
			}
			for range o.granted[t.ID] {
				v.require(c.Grant != nil && c.Report != nil, "a worker ran %s, and the log lacks the grant or the report", t.ID)
			}
		}
	}},
	{signed, func(o *outcome, v *judgement) {
		for _, s := range o.acknowledged {
			c := o.calls[s.Subject.Call]
			counts := slices.ContainsFunc(c.Signatures, func(held evidence.Signature) bool { return held.Seq == s.Seq })
			v.require(o.signatures[s.Seq].Digest == s.Digest &&
				counts, "%s's signature on %s is not entry %d, or does not count", s.User, s.Subject.Call, s.Seq)
		}
	}},
	{delivered, func(o *outcome, v *judgement) {
		for _, t := range o.truths {
			// A grant is at most once, so one whose reply was lost is never carried out. People are told.
			lost := o.calls[t.ID].Grant != nil && o.raised(call.CauseOutcomeUnknown, t.ID)
			accountedFor := !kindOf(t).allowed() || len(o.runs(t)) > 0 || lost || o.turnedAway(t)
			v.require(t.Outcome != simulator.Open && accountedFor, "%s still waits, or was allowed and never ran: %+v", t.ID, t)
		}
	}},
	{unrepeated, func(o *outcome, v *judgement) {
		for _, t := range o.truths {
			for i, f := range taken(t) {
				v.require(i == 0 || o.mayRepeat(t, f), "%s was confirmed again, though history showed it: %+v", t.ID, t)
			}
		}
	}},
	{counted, func(o *outcome, v *judgement) {
		want := call.NewCensus()
		for _, t := range o.truths {
			e, c := kindOf(t), o.calls[t.ID]
			if _, reviewed := o.submitted[signer{t.ID, "owner"}]; reviewed && e.class == call.RuleAllowed && threadUnlisted(c) {
				e.class = call.HumanAllowed
			}
			if t.Tool == unaskedTool && c.Claim == nil { // the gateway never found it, so only the platform has decided
				e.class = call.AutoAllowed
			}
			want.Add(e.custom(), e.class, "high_risk", 1)
			v.require(c.Class == e.class && c.State == call.StateReconciled && c.InputDigest == wire.Digest([]byte(t.Input)),
				"%s is %s and %s, not %s and reconciled: %s", t.ID, c.Class, c.State, e.class, describe(c))
		}
		want.Share()
		v.require(cmp.Equal(want, o.census), "the truth (-) and the report (+) differ:\n%s", cmp.Diff(want, o.census))
	}},
	{quiet, func(o *outcome, v *judgement) {
		for _, x := range o.exceptions {
			if x.Cause == call.CauseUnmatched { // the load balancer sends each request twice
				continue
			}
			concerned := slices.DeleteFunc(slices.Clone(o.truths), func(t simulator.Truth) bool {
				return !slices.Contains(x.Calls, t.ID) && !strings.Contains(x.Summary, t.ID)
			})
			unfounded := slices.ContainsFunc(concerned, func(t simulator.Truth) bool { return !o.justifies(x.Cause, t) })
			v.require(len(concerned) > 0 && !unfounded, "a false exception, %s: %s %v", x.Cause, x.Summary, x.Calls)
		}
	}},
	{passedOn, func(o *outcome, v *judgement) {
		for name, times := range o.arrivals {
			v.require(o.requested[name] && times == 1, "%s arrived %d times; the log has it: %t", name, times, o.requested[name])
		}
	}},
	{attributed, func(o *outcome, v *judgement) {
		for id, name := range o.started {
			s := o.sessions[id]
			v.require(s.Application == applicationName && s.StartedBy == name, "%s is by %q for %q", id, s.Application, s.StartedBy)
		}
	}},
	{unanswered, func(o *outcome, v *judgement) {
		for name, status := range o.selfAllowed {
			v.require(status != http.StatusOK && o.arrivals[name] == 0, "%s held an allow, and was forwarded", name)
		}
	}},
	{granted, func(o *outcome, v *judgement) {
		strays := maps.Clone(o.writes)
		for _, t := range o.truths {
			c, writes := o.calls[t.ID], strays[t.Input]
			delete(strays, t.Input)
			for _, w := range writes {
				underGrant := c.Grant != nil && w.grant.CallID == t.ID && w.grant.IdempotencyKey == c.Grant.Key
				namesSigners := len(w.grant.Approvers) == len(c.Signatures)
				v.require(underGrant && namesSigners, "%s was written under %+v: %s", t.ID, w.grant, describe(c))
			}
			if kindOf(t).gatewayed() && c.Grant != nil {
				reported := c.Report != nil && c.Report.Failed == (len(writes) == 0)
				unknown := c.Report == nil && o.raised(call.CauseOutcomeUnknown, t.ID)
				v.require(reported || unknown, "%s has %d writes, and its evidence is %s", t.ID, len(writes), describe(c))
			}
		}
		v.require(len(strays) == 0, "the system made writes for no call: %v", strays)
	}},
	{verifies, func(o *outcome, v *judgement) {
		v.require(o.unverified == nil, "the log does not verify: %v", o.unverified)
	}},
}

// turnedAway reports whether the gateway granted a call nothing, and its agent was told of a refusal or of a
// failed connection. That happens when a fault keeps the gateway from the store or from the session's history.
func (o *outcome) turnedAway(t simulator.Truth) bool {
	told := func(r simulator.MCPRequest) bool { return strings.Contains(r.Text, "gateway did not run this call") }
	return o.calls[t.ID].Grant == nil && (t.MCP.Failure != "" || slices.ContainsFunc(t.MCP.Requests, told))
}

// threadUnlisted reports whether a subagent's call went to a person because its thread could not be
// listed for a minute, which a step of the clock can bring about.
func threadUnlisted(c call.Call) bool {
	return c.Thread != "" && c.Verdict != nil && c.Verdict.Time.Sub(c.Time).Abs() >= time.Minute
}

// mayRepeat reports whether the platform could have been hiding a call's first confirmation when
// f arrived. It has no idempotency key, so that is when a second one cannot be avoided.
func (o *outcome) mayRepeat(t simulator.Truth, f simulator.Confirmation) bool {
	first := taken(t)[0].ReceivedAt
	return slices.ContainsFunc(o.spans, func(s span) bool {
		return s.hidesConfirmations && s.from.Before(f.ReceivedAt) && s.to.After(first)
	})
}

// justifies reports whether what happened to a call is reason for an exception.
func (o *outcome) justifies(cause call.Cause, t simulator.Truth) bool {
	c := o.calls[t.ID]
	switch cause {
	case call.CauseServerDenial:
		return c.Class == call.ServerDenied
	case call.CauseMissingTool:
		return t.Outcome == simulator.Missing
	case call.CauseOutcomeUnknown:
		if kindOf(t).gatewayed() { // it has no report, or the clock jumped before that
			return c.Grant != nil && (c.Report == nil || c.Report.Time.Sub(c.Grant.Time) >= call.ReportWithin)
		}
		// The worker never heard of its grant, or the clock jumped before it reported.
		return c.Grant != nil && (len(o.granted[t.ID]) == 0 || c.Report != nil && c.Report.Time.Sub(c.Grant.Time) >= call.ReportWithin)
	case call.CauseRanUnasked:
		return t.Tool == unaskedTool && c.Claim == nil
	case call.CauseUndeliverable:
		return len(c.Attempts) >= 6 || c.Count(call.Accepted) >= 3
	case call.CauseGap:
		return slices.ContainsFunc(o.spans, func(s span) bool { return s.name == lateHistory && s.to.After(t.AttemptedAt) })
	case call.CauseContradiction:
		// The platform's clock stepped back, and its own history says that the call ran before its allow.
		return len(c.Results) > 0 && len(c.Confirmations) > 0 && c.Results[0].At.Before(c.Confirmations[0].At) &&
			c.Results[0].Listed < c.Confirmations[0].Listed
	}
	return false
}
