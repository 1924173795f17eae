package verdict

import (
	"slices"
	"strings"
)

// Workflows names the workflows that a session is in. The log, the API and pages spell them as one
// text, with WorkflowSeparator between two.
type Workflows []string

// WorkflowSeparator is in no workflow's name.
const WorkflowSeparator = "+"

// ParseWorkflows reads that text. The empty one names none.
func ParseWorkflows(joined string) Workflows {
	if joined == "" {
		return nil
	}
	return strings.Split(joined, WorkflowSeparator)
}

func (w Workflows) String() string { return strings.Join(w, WorkflowSeparator) }

// Has reports whether name is among them.
func (w Workflows) Has(name string) bool { return slices.Contains(w, name) }

// InWorkflow reports whether a session, whose workflows are given as text, counts for the one that is
// wanted. All count for the empty one.
func InWorkflow(joined, wanted string) bool {
	enclosed := func(text string) string { return WorkflowSeparator + text + WorkflowSeparator }
	return wanted == "" || strings.Contains(enclosed(joined), enclosed(wanted))
}
