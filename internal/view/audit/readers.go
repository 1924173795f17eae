package audit

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// readers is the least reach of those who can read the review. A workflow's review lists what was done
// to the service as a whole, but without the words that belong to another workflow.
func (c *compiler) readers() service.Reach {
	if c.Workflow == "" {
		return service.Reach{Everything: true}
	}
	return service.Reach{Workflows: []string{c.Workflow}}
}

// isOfAnotherWorkflow reports whether a token was limited to a workflow that the review's readers may lack.
func (h history) isOfAnotherWorkflow(token string) bool {
	elsewhere := func(g service.RoleGrant) bool { return g.Workflow != "" && !h.readers().Has(g.Workflow) }
	return slices.ContainsFunc(h.accounts[token].Grants, elsewhere)
}
