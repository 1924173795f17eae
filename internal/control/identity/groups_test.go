package identity

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func TestALimitedAuditorsGroupReplacesTheApprovingRoles(t *testing.T) {
	p := &Provider{grants: map[string][]service.RoleGrant{
		"cork": {{Role: service.Auditor, Workflow: "cork"}}, "basel": {{Role: service.Auditor, Workflow: "basel"}},
		"quality": {{Role: "qa"}},
	}}
	grants := p.grantsOf([]string{"cork", "quality", "basel"})
	err := check(service.Account{User: "inspector", Name: "Site auditor", Grants: grants})
	if got := service.Describe(grants); got != "auditor in basel, auditor in cork" || err != nil {
		t.Errorf("the grants are %s: %v", got, err)
	}
}
