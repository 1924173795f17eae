package verdict

import (
	"slices"
)

// Vacant returns the places of one review that the people cannot fill, when each fills at most one.
// A person is given as the roles in which they count. As many places are filled as can be, those with
// the fewest roles first, so the answer does not depend on the order of the people.
func Vacant(approvers []Approver, people [][]string) (vacant []Approver) {
	fits := func(person int, place Approver) bool { return place.AcceptsAny(people[person]) }
	s := seating{}
	for _, p := range narrowestFirst(approvers) {
		if !s.fill(p.Approver, fits, make([]bool, len(people))) {
			vacant = append(vacant, p.Approver)
		}
	}
	return Tally(vacant)
}

// Combine returns approvers who satisfy all the reviews. One signature counts in every review, so a
// place is left out if whoever fills one from another review is sure to fill it too.
func Combine(reviews ...[]Approver) []Approver {
	var kept []Approver
	fits := func(person int, place Approver) bool { return place.acceptsAll(kept[person]) }
	seatings := make([]seating, len(reviews))
	for i := range seatings {
		seatings[i] = seating{}
	}
	for _, p := range narrowestFirst(reviews...) {
		s := seatings[p.review]
		if !s.fill(p.Approver, fits, make([]bool, len(kept))) {
			s[len(kept)] = p.Approver
			kept = append(kept, p.Approver)
		}
	}
	return Tally(kept)
}

// place is one signature that a review asks for.
type place struct {
	Approver // with a Count of 1
	review   int
}

func narrowestFirst(reviews ...[]Approver) (places []place) {
	for i, approvers := range reviews {
		for _, a := range approvers {
			one := place{Approver{Role: a.Role, AnyOf: a.AnyOf, Count: 1}, i}
			places = append(places, slices.Repeat([]place{one}, max(a.Count, 0))...)
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return len(a.AnyOf) - len(b.AnyOf) })
	return places
}

// seating holds the place that each person fills in one review, by the person's number.
type seating map[int]Approver

// fill finds a person for the place, and reports whether it could. Someone who already has a place
// will do, if another can take that one over. asked has a flag for each person.
func (s seating) fill(place Approver, fits func(person int, place Approver) bool, asked []bool) bool {
	for person := range asked {
		if asked[person] || !fits(person, place) {
			continue
		}
		asked[person] = true
		held, isSeated := s[person]
		if !isSeated || s.fill(held, fits, asked) {
			s[person] = place
			return true
		}
	}
	return false
}
