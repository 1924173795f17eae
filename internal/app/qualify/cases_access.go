package qualify

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

var accessCases = []Case{
	{ID: "access", script: access, Title: "Only an active, named account gets in",
		Risk: "A stranger or a leaver reads evidence or decides a call."},
	{ID: "authority", script: signingAuthority, Title: "Authority is checked at the moment of signing",
		Risk: "Someone signs whose role has ended, or whom nobody has identified."},
	{ID: "limited-grant", script: limitedGrant, Title: "A grant that is limited to a workflow reads and signs only there",
		Risk: "Someone reads or approves the calls of a department that is not theirs."},
	{ID: "lockout", script: lockout, Title: "Failed attempts lock an account",
		Risk: "A password is guessed, and its holder's signature is forged."},
}

// readQueue reads the queue with a credential, and says how the API answered.
func (b *bench) readQueue(secret string) string {
	return reply("Admitted.", b.client(secret).Do(b.ctx, http.MethodGet, "/queue", nil, nil))
}

func access(b *bench) {
	var id string
	b.step("A call waits. A stranger asks for the API's queue, and for the call's page.",
		"Refused with HTTP 401. Page: HTTP 303.", func() string {
			id = b.attempt(comment)
			status, _ := b.page("", "/calls/"+b.session.ID+"/"+id)
			return b.readQueue("") + fmt.Sprintf("Page: HTTP %d.", status)
		})
	b.step("An auditor reads the queue, and approves.", "Admitted. Refused with HTTP 403. "+waits, func() string {
		return b.readQueue(b.signIn(auditor)) + b.approve(auditor, id) + b.outcome(id)
	})
	b.step("A worker's token does the same.", "Refused with HTTP 403. Refused with HTTP 403. "+waits, func() string {
		return b.readQueue(b.signIn(executor)) + b.approve(executor, id) + b.outcome(id)
	})
	b.step("An administrator approves.", lacksRole+waits, func() string {
		return b.approve(admin, id) + b.outcome(id)
	})
	b.step("QA reads the queue, is disabled, and reads it again under the same sign-in.",
		"Admitted. Refused with HTTP 401.", func() string {
			before := b.readQueue(b.signIn(qa))
			check(b.people.As(admin).Because("Asked for.").Disable(qa))
			return before + b.readQueue(b.signIn(qa))
		})
	b.step("The disabled user name is given to somebody new.",
		"the name qa is taken; a name is never given out twice", func() string {
			_, err := b.people.Invite(qa, "Successor", nil)
			return fmt.Sprint(err)
		})
	b.step("The auditor is idle for 31 minutes, and reads the queue.", "Refused with HTTP 401.", func() string {
		b.passTime(31 * time.Minute)
		return b.readQueue(b.signIn(auditor))
	})
}

func signingAuthority(b *bench) {
	var id string
	var granted time.Time
	b.step("The process owner is granted qa for five minutes, citing a training record, and prepares an approval. "+
		"The grant ends before it is signed.",
		lacksRole+waits, func() string {
			id = b.attempt(comment)
			b.signIn(owner)
			grant := service.RoleGrant{Role: "qa", Until: b.store.Now().Add(5 * time.Minute), Training: "TRN-4"}
			check(b.people.Grant(owner, grant))
			statement := b.prepareApproval(owner, id)
			granted = b.store.Now()
			b.passTime(6 * time.Minute)
			return b.signStatement(owner, statement) + b.outcome(id)
		})
	b.step("An auditor asks which roles the process owner held then, and holds now.",
		"Then: process-owner, qa. Now: process-owner.", func() string {
			type account struct {
				User  string   `json:"user"`
				Roles []string `json:"roles"`
			}
			roles := func(query url.Values) string {
				all := must(client.All[account](b.ctx, b.as(auditor), "/accounts", query))
				return join(all[slices.IndexFunc(all, func(a account) bool { return a.User == owner })].Roles)
			}
			then := url.Values{"at": {granted.Format(time.RFC3339Nano)}}
			return "Then: " + roles(then) + ". Now: " + roles(url.Values{}) + "."
		})
	b.step("An administrator resets QA's account, sets the password through its link, and approves as QA.",
		"Refused: “You cannot sign until a second person confirms that you hold this account.” "+waits, func() string {
			b.signIn(admin)
			b.signIn(qa)
			link := must(b.people.As(admin).Because("Asked for.").Reinvite(qa))
			check(b.people.Accept(b.ctx, link, b.password))
			delete(b.signIns, qa) // so that the approval signs in again
			return b.approve(qa, id) + b.outcome(id)
		})
	confirm := func(user string) string {
		subject := b.subject(owner, url.Values{"act": {string(evidence.ActConfirm)}, "account": {qa}})
		draft := api.Draft{Act: evidence.ActConfirm, Subject: subject, Decision: evidence.Confirm, Reason: "Seen in person."}
		return b.sign(user, draft)
	}
	b.step("That administrator confirms who holds the account.",
		"Refused: “You issued the link, so someone else must confirm who used it.”", func() string {
			return confirm(admin)
		})
	b.step("The process owner confirms it, and QA approves.", signed+signed+ranByPeople, func() string {
		return confirm(owner) + b.approve(qa, id) + b.outcome(id)
	})
}

func lockout(b *bench) {
	var id, statement string
	logged := func() string {
		routine := []service.AccessAct{service.Invited, service.PasswordSet, service.SignedIn}
		var acts []string
		for _, e := range ofKinds(b.entries(""), service.KindAccess) {
			act := dataOf[service.Access](e).Act
			if e.Key == qa && !slices.Contains(routine, act) {
				acts = append(acts, string(act))
			}
		}
		return "Logged: " + join(acts) + "."
	}
	b.step("QA's password is given wrongly at two sign-ins and, after a restart, at three signings.",
		"Logged: sign_in_failed, sign_in_failed, signing_failed, signing_failed, signing_failed, locked.",
		func() string {
			id = b.attempt(comment)
			statement = b.prepareApproval(qa, id)
			for range 2 {
				_, _ = b.as(qa).SignIn(b.ctx, qa, "not the password") // the log shows what came of each
			}
			b.startServer(b.rules)
			for range 3 {
				_ = b.submit(qa, statement, "not the password")
			}
			return logged()
		})
	b.step("QA approves with the right password.", "Refused with HTTP 403. "+waits, func() string {
		return b.approve(qa, id) + b.outcome(id)
	})
	b.step("An administrator unlocks the account, and QA approves.",
		"Logged: unlocked by admin. "+signed+ranByPeople, func() string {
			b.signIn(admin)
			check(b.people.As(admin).Because("Asked for.").Unlock(qa))
			last := dataOf[service.Access](must(b.store.ServiceEntries(b.ctx, service.KindAccess, 1))[0])
			return fmt.Sprintf("Logged: %s by %s. ", last.Act, last.By) + b.approve(qa, id) + b.outcome(id)
		})
}
