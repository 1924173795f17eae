package pilot

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

// Observed is the part of a report that a result holds.
type Observed struct {
	report.Coverage
	Attempted int `json:"attempted"`
	call.Census
	Waits        []report.Wait       `json:"pause_to_confirmation"`
	Completeness report.Completeness `json:"completeness"`
}

// Figure is something observed on which a plan can set a limit.
type Figure struct {
	ID, Label, Unit string
	AtLeast         bool // otherwise the limit is an upper one

	of func(*Observed) (value, whole float64) // whole is for a share
}

const percent = "%"

// Figures lists them.
var Figures = []Figure{
	{"attempted", "Calls attempted", "", true, count(func(o *Observed) int { return o.Attempted })},
	{"decided_by_people", "Calls decided by people", "", true, inClasses(call.HumanAllowed, call.HumanDenied)},
	{"joined_share", "Calls with fully joined evidence", percent, true, joinedShare},
	{"within_15_min_share", "People's answers confirmed in under 15 minutes", percent, true, within(15 * time.Minute)},
	{"within_4_h_share", "People's answers confirmed in under 4 hours", percent, true, within(4 * time.Hour)},
	{"sessions_unread", "Sessions not read in full", "", false, count(func(o *Observed) int { return o.Sessions - o.Read })},
	{"history_gaps", "History gaps", "", false, count(func(o *Observed) int { return o.Gaps })},
	{"downtime_minutes", "Downtime", " min", false, downtimeMinutes},
	{"open_exceptions", "Open exceptions", "", false, count(func(o *Observed) int { return o.Exceptions })},
	{"pending", "Calls still pending", "", false, inClasses(call.Pending)},
	{"unanswered", "Calls expired, stopped or closed unanswered", "", false, inClasses(call.SystemDenied, call.ClosedUnanswered)},
	{"outside", "Calls answered outside Holdpoint", "", false, inClasses(call.OutsideAllowed, call.OutsideDenied)},
	{"ungated", "Custom calls that ran ungated", "", false, inClasses(call.Ungated)},
	{"server_denied", "Calls denied by the platform", "", false, inClasses(call.ServerDenied)},
	{"missing_tool", "Calls to a missing tool", "", false, inClasses(call.MissingTool)},
	{"unknown", "Calls of unknown class", "", false, inClasses(call.Unknown)},
}

func figure(id string) *Figure {
	if i := slices.IndexFunc(Figures, func(f Figure) bool { return f.ID == id }); i >= 0 {
		return &Figures[i]
	}
	return nil
}

func count(of func(*Observed) int) func(*Observed) (float64, float64) {
	return func(o *Observed) (float64, float64) { return float64(of(o)), 0 }
}

func joinedShare(o *Observed) (joined, all float64) {
	return float64(o.Completeness.Joined), float64(o.Attempted)
}

func downtimeMinutes(o *Observed) (minutes, _ float64) { return float64(o.DownMillis) / 60_000, 0 }

// inClasses counts the calls in some classes, custom ones included.
func inClasses(classes ...call.Class) func(*Observed) (float64, float64) {
	return count(func(o *Observed) (n int) {
		for _, class := range classes {
			n += o.Calls.Classes[class] + o.Custom.Classes[class]
		}
		return n
	})
}

// within counts people's answers in the bands up to a limit, which is the end of one.
func within(limit time.Duration) func(*Observed) (float64, float64) {
	return func(o *Observed) (fast, all float64) {
		for i, wait := range o.Waits {
			all += float64(wait.People)
			if call.Bands[i].Under > 0 && call.Bands[i].Under <= limit {
				fast += float64(wait.People)
			}
		}
		return fast, all
	}
}

// Bound says which way the figure's limit points.
func (f Figure) Bound() string {
	if f.AtLeast {
		return "at least"
	}
	return "at most"
}

// The outcomes of a criterion or a path.
const (
	Met        = "met"
	NotMet     = "not_met"
	ToJudge    = "to_judge"
	Exercised  = "exercised"
	InPart     = "in_part"
	NoEvidence = "no_evidence"
)

// Finding is a criterion with what was observed.
type Finding struct {
	Criterion
	Observed string `json:"observed,omitzero"`
	Outcome  string `json:"outcome"`
}

// measure compares unrounded values, and rounds what it shows towards failing, so that a figure
// that misses its limit never looks as if it met it.
func measure(c Criterion, o *Observed) Finding {
	f := figure(c.Figure)
	if f == nil {
		return Finding{Criterion: c, Outcome: ToJudge}
	}
	value, whole := f.of(o)
	var denominator string
	if f.Unit == percent {
		if whole == 0 {
			return Finding{Criterion: c, Outcome: NoEvidence}
		}
		denominator = fmt.Sprintf(" (%.0f of %.0f)", value, whole)
		value = 100 * value / whole
	}
	const slack = 1e-9 // of a product of floats
	met, shown := value <= c.Limit, math.Ceil(value*100-slack)
	if f.AtLeast {
		met, shown = value >= c.Limit, math.Floor(value*100+slack)
	}
	finding := Finding{c, number(math.Abs(shown)/100) + f.Unit + denominator, NotMet}
	if met {
		finding.Outcome = Met
	}
	return finding
}

func number(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
