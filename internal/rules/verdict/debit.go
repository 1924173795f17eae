package verdict

import (
	"math/big"
	"time"
)

// Amount is an exact decimal number that is not negative. The zero Amount is 0.
type Amount string

// AmountOf returns r, which must have a finite decimal form, as an Amount.
func AmountOf(r *big.Rat) Amount {
	places, _ := r.FloatPrec()
	return Amount(r.FloatString(places))
}

func (a Amount) rat() *big.Rat {
	r, ok := new(big.Rat).SetString(string(a))
	if !ok {
		return new(big.Rat)
	}
	return r
}

// Plus returns the sum of two amounts.
func (a Amount) Plus(b Amount) Amount { return AmountOf(new(big.Rat).Add(a.rat(), b.rat())) }

// Minus returns what is left of a after b.
func (a Amount) Minus(b Amount) Amount { return AmountOf(new(big.Rat).Sub(a.rat(), b.rat())) }

// Exceeds reports whether a is more than b.
func (a Amount) Exceeds(b Amount) bool { return a.rat().Cmp(b.rat()) > 0 }

// Debit is what an allowed call takes of a rule's limit. It is never given back.
type Debit struct {
	Counter string    `json:"counter"` // a digest of the rule's name and the key that it counts by
	At      time.Time `json:"at"`      // in whole microseconds, and after that of the counter's previous debit
	Amount  Amount    `json:"amount"`
	Used    Amount    `json:"used"`  // of the limit at that time, this debit included
	Total   Amount    `json:"total"` // of all the counter's debits so far, so that any two give the sum between them
}

// Counters knows the debits that have been made, in every session.
type Counters interface {
	// Ends returns a counter's first debit after a time, and its latest. Either is nil if there is none.
	Ends(counter string, after time.Time) (first, latest *Debit)
}
