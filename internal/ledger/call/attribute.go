package call

import (
	"cmp"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// attribute puts the confirmations and results in the order of processing, and works out which
// confirmations are ours. Each attempt that left accounts for one at most.
func (d *Delivery) attribute() {
	d.dropRepeatedConfirmations()
	slices.SortStableFunc(d.Confirmations, func(a, b Confirmation) int { return bySighting(a.Sighting, b.Sighting) })
	slices.SortStableFunc(d.Results, func(a, b Result) int { return bySighting(a.Sighting, b.Sighting) })

	unmatched := slices.DeleteFunc(slices.Clone(d.Attempts), func(a Attempt) bool { return !a.left() })
	takeAttempt := func(matches func(Attempt) bool) bool {
		i := slices.IndexFunc(unmatched, matches)
		if i >= 0 {
			unmatched = slices.Delete(unmatched, i, i+1)
		}
		return i >= 0
	}
	for i := range d.Confirmations {
		f := &d.Confirmations[i]
		f.Ours, f.Inferred = takeAttempt(f.isNamedBy), false
	}
	for i := range d.Confirmations {
		if f := &d.Confirmations[i]; !f.Ours {
			f.Inferred = takeAttempt(f.resembles)
			f.Ours = f.Inferred
		}
	}
}

// dropRepeatedConfirmations drops the copies that a subagent's history has, under other ids.
func (d *Delivery) dropRepeatedConfirmations() {
	inPrimary := map[string]bool{}
	for _, f := range d.Confirmations {
		if f.Thread == "" {
			inPrimary[f.Result] = true
		}
	}
	d.Confirmations = slices.DeleteFunc(d.Confirmations, func(f Confirmation) bool { return f.Thread != "" && inPrimary[f.Result] })
}

// isNamedBy reports whether the platform's reply to a gave f's id.
func (f *Confirmation) isNamedBy(a Attempt) bool { return a.Event == f.Event && a.Result == f.Result }

// resembles reports whether f may be a's confirmation, where ids cannot tell.
func (f *Confirmation) resembles(a Attempt) bool {
	idUnknown := a.Event == "" || f.Thread != ""
	sameAnswer := a.Result == f.Result && (a.Message == f.Message || f.Message == "")
	return idUnknown && sameAnswer && a.Seq < f.Seq
}

func bySighting(a, b Sighting) int {
	switch {
	case wire.Before(a.At, b.At):
		return -1
	case wire.Before(b.At, a.At):
		return 1
	case a.Listed != 0 && b.Listed != 0:
		return cmp.Compare(a.Listed, b.Listed)
	}
	return cmp.Compare(a.Seq, b.Seq)
}
