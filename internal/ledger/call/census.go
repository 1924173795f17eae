package call

import (
	"cmp"
	"slices"
)

// Census counts calls, each once and in one class.
type Census struct {
	Calls        Counts `json:"calls"`         // agent and MCP calls that show a permission
	NoPermission int    `json:"no_permission"` // agent and MCP calls that show none
	Custom       Counts `json:"custom"`
}

// Counts divides a total among the classes.
type Counts struct {
	Total         int               `json:"total"`
	Classes       map[Class]int     `json:"classes"`
	Shares        map[Class]float64 `json:"shares"`         // of Total; empty if that is 0
	ServerDenials map[string]int    `json:"server_denials"` // by reason code
}

// NoReason stands for the reason code of a server denial that has none.
const NoReason = "not_given"

// CustomClasses are those that add up to the total of custom calls, in the order of a report.
var CustomClasses = append(slices.Clone(Classes), Ungated)

// NewCensus returns a census with every class at zero.
func NewCensus() Census { return Census{Calls: newCounts(Classes), Custom: newCounts(CustomClasses)} }

func newCounts(classes []Class) Counts {
	c := Counts{Classes: map[Class]int{}, Shares: map[Class]float64{}, ServerDenials: map[string]int{}}
	for _, class := range classes {
		c.Classes[class] = 0
	}
	return c
}

// Add counts n calls. The shares are out of date until Share is called.
func (c *Census) Add(custom bool, class Class, reasonCode string, n int) {
	counts := &c.Calls
	switch {
	case custom:
		counts = &c.Custom
	case class == NoPermission:
		c.NoPermission += n
		return
	}
	counts.Total += n
	counts.Classes[class] += n
	if class == ServerDenied {
		counts.ServerDenials[cmp.Or(reasonCode, NoReason)] += n
	}
}

// Share works out the shares.
func (c *Census) Share() {
	for _, counts := range []Counts{c.Calls, c.Custom} {
		for class, n := range counts.Classes {
			if counts.Total > 0 {
				counts.Shares[class] = float64(n) / float64(counts.Total)
			}
		}
	}
}
