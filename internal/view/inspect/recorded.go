package inspect

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/toollists"
)

// Configuration is a configuration that sessions have run under, inspected under a policy.
type Configuration struct {
	Hash     string     `json:"config_hash"`
	Agent    wire.Agent `json:"agent"`
	Entry    int64      `json:"entry"` // of the log; its body holds the configuration as received
	Sessions int        `json:"sessions"`
	Session  string     `json:"latest_session_id"`
	Seen     time.Time  `json:"last_seen_at,omitzero"`

	Ungoverned bool     `json:"ungoverned,omitzero"` // its latest session is in none of the policy's workflows
	Standing   Standing `json:"-"`
	Report
}

// Standing is how a configuration compares with the baselines of the policy in force.
type Standing int

// The standings.
const (
	NotCompared Standing = iota // it is a subagent's, or cannot be read
	Unpinned                    // none of its workflows has a baseline
	Approved
	Drifted
)

func standingOf(p *policy.Policy, use *store.ConfigUse, lead *Inspection) Standing {
	hasFinding := func(kind Kind) bool {
		return slices.ContainsFunc(lead.Findings, func(f Finding) bool { return f.Kind == kind })
	}
	drifted := hasFinding(Drift)
	if len(use.Latest.Overrides) > 0 { // the proxy has closed its tools, which the gate allows for
		_, drifted = use.Latest.Drifts[use.Config.Hash]
	}
	switch {
	case use.Thread:
		return NotCompared
	case drifted:
		return Drifted
	case !slices.ContainsFunc(lead.Workflows, func(workflow string) bool { return len(p.Baselines(workflow)) > 0 }):
		return Unpinned
	case hasFinding(UnreadList):
		return NotCompared
	}
	return Approved
}

// Recorded returns a page of the configurations that sessions have run under, last seen first,
// and how many there are.
func Recorded(ctx context.Context, r store.Reader, p *policy.Policy, page store.Page) ([]*Configuration, int, error) {
	uses, total, err := r.ConfigUses(ctx, page)
	if err != nil {
		return nil, 0, err
	}
	lists, err := loggedLists(ctx, r, p)
	if err != nil {
		return nil, 0, err
	}
	all := make([]*Configuration, len(uses))
	for i, use := range uses {
		all[i], err = inspectUse(ctx, r, p, lists, use)
		if err != nil {
			return nil, 0, err
		}
	}
	return all, total, nil
}

// RecordedAs returns the configuration of a session or a thread that has this hash.
func RecordedAs(ctx context.Context, r store.Reader, p *policy.Policy, hash string) (*Configuration, error) {
	use, err := r.ConfigUse(ctx, hash)
	if err != nil {
		return nil, err
	}
	lists, err := loggedLists(ctx, r, p)
	if err != nil {
		return nil, err
	}
	return inspectUse(ctx, r, p, lists, use)
}

var errNotShown = errors.New("no agent has asked for them through the gateway yet")

// loggedLists returns the list that each system has last shown the gateway.
func loggedLists(ctx context.Context, r store.Reader, p *policy.Policy) (Lists, error) {
	logged, err := toollists.Present(ctx, r)
	lists := Lists{}
	for _, s := range p.Gatewayed() {
		lists[s.Name] = List{Err: errNotShown}
		if tools, shown := logged[s.Name]; shown {
			lists[s.Name] = List{Tools: tools}
		}
	}
	return lists, err
}

func inspectUse(ctx context.Context, r store.Reader, p *policy.Policy, lists Lists, use *store.ConfigUse) (*Configuration, error) {
	entry, err := r.Entry(ctx, use.Config.Entry)
	if err != nil {
		return nil, err
	}
	c := &Configuration{
		Hash: use.Config.Hash, Agent: use.Config.Agent, Entry: entry.Seq,
		Sessions: use.Sessions, Session: use.Latest.ID, Seen: use.Seen,
	}
	metadata := use.Latest.Placing(use.Latest.Metadata)
	c.Ungoverned = !p.GovernsAll() && p.Place(use.Latest.Workflow, use.Latest.Config().Agent.ID, metadata) == ""
	var raw []byte
	if shown := wire.ParseSnapshot(entry.Body).Agent; shown != nil {
		raw = shown.Raw
	}
	agent, err := agentconfig.Parse(raw)
	if err != nil {
		unreadable := Finding{
			Kind: UnknownTool,
			Text: "The configuration cannot be read, so its tools are not known.",
			Fix:  "Read it by hand, in the log entry.",
		}
		c.Report = Report{Findings: 1, Agents: []*Inspection{{Name: "An unreadable agent", Findings: []Finding{unreadable}}}}
		return c, nil //nolint:nilerr // one odd configuration must not hide the list
	}
	agent.Session = &agentconfig.Session{ID: use.Latest.ID, Vaults: use.Config.Vaults, Metadata: metadata, Thread: use.Thread}
	report, err := Of(p, lists, use.Workflows, agent)
	if err != nil {
		return nil, err
	}
	c.Report, c.Standing = *report, standingOf(p, use, report.Agents[0])
	return c, nil
}
