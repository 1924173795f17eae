package qualify

import (
	"fmt"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

const twoWorkflows = "workflows: [{name: deviations, agents: [agent_qualification]}, {name: labels, agents: [agent_labels]}]\n"

func limitedGrant(b *bench) {
	var id string
	read := func() string {
		path := client.Path("calls", b.session.ID, id)
		status, _ := b.page(qa, path)
		return reply("Admitted.", b.as(qa).Do(b.ctx, http.MethodGet, path, nil, nil)) + fmt.Sprintf("Page: HTTP %d. ", status)
	}
	b.step("A call waits in the workflow deviations. QA, whose role is limited to labels, reads it and approves.",
		"Refused with HTTP 404. Page: HTTP 404. Refused: “Your roles are limited to certain workflows, and this goes beyond them.” "+waits,
		func() string {
			b.startServer(b.rules + twoWorkflows)
			id = b.attempt(comment)
			b.signIn(qa)
			check(b.people.Grant(qa, service.RoleGrant{Role: "qa", Workflow: "labels"}))
			check(b.people.Revoke(qa, "qa", ""))
			return read() + b.approve(qa, id) + b.outcome(id)
		})
	b.step("QA is given the role in deviations too, and does the same.", "Admitted. Page: HTTP 200. "+signed+ranByPeople, func() string {
		check(b.people.Grant(qa, service.RoleGrant{Role: "qa", Workflow: "deviations"}))
		return read() + b.approve(qa, id) + b.outcome(id)
	})
}
