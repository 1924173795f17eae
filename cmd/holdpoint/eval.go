package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mattn/go-isatty"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/source/history"
	"github.com/holdpoint/holdpoint/internal/view/facts"
)

const exampleCall = `{"type": "agent.tool_use", "name": "bash", "input": {"command": "ls"}}`

type policyEvalCommand struct {
	File     string `arg:"" optional:"" default:"-" help:"@eval_file"`
	Policy   string `required:"" env:"HOLDPOINT_POLICY" placeholder:"FILE" help:"The policy."`
	Workflow string `placeholder:"NAME" help:"The workflow that the calls' session is in. The default comes from the session object."`
	Now      string `placeholder:"TIME" help:"@eval_now"`
	Record   string `placeholder:"JSON" help:"The record's values, for a condition that reads record. Nothing is looked up."`
	Format   string `enum:"json,text" default:"json" help:"json for a line of JSON for each call, or text."`
}

// evaluation is a line of the output.
type evaluation struct {
	ID        string             `json:"id"`
	Verdict   verdict.Then       `json:"verdict"`
	Rules     []string           `json:"rules"`
	Tool      string             `json:"tool"`
	Why       string             `json:"why"`
	Matches   []verdict.Match    `json:"matches,omitzero"`
	Misses    []policy.Miss      `json:"misses,omitzero"`
	Doubts    []string           `json:"doubts,omitzero"`
	Approvers []verdict.Approver `json:"approvers,omitzero"`
	Headlines []string           `json:"headlines,omitzero"`
	Reasons   policy.Reasons     `json:"reasons,omitzero"`
}

// supposed returns the facts that the flags give for every call.
func (c *policyEvalCommand) supposed() (now time.Time, fetched policy.Fetched, err error) {
	if c.Record != "" {
		fetched.Supposed = []byte(c.Record)
		if record := jsontext.Value(c.Record); record.Kind() != '{' || !record.IsValid() {
			return now, fetched, usageError{errors.New(`--record must be a JSON object, such as '{"site": "Cork"}'`)}
		}
	}
	if c.Now == "" {
		return now, fetched, nil
	}
	now, err = policy.ParseTime(c.Now)
	if err != nil {
		return now, fetched, usageError{fmt.Errorf("--now %w", err)}
	}
	return now, fetched, nil
}

func (c *policyEvalCommand) Run() error {
	now, fetched, err := c.supposed()
	if err != nil {
		return err
	}
	p, err := policy.Load(c.Policy)
	if err != nil {
		return err
	}
	if err := p.CheckWorkflow(c.Workflow); err != nil {
		return usageError{err}
	}
	if c.File == "-" && isatty.IsTerminal(os.Stdin.Fd()) {
		say("Type a call on each line, and end the input to judge them. For example:\n%s", exampleCall)
	}
	input, events, err := c.read()
	if err != nil {
		return fmt.Errorf("%w\nA call looks like this: %s", err, exampleCall)
	}
	if !slices.ContainsFunc(events, func(e wire.Event) bool { return e.Call != nil }) {
		say("%s holds %s and no tool call. A call looks like this: %s", input.Name, prose.Count(len(events), "event"), exampleCall)
	}
	out, debits := bufio.NewWriter(os.Stdout), policy.Debits{}
	err = c.eachCall(p, input.Session, events, func(id string, subject policy.Call, governed bool) error {
		subject.Now, subject.Fetched = cmp.Or(now, subject.Now, time.Now()), fetched
		subject.Counting = policy.Counting{Counters: debits, At: subject.Now}
		v, misses := verdict.ForUngoverned(), []policy.Miss(nil)
		if governed {
			v = p.Judge(subject)
		}
		if governed && v.Then != verdict.Allow {
			misses = p.Misses(subject)
		}
		debits.Add(v)
		var headlines []string
		for _, h := range p.Headlines(v, subject.Tool, subject.Input) {
			headlines = append(headlines, h.String())
		}
		if c.Format == "text" {
			details := explain(v, misses) + forReviewers(headlines, p.Reasons(v))
			_, err := fmt.Fprintf(out, "%s  %s  %s\n%s", verdictInWords(v), visible.Line(subject.Tool.String()), id, details)
			return err
		}
		line, err := visible.JSONLine(evaluation{
			ID: id, Verdict: v.Then, Rules: v.RuleNames(), Tool: subject.Tool.String(), Why: v.Why,
			Matches: v.Rules, Misses: misses, Doubts: v.Doubts, Approvers: v.Approvers(), Headlines: headlines, Reasons: p.Reasons(v),
		})
		_, _ = out.Write(line) // Flush reports a failure
		return err
	})
	return cmp.Or(out.Flush(), err)
}

func (c *policyEvalCommand) read() (input *history.File, events []wire.Event, err error) {
	var kept spool.Spool
	defer kept.Close()
	input, err = readHistory(c.File, &kept)
	if err != nil {
		return nil, nil, err
	}
	for e, err := range input.Events() {
		if err != nil {
			return nil, nil, err
		}
		events = append(events, e)
	}
	return input, events, nil
}

// forReviewers lists what the policy would put on the call's page.
func forReviewers(headlines []string, reasons policy.Reasons) string {
	var b strings.Builder
	list := func(label string, texts []string) {
		for _, text := range texts {
			fmt.Fprintf(&b, "    %s: %s\n", label, text)
		}
	}
	list("Headline", headlines)
	list("Reason to approve", reasons.Approve)
	list("Reason to deny", reasons.Deny)
	return b.String()
}

// callVisitor is given a call as the rules see it, and whether its session is in one of the policy's workflows.
type callVisitor func(id string, subject policy.Call, governed bool) error

// eachCall folds the input as an import would, and hands on each call with what came before it.
func (c *policyEvalCommand) eachCall(p *policy.Policy, session *wire.Snapshot, events []wire.Event, visit callVisitor) error {
	log := []evidence.Entry{{}} // a ledger takes entry 0 for none
	ledger := call.Replay("", func(seq int64) (evidence.Entry, error) { return log[seq], nil })
	apply := func(kind string, body []byte) error {
		payload := evidence.Payload{Data: fmt.Appendf(nil, `{"source":%q}`, call.Import), Body: body}
		log = append(log, evidence.Entry{Seq: int64(len(log)), Kind: kind, Payload: payload})
		return ledger.Apply(log[len(log)-1])
	}
	if session != nil {
		if err := apply(call.KindSession, session.Raw); err != nil {
			return err
		}
	}
	workflow := c.Workflow
	governed := workflow != "" || session == nil
	for i, e := range events {
		if e.Call != nil && !e.Identified() {
			// Two hand-typed calls that are alike are still two calls.
			e.ID = fmt.Sprintf("event-%d", i+1)
			e.Raw = fmt.Appendf(slices.Clip(e.Raw[:len(e.Raw)-1]), `,"id":%q}`, e.ID)
		}
		if err := apply(call.KindEvent, e.Raw); err != nil {
			return err
		}
		if e.Call == nil {
			continue
		}
		folded := ledger.Call(e.ID)
		subject := facts.Of(&ledger.Session, folded, e)
		if !governed {
			workflow, governed = p.Workflow(subject.Agent.ID, subject.Session.Metadata)
		}
		// Doubts about where a call came from do not apply to a trial, and a repeated id may name another tool.
		subject.Tool, subject.Doubts = e.Call.Tool, e.Unknown
		subject.Session.Workflow = workflow
		if p.LooksBack(subject.Tool) {
			subject.Earlier = ledger.Past().Before(folded)
		}
		if err := visit(e.ID, subject, governed); err != nil {
			return err
		}
	}
	return nil
}
