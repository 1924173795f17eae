package qualify

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/report"
	"github.com/holdpoint/holdpoint/simulator"
)

// classes lists the classes that have calls.
func classes(counts call.Counts) string {
	present := slices.DeleteFunc(slices.Clone(call.Classes), func(c call.Class) bool { return counts.Classes[c] == 0 })
	return list(present, func(c call.Class) string { return fmt.Sprint(counts.Classes[c], " ", c) })
}

func counts(b *bench) {
	var last string
	var position int64
	figures := func(query url.Values) string {
		r := must(client.Get[struct {
			Entries   int64             `json:"log_entries"`
			Calls     call.Counts       `json:"calls"`
			Reviewers []report.Reviewer `json:"reviewers"`
		}](b.ctx, b.as(auditor), "/report", query))
		position = r.Entries
		reviewers := list(r.Reviewers, func(v report.Reviewer) string {
			return fmt.Sprintf("%s signed %d and denied %d", v.User, v.Calls, v.Denied)
		})
		return fmt.Sprintf("Simulator: %d calls. Report: %d calls; %s; auto_allowed is %.0f%%; %s.",
			len(b.sim.Calls()), r.Calls.Total, classes(r.Calls), 100*r.Calls.Shares[call.AutoAllowed], reviewers)
	}
	const first = "Simulator: 10 calls. Report: 10 calls; 4 auto_allowed, 1 human_allowed, 1 human_denied, " +
		"1 server_denied, 1 missing_tool, 1 pending, 1 rule_allowed; auto_allowed is 40%; qa signed 2 and denied 1."
	b.step("The agent makes four reads, a search, a high-risk call, a call to an absent tool and three comments. "+
		"QA approves one and denies one. An auditor reads the report.",
		signed+signed+first, func() string {
			ids := b.attemptTogether(read, read, read, read, search, shell(simulator.AutoDeny), write, comment, comment, comment)
			said := b.approve(qa, ids[7]) + b.deny(qa, ids[8])
			b.settle()
			last = ids[9]
			return said + figures(nil)
		})
	b.step("QA approves the last comment. The auditor asks for the report as of the earlier position of the log.",
		signed+first, func() string {
			said := b.approve(qa, last)
			b.settle()
			return said + figures(url.Values{"at": {fmt.Sprint(position)}})
		})
	b.step("The auditor asks for it as of now.",
		"Simulator: 10 calls. Report: 10 calls; 4 auto_allowed, 2 human_allowed, 1 human_denied, 1 server_denied, "+
			"1 missing_tool, 1 rule_allowed; auto_allowed is 40%; qa signed 3 and denied 1.",
		func() string {
			return figures(nil)
		})
}

func trailReview(b *bench) {
	var entry int64
	var reads []string
	var review audit.Review
	document := func() *store.Document {
		return must(must(b.store.Documents(b.ctx, entry, evidence.KindAudit)).At(entry))
	}
	sign := func(user string) string {
		said := b.signDocument(user, evidence.ActAudit, entry, evidence.Issues)
		return said + "Closed: " + yesNo(authority.Conclusion(b.state(), document()) != "") + "."
	}
	b.step("The agent makes eight reads and a high-risk call. QA denies a comment, and the agent tries it again. "+
		"The period is frozen for review.",
		signed+"Calls: 11. Exceptions: 1. Retries after a denial: 1. Sample: 5 of 8.", func() string {
			reads = b.attemptTogether(slices.Repeat([]simulator.Call{read}, 8)...)
			b.attempt(shell(simulator.AutoDeny))
			said := b.deny(qa, b.attempt(comment))
			b.settle()
			b.attempt(comment)
			entry = must(freeze.Review(b.ctx, gate.New(b.store), qa, service.Scope{}, 5))
			check(b.store.ReadDocument(b.ctx, document(), &review))
			listed := map[audit.Kind]int{}
			for _, item := range review.Items {
				listed[item.Kind]++
			}
			return said + fmt.Sprintf("Calls: %d. Exceptions: %d. Retries after a denial: %d. Sample: %d of %d.",
				review.Calls(), listed[audit.Exception], listed[audit.Retry], len(review.Sample), review.Draw.Population)
		})
	b.step("The sample is drawn again from the review's seed and the simulator's calls, by the rule that Holdpoint publishes.",
		"The same calls: yes.", func() string {
			rank := func(id string) string {
				return wire.Digest([]byte(review.Draw.Seed + "\n" + b.session.ID + "\n" + id + "\n"))
			}
			slices.SortFunc(reads, func(x, y string) int { return strings.Compare(rank(x), rank(y)) })
			drawn := list(review.Sample, func(d service.Drawn) string { return d.Call })
			return "The same calls: " + yesNo(join(reads[:5]) == drawn) + "."
		})
	b.step("QA, whose own denial is in the period, signs that issues were found.", signed+"Closed: no.", func() string {
		return sign(qa)
	})
	b.step("A second reviewer signs the same.", signed+"Closed: yes.", func() string { return sign(secondQA) })
}
