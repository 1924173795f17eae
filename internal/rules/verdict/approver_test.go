package verdict_test

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func TestApproversKeepTheirStoredSpelling(t *testing.T) {
	got, err := json.Marshal([]verdict.Approver{verdict.AnyOf(2, "qa"), verdict.AnyOf(1, "qa", "deputy")})
	if err != nil || string(got) != `[{"role":"qa","count":2},{"any_of":["qa","deputy"],"count":1}]` {
		t.Errorf("%s, %v", got, err)
	}
}

func TestAQuorumChangesOnlyIfOtherPeopleWouldDo(t *testing.T) {
	type review = []verdict.Approver
	of := func(reviews ...review) (v verdict.Verdict) {
		for _, approvers := range reviews {
			v.Reviews = append(v.Reviews, verdict.Requirement{Approvers: approvers})
		}
		return v
	}
	one := func(roles ...string) verdict.Approver { return verdict.AnyOf(1, roles...) }
	for _, c := range []struct {
		before, after verdict.Verdict
		same          bool
	}{
		{of(review{one("a"), one("b")}), of(review{one("b")}, review{one("a")}), true},
		{of(review{one("a", "b")}), of(review{one("b", "a")}), true},
		{of(review{one("a")}), of(review{one("a")}, review{one("a", "b")}), true},
		{of(review{one("a")}), of(review{one("a", "b")}), false},
		{of(review{one("a", "b"), one("b", "c")}), of(review{one("a", "b")}, review{one("b", "c")}), false},
	} {
		if c.before.SameQuorum(c.after) != c.same || c.after.SameQuorum(c.before) != c.same {
			t.Errorf("%v and %v are the same: want %t", c.before.Reviews, c.after.Reviews, c.same)
		}
	}
}
