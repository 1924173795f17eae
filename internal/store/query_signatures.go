package store

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// SignatureFilter selects what one person signed. Any other field that is empty selects all.
type SignatureFilter struct {
	Signer   string
	Period   period.Period // of the signing
	Passkey  string        // see PasskeyName
	Workflow string        // of the session that a signature is about
}

func (f SignatureFilter) condition() where {
	w := where{terms: []string{`signer = $1`}, args: []any{f.Signer}}
	w.within(f.Period, "")
	w.add(`passkey = ?`, f.Passkey)
	w.add(`session IN (SELECT session FROM sessions WHERE `+inWorkflow+`)`, f.Workflow)
	return w
}

// Signatures returns a page of the selected signatures, latest first, and how many there are.
func (r Reader) Signatures(ctx context.Context, f SignatureFilter, page Page) ([]*Signed, int, error) {
	return list[Signed](ctx, r.q, `signatures`, f.condition(), callOrder, page)
}

// AllSignatures is Signatures without pages.
func (r Reader) AllSignatures(ctx context.Context, f SignatureFilter) ([]*Signed, error) {
	w := f.condition()
	return docs[Signed](ctx, r.q, `SELECT doc FROM signatures WHERE `+w.clause()+` ORDER BY `+latestFirst, w.args...)
}

// PasskeysEver returns every passkey that an account has had, revoked or not, oldest first.
func (r Reader) PasskeysEver(ctx context.Context, user string) (keys []evidence.Key, _ error) {
	entries, err := r.entries(ctx, `WHERE session = '' AND kind = $1 AND key = $2 ORDER BY seq`, service.KindAccount, user)
	seen := map[string]bool{}
	for _, e := range entries {
		for _, key := range fold.Read[service.Account](e.Data).Passkeys {
			if !seen[string(key.ID)] {
				keys, seen[string(key.ID)] = append(keys, key), true
			}
		}
	}
	return keys, err
}
