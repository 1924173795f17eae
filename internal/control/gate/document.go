package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// MaxDocument is the size of the largest document, in bytes.
const MaxDocument = 16 << 20

// Freeze puts a document in the log under the name in its heading, and returns its entry. From then
// on it can be signed, and cannot be changed.
func (g *Gate) Freeze(kind string, document interface{ Head() *service.Heading }) (entry int64, err error) {
	h := document.Head()
	body, err := json.Marshal(document, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return 0, err
	}
	if len(body) > MaxDocument {
		const tooLarge = "The document would be over %d MiB. Choose a shorter period, or one workflow."
		return 0, authority.Refusal(fmt.Sprintf(tooLarge, MaxDocument>>20))
	}
	digest := wire.Digest(body)
	err = g.update(func(o op) error {
		if refusal := authority.Barred(o.Service().Accounts[h.By], o.Now()); refusal != "" {
			return refusal
		}
		if o.isLimitedElsewhere(h.By, h.Workflow) {
			return authority.ErrBeyondReach
		}
		if err := cmp.Or(o.checkWorkflowOf(kind, h), o.mayFollow(kind, h)); err != nil {
			return err
		}
		entry = o.Append(store.Record{Kind: kind, Key: digest, Data: h, Body: body})
		return nil
	})
	return entry, err
}

const errOvertaken authority.Refusal = "Someone else has just done the same. Open the page again."

// mayFollow checks a document against the one that it follows, and against the others that do. A
// review must have seen each earlier one of the same calls, or it would not list it.
func (o op) mayFollow(kind string, h *service.Heading) error {
	if kind != evidence.KindAudit && kind != evidence.KindResult {
		return nil
	}
	if h.Follows == 0 {
		unseen, err := o.Reader().Documents(context.Background(), h.Entries, kind)
		if slices.ContainsFunc(unseen.Following(0), func(d *store.Document) bool { return h.Overlaps(d.Scope) }) {
			return errOvertaken
		}
		return err
	}
	all, err := o.Reader().Documents(context.Background(), h.Follows, kind, evidence.KindPlan)
	if err != nil {
		return err
	}
	first, err := all.At(h.Follows)
	if err != nil {
		return err
	}
	others := all.Following(h.Follows)
	if slices.ContainsFunc(others, func(d *store.Document) bool { return d.Entry >= h.Entries }) {
		return errOvertaken
	}
	if refusal := authority.NoResult(first, others); kind == evidence.KindResult && refusal != "" {
		return refusal
	}
	return nil
}
