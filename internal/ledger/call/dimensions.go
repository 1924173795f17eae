package call

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// When is the time by which a call belongs to a period: the platform's or, if its event has none
// that can be read, the time at which it was recorded.
func (c *Call) When() time.Time {
	if c.At.IsZero() {
		return c.Time
	}
	return c.At
}

// ReportDimensions is all that a report tells calls apart by, other than their time and their signers.
type ReportDimensions struct {
	Custom     bool
	Class      Class
	ReasonCode string
	Tool       string
	Connector  string       // mcp:server, builtin or custom
	Tier       verdict.Tier // empty if no rule matched
	Workflow   string
	Agent      string // its name, version and id; empty like Config if the configuration is not known
	Config     string
	Lacks      []Lack
	Wait       string // the name of the Band from pause to confirmation; empty if there was none
	Queued     bool   // it has a QueueTime
}

// ReportDimensions returns those of a call that has a class.
func (c *Call) ReportDimensions() ReportDimensions {
	t := ReportDimensions{
		Custom: c.Custom(), Class: c.Class, ReasonCode: c.ReasonCode, Tool: c.Tool.String(), Connector: "builtin",
		Workflow: c.Workflow, Config: c.Config.Hash, Lacks: c.Lacks(), Queued: c.QueueTime() > 0,
	}
	if t.Custom {
		t.Connector = "custom"
	} else if c.Tool.Kind == agentconfig.MCP {
		t.Connector = "mcp:" + c.Tool.Server
	}
	if c.Verdict != nil {
		t.Tier = c.Verdict.Tier
	}
	if c.Link != nil {
		t.Tier = cmp.Or(t.Tier, c.Link.Tier)
	}
	if a := c.Config.Agent; a.ID != "" {
		t.Agent = fmt.Sprintf("%s, version %d (%s)", cmp.Or(a.Name, "Unnamed"), a.Version, a.ID)
	} else if t.Config != "" {
		t.Agent = cmp.Or(a.Name, "Unnamed") + " (inline)"
	}
	if first := c.EffectiveConfirmation(); first != nil && !c.At.IsZero() {
		t.Wait = BandOf(first.At.Sub(c.At)).Name
	}
	if c.Erased != nil {
		t.Tier, t.Wait = c.Erased.Tier, c.Erased.Wait
	}
	return t
}

// Band is a range of waiting times, from the end of the band before.
type Band struct {
	Name  string
	Under time.Duration // 0 for the last
}

// Bands lists them, shortest first.
var Bands = []Band{
	{"under 1 s", time.Second}, {"1 s to 10 s", 10 * time.Second}, {"10 s to 1 min", time.Minute},
	{"1 min to 5 min", 5 * time.Minute}, {"5 min to 15 min", 15 * time.Minute}, {"15 min to 1 h", time.Hour},
	{"1 h to 4 h", 4 * time.Hour}, {"4 h to 1 day", 24 * time.Hour}, {"1 day or more", 0},
}

// BandOf returns the band that d is in.
func BandOf(d time.Duration) Band {
	return Bands[slices.IndexFunc(Bands, func(b Band) bool { return d < b.Under || b.Under == 0 })]
}

// Lack is a part of a call's evidence that the log does not hold.
type Lack string

// The parts. docs/reference/report.md says which calls need each.
const (
	LacksHistory       Lack = "history"
	LacksConfiguration Lack = "configuration"
	LacksPermission    Lack = "permission"
	LacksDecision      Lack = "decision"
	LacksConfirmation  Lack = "confirmation"
	LacksResult        Lack = "result"
	LacksRecord        Lack = "record"
)

// Lacks lists them.
var Lacks = []Lack{LacksHistory, LacksConfiguration, LacksPermission, LacksDecision, LacksConfirmation, LacksResult, LacksRecord}

// Lacks lists what is missing from the call's evidence. A call that lacks nothing is fully joined.
func (c *Call) Lacks() (lacks []Lack) {
	if c.Erased != nil {
		return c.Erased.Lacks
	}
	add := func(lack Lack, missing bool) {
		if missing {
			lacks = append(lacks, lack)
		}
	}
	first, closed := c.EffectiveConfirmation(), c.Class == ClosedUnanswered
	answeredDeny := first != nil && first.Result == wire.Deny
	claimDenied := c.Claim != nil && c.Denied()
	denied := c.Permission == wire.Deny || answeredDeny || claimDenied
	unknownAsk := c.Class == Unknown && c.Asked()
	undecided := slices.Contains([]Class{Pending, OutsideAllowed, OutsideDenied, Ungated}, c.Class) || unknownAsk
	add(LacksHistory, c.Gap || c.MissingFromHistory())
	add(LacksConfiguration, c.Config.Hash == "")
	add(LacksPermission, c.Class == NoPermission || c.Unclear)
	add(LacksDecision, undecided)
	add(LacksConfirmation, c.Asked() && first == nil && !closed)
	add(LacksResult, len(c.Results) == 0 && c.Report == nil && !denied && !closed)
	add(LacksRecord, c.Link != nil && c.Link.ID == "")
	return lacks
}

// QueueTime is how long the call was before people, until it was decided, answered by someone else
// or given a result. It is 0 for a call that has not been through the queue in that way.
func (c *Call) QueueTime() time.Duration {
	var left time.Time
	switch {
	case c.Erased != nil:
		return time.Duration(c.Erased.QueueMillis) * time.Millisecond
	case c.FirstQueued.IsZero():
		return 0
	case c.Decision != nil:
		left = c.Decision.Time
	case c.Waiting():
		return 0
	case len(c.Confirmations) > 0:
		left = c.Confirmations[0].Time
	case len(c.Results) > 0:
		left = c.Results[0].Time
	default:
		return 0
	}
	return max(left.Sub(c.FirstQueued), time.Millisecond)
}

// Signer is a person's last word on a call, whether or not it still stands.
type Signer struct {
	User     string    `json:"user"`
	Decision string    `json:"decision"`
	Queued   time.Time `json:"queued"` // when the call was first put to people; never after Signed
	Signed   time.Time `json:"signed"`
}

// Signers lists the people who have signed a decision on the call, each once.
func (c *Call) Signers() (signers []Signer) {
	if c.Erased != nil {
		return c.Erased.Signers
	}
	seqs := map[string]int64{}
	for _, s := range slices.Concat(c.Lapsed, c.Signatures) {
		if s.Seq > seqs[s.User] {
			seqs[s.User] = s.Seq
			signer := Signer{s.User, s.Decision, c.FirstQueued, s.Time}
			if signer.Queued.IsZero() || signer.Queued.After(s.Time) {
				signer.Queued = s.Time
			}
			signers = append(slices.DeleteFunc(signers, func(other Signer) bool { return other.User == s.User }), signer)
		}
	}
	return signers
}
