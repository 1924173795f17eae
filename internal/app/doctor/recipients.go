package doctor

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// recipients names the people who will get no mail.
func (e *examination) recipients(context.Context) (found []Finding) {
	c, err := e.condition()
	if e.Mail == nil || err != nil || c.Service == nil { // other checks say so
		return nil
	}
	var local, external []string
	for _, a := range identity.Sorted(c.Service) {
		lacksAddress := !a.Token && len(a.Roles(time.Now())) > 0 && a.Mailbox() == ""
		switch refusal, refused := e.refusals[a.User]; {
		case refused:
			found = append(found, warn("%s gets no mail at %s: %s", a.User, visible.Line(refusal.Address), refusal.Cause).
				then("Mend the mailbox, or change the address with holdpoint user rename or at the identity provider."))
		case lacksAddress && a.External():
			external = append(external, a.User)
		case lacksAddress:
			local = append(local, a.User)
		}
	}
	if refusal, refused := e.refusals[health.Fallback]; refused {
		found = append(found, warn("the fallback address gets no mail: %s", refusal.Cause).
			then("Mend the mailbox, or change --mail-fallback."))
	}
	if local != nil {
		found = append(found, warn("no mail goes to these, who have no address: %s", prose.Some(local)).
			then("Give each one with holdpoint user rename --email."))
	}
	if external != nil {
		found = append(found, warn("no mail goes to these, whose provider gave no address that can be used: %s", prose.Some(external)).
			then("Set and verify it at the provider, or name its domain with --oidc-mail-domain. It counts from their next login."))
	}
	if found == nil {
		return []Finding{ok("everyone with a role has an address, and none was refused")}
	}
	return found
}
