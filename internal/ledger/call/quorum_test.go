package call

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func reviewOf(requirements ...verdict.Requirement) *Review {
	return &Review{Verdict: &Verdict{Verdict: verdict.Verdict{Then: verdict.Review, Reviews: requirements}}}
}

func asking(approvers ...verdict.Approver) verdict.Requirement {
	return verdict.Requirement{Approvers: approvers}
}

func one(roles ...string) verdict.Approver { return verdict.AnyOf(1, roles...) }

// offer signs as the gate does, and reports whether the signature was taken.
func (r *Review) offer(role string) bool {
	signsFor, needed := r.SignsFor(role, r.Queued.Add(time.Hour))
	if !needed {
		return false
	}
	var s evidence.Signature
	s.Role = role
	if signsFor != role {
		s.For = signsFor
	}
	r.Signatures = append(r.Signatures, s)
	return true
}

// placesOf has the roles of each place.
func placesOf(approvers []verdict.Approver) (places [][]string) {
	for _, a := range approvers {
		for range a.Count {
			places = append(places, a.Roles())
		}
	}
	return places
}

// mostFilled tries every way to give the places to different signers.
func mostFilled(places [][]string, signers []string) int {
	if len(places) == 0 {
		return 0
	}
	most := mostFilled(places[1:], signers)
	for i, role := range signers {
		if slices.Contains(places[0], role) && slices.Index(signers, role) == i {
			most = max(most, 1+mostFilled(places[1:], slices.Concat(signers[:i], signers[i+1:])))
		}
	}
	return most
}

func unfilled(requirements []verdict.Requirement, signers ...string) (n int) {
	for _, q := range requirements {
		places := placesOf(q.Approvers)
		n += len(places) - mostFilled(places, signers)
	}
	return n
}

func TestSignaturesSufficeInAnyOrderExactlyIfEveryReviewCanBeSeated(t *testing.T) {
	random, roles := rand.New(rand.NewPCG(1, 2)), []string{"a", "b", "c", "d"}
	shuffled := func(list []string) []string {
		list = slices.Clone(list)
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		return list
	}
	complete := 0
	for range 2000 {
		requirements := make([]verdict.Requirement, 1+random.IntN(3))
		for i := range requirements {
			for range 1 + random.IntN(3) {
				entry := verdict.AnyOf(1+random.IntN(4)/3, shuffled(roles)[:1+random.IntN(3)]...)
				requirements[i].Approvers = append(requirements[i].Approvers, entry)
			}
		}
		signers := shuffled(slices.Repeat(roles, 3))[:random.IntN(8)]
		suffice := unfilled(requirements, signers...) == 0
		if suffice {
			complete++
		}
		for range 3 {
			r, taken := reviewOf(requirements...), []string{}
			for _, role := range shuffled(signers) {
				helps := unfilled(requirements, append(taken, role)...) < unfilled(requirements, taken...)
				if r.offer(role) != helps {
					t.Fatalf("%v, signed by %v: %s helps: %t", requirements, taken, role, helps)
				}
				if helps {
					taken = append(taken, role)
				}
			}
			needed := r.Needed()
			if (len(needed) == 0) != suffice {
				t.Fatalf("%v, signed by %v of %v, needs %v", requirements, taken, signers, needed)
			}
			for _, place := range placesOf(needed) {
				taken = append(taken, shuffled(place)[0])
			}
			if unfilled(requirements, taken...) > 0 {
				t.Fatalf("%v is said to need %v, but %v do not complete it", requirements, needed, taken)
			}
		}
	}
	if complete < 400 || complete > 1600 {
		t.Errorf("%d of 2000 sets sufficed, so one answer is hardly tested", complete)
	}
}

func TestNeededAsksForNoMoreThanItMust(t *testing.T) {
	either := one("qa", "deputy")
	for _, c := range []struct {
		review *Review
		signed []string
		want   string
	}{
		{reviewOf(asking(either)), nil, "1 × (qa or deputy)"},
		{reviewOf(asking(either), asking(one("deputy", "qa"))), nil, "1 × (qa or deputy)"},
		{reviewOf(asking(either), asking(one("qa"))), nil, "1 × qa"},
		{reviewOf(asking(verdict.AnyOf(2, "qa", "deputy")), asking(one("qa"))), nil, "1 × qa and 1 × (qa or deputy)"},
		{reviewOf(asking(either, one("qa"))), []string{"qa"}, "1 × (qa or deputy)"},
		{reviewOf(asking(either, one("qa"))), []string{"deputy"}, "1 × qa"},
		{reviewOf(asking(either, one("qa", "owner"))), []string{"qa"}, "1 × (qa or owner or deputy)"},
		{reviewOf(asking(one("qa"), one("owner")), asking(verdict.AnyOf(2, "qa"))), nil, "2 × qa and 1 × owner"},
	} {
		for _, role := range c.signed {
			c.review.offer(role)
		}
		if got := verdict.Describe(c.review.Needed()); got != c.want {
			t.Errorf("%v, signed by %v, needs %s, want %s", c.review.requirements(), c.signed, got, c.want)
		}
	}
}

func TestTheDefaultRoleLeavesTheMostWaysOpen(t *testing.T) {
	r := reviewOf(asking(one("qa", "deputy"), one("qa")))
	if got := r.Useful([]string{"owner", "deputy", "qa"}, time.Time{}); !slices.Equal(got, []string{"qa", "deputy"}) {
		t.Errorf("the roles are %v", got)
	}
}

func TestAStandInFillsOnlyAReviewThatEscalatedToThem(t *testing.T) {
	escalated := func(a verdict.Approver) verdict.Requirement {
		return verdict.Requirement{Approvers: []verdict.Approver{a}, Overdue: time.Minute, EscalateTo: "lead"}
	}
	either := one("qa", "deputy")
	if r := reviewOf(escalated(either)); !r.offer("lead") || r.Signatures[0].For != "qa" || len(r.Needed()) > 0 {
		t.Errorf("after %+v, it needs %v", r.Signatures, r.Needed())
	}
	if reviewOf(escalated(either), asking(either)).offer("lead") {
		t.Error("the lead signed for a review that has not escalated")
	}

	r := reviewOf(escalated(verdict.AnyOf(2, "qa")), asking(one("qa")))
	r.offer("qa")
	r.offer("lead")
	r.lapse(func(s evidence.Signature) bool { return s.Role == "qa" })
	if r.offer("lead") || verdict.Describe(r.Needed()) != "1 × qa" {
		t.Errorf("after a lapse, %+v leave %v", r.Signatures, r.Needed())
	}
}
