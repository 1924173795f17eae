package gate

import (
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// SetPrices records what the platform charges from a time on.
func (g *Gate) SetPrices(p service.Prices) error {
	usable := func(usd float64) bool { return usd >= 0 && usd <= 100_000 }
	p.Source = typed(p.Source)
	switch {
	case p.From.IsZero():
		return authority.Refusal("Say from when the prices hold.")
	case !usable(p.SessionHour) || !usable(p.Searches):
		return authority.Refusal("A price is a number of US dollars from 0 to 100,000.")
	case p.Source == "" || utf8.RuneCountInString(p.Source) > MaxReference:
		return authority.Refusal("Say in up to 200 characters where the prices come from.")
	}
	return g.store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: service.KindPrices, Data: p})
		return nil
	})
}
