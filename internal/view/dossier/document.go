package dossier

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
)

// documentText is a frozen document in plain text. No text in the document can start a line of it.
type documentText struct{ strings.Builder }

func (s *documentText) line(format string, args ...any) {
	s.WriteString(visible.Line(fmt.Sprintf(format, args...)) + "\n")
}

func (s *documentText) section(title string) { s.WriteString("\n" + title + ":\n") }

// paragraphs is a section of text that someone typed.
func (s *documentText) paragraphs(title, text string) {
	s.section(title)
	for line := range strings.Lines(text) {
		if line := strings.TrimSpace(line); line != "" {
			s.line("• %s", line)
		}
	}
}

// documentContent tells what follows the heading of a document. It is empty for any other entry.
func documentContent(e evidence.Entry) string {
	var s documentText
	switch e.Kind {
	case evidence.KindAudit:
		s.review(fold.Read[audit.Review](e.Body))
	case evidence.KindPlan:
		s.plan(fold.Read[pilot.Plan](e.Body))
	case evidence.KindResult:
		s.result(fold.Read[pilot.Result](e.Body))
	case evidence.KindAccessReview:
		s.accessReview(fold.Read[service.AccessReview](e.Body))
	case evidence.KindCriticality:
		s.criticality(fold.Read[service.CriticalityStatement](e.Body))
	}
	return s.String()
}

func (s *documentText) census(c call.Census) {
	s.section("Calls")
	for _, class := range call.CustomClasses {
		if n, custom := c.Calls.Classes[class], c.Custom.Classes[class]; n+custom > 0 {
			s.line("• %s: %d agent and MCP, %d custom", class, n, custom)
		}
	}
	s.line("• In all: %d agent and MCP, %d custom, and %d that showed no permission", c.Calls.Total, c.Custom.Total, c.NoPermission)
}

// review gives the sample before the items, which may be too many for a page.
func (s *documentText) review(r audit.Review) {
	if r.Behind > 0 {
		s.line("Sessions with events that history had yet to show: %d.", r.Behind)
	}
	s.census(r.Census)
	s.section("Sample of calls allowed with no person")
	s.line("%d of %d, drawn with the seed %s.", len(r.Sample), r.Draw.Population, r.Draw.Seed)
	for _, d := range r.Sample {
		s.line("• %s, %s, %s (%s %s)", d.Tool, d.Class, prose.UTC(d.At), d.Session, d.Call)
	}
	var none []string
	exceptions := []audit.Sign{{Kind: audit.Exception, Label: "Exceptions"}}
	decisions := []audit.Sign{{Kind: audit.Decisions, Label: "Decisions by people"}}
	for _, sign := range slices.Concat(exceptions, r.Signs(), decisions) {
		items := slices.DeleteFunc(slices.Clone(r.Items), func(item audit.Item) bool { return item.Kind != sign.Kind })
		if len(items) == 0 {
			none = append(none, strings.ToLower(sign.Label))
			continue
		}
		s.section(fmt.Sprintf("%s (%d)", sign.Label, len(items)))
		for _, item := range items {
			if item.Open {
				item.Text += " It was open."
			}
			s.line("• %s (entry %d, %s)", item.Text, item.Entry, prose.UTC(item.Time))
		}
	}
	if len(none) > 0 {
		s.section("Looked for, and not found")
		s.line("%s.", strings.Join(none, "; "))
	}
}

func setting(s pilot.Setting) string {
	if s.Label != "" {
		return fmt.Sprintf("%s %s (%s)", s.Kind, s.Value, s.Label)
	}
	return s.Kind + " " + s.Value
}

func (s *documentText) plan(p pilot.Plan) {
	s.paragraphs("Intended use", p.IntendedUse)
	s.section("Regulations")
	for _, regulation := range p.Regulations {
		s.line("• %s", regulation)
	}
	s.section("Configuration")
	for _, planned := range p.Configuration {
		s.line("• %s", setting(planned))
	}
	s.section("Acceptance criteria")
	for _, c := range p.Criteria {
		s.line("• %s", c.Text)
	}
	s.section("Who decides")
	for _, seat := range p.Seats {
		s.line("• %s, in the role %s", seat.Name, seat.Role)
	}
}

func (s *documentText) result(r pilot.Result) {
	if r.Approval != nil {
		s.line("The plan's signature: %s", r.Approval)
	}
	for _, other := range r.OtherPlans {
		s.line(`Another approved plan covers some of the same time: "%s", in entry %d.`, other.Title, other.Entry)
	}
	s.section(fmt.Sprintf("Departures from the plan (%d)", len(r.Departures)))
	for _, departure := range r.Departures {
		s.line("• %s", departure)
	}
	s.section("Acceptance criteria")
	for _, f := range r.Findings {
		if f.Observed != "" {
			f.Text += ". Observed: " + f.Observed
		}
		s.line("• [%s] %s", prose.Spaced(f.Outcome), f.Text)
	}
	s.section("Configuration in the window")
	for _, use := range r.Configuration {
		againstPlan := "as planned"
		if !use.Planned {
			againstPlan = "not in the plan"
		} else if !use.Seen {
			againstPlan = "planned, and not used"
		}
		s.line("• [%s] %s", againstPlan, setting(use.Setting))
	}
	o := r.Observed
	s.section("Coverage")
	downtime := prose.Duration(time.Duration(o.DownMillis) * time.Millisecond)
	s.line("Sessions read: %d of %d. Downtime: %s. History gaps: %d. Open exceptions: %d. Fully joined calls: %d of %d.",
		o.Read, o.Sessions, downtime, o.Gaps, o.Exceptions, o.Completeness.Joined, o.Attempted)
	s.census(o.Census)
	s.section("Paths")
	for _, path := range r.Paths {
		var parts []string
		for _, part := range path.Parts {
			if path.Outcome != pilot.NoEvidence {
				parts = append(parts, fmt.Sprintf(" %s: %s.", part.What, cmp.Or(part.Call, "no evidence")))
			}
		}
		s.line("• [%s] %s.%s", prose.Spaced(path.Outcome), path.Title, strings.Join(parts, ""))
	}
}

func (s *documentText) criticality(c service.CriticalityStatement) {
	s.paragraphs("Intended use", c.IntendedUse)
	s.paragraphs("Rationale", c.Rationale)
}

func (s *documentText) accessReview(r service.AccessReview) {
	if r.SecondFactor {
		s.line("A local sign-in needed a passkey as well as the password.")
	}
	s.section(fmt.Sprintf("Accounts and tokens (%d)", len(r.Accounts)))
	for _, a := range r.Accounts {
		who := strings.TrimSuffix(fmt.Sprintf("%s (%s), %s", a.Name, a.User, a.JobTitle), ", ")
		s.line("• %s: %s. Roles: %s.", who, a.Status, service.Describe(a.Grants))
		for _, c := range a.Credentials {
			use := "never used"
			if !c.LastUse.IsZero() {
				use = "last used " + prose.UTC(c.LastUse)
			}
			s.line("  – %s: %s old, %s.", c.Words(), prose.Count(c.AgeDays, "day"), use)
		}
		for _, remark := range a.Remarks {
			s.line("  – To look at: %s.", remark)
		}
	}
}
