package identity

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// anyValue, as the only value of a ProviderConfig's ACR or AMR, ends that requirement.
const anyValue = "any"

// RecordTerms logs what the provider's configuration asks of a signing login, if that has changed.
// A list that it leaves empty stays as the log has it, so that a forgotten flag weakens nothing.
func (p *Provider) RecordTerms(ctx context.Context) error {
	return p.people.store.Update(func(tx *store.Tx) error {
		was, err := termsInForce(ctx, tx.Reader())
		if err != nil {
			return err
		}
		terms := p.over(was)
		if !slices.Equal(terms.ACR, was.ACR) || !slices.Equal(terms.AMR, was.AMR) {
			tx.Append(store.Record{Kind: service.KindLogin, Data: terms})
		}
		return nil
	})
}

func replaced(inForce, given []string) []string {
	given = slices.DeleteFunc(slices.Clone(given), func(value string) bool { return value == "" })
	switch {
	case len(given) == 0:
		return inForce
	case slices.Equal(given, []string{anyValue}):
		return nil
	}
	return given
}

func termsInForce(ctx context.Context, r store.Reader) (terms service.LoginTerms, err error) {
	latest, err := r.ServiceEntries(ctx, service.KindLogin, 1)
	if len(latest) > 0 && err == nil {
		err = json.Unmarshal(latest[0].Data, &terms)
	}
	return terms, err
}

// terms returns what a signing login must show.
func (p *Provider) terms(ctx context.Context) (service.LoginTerms, error) {
	logged, err := termsInForce(ctx, p.people.store.Reader)
	return p.over(logged), err
}

// over returns the logged terms, with what the provider's configuration replaces in them.
func (p *Provider) over(logged service.LoginTerms) service.LoginTerms {
	return service.LoginTerms{ACR: replaced(logged.ACR, p.config.ACR), AMR: replaced(logged.AMR, p.config.AMR)}
}
