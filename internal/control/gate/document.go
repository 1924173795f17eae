package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// MaxDocument is the size of the largest document, in bytes.
const MaxDocument = 16 << 20

// MayFreeze says why the holder of account cannot put a document in the log. It is empty if they can.
func MayFreeze(account *service.Account, now time.Time) Refusal { return barred(account, now) }

// Freeze puts a document in the log under the name in its heading, and returns its entry. From then
// on it can be signed, and cannot be changed.
func (g *Gate) Freeze(kind string, document interface{ Head() *service.Heading }) (entry int64, err error) {
	h := document.Head()
	body, err := json.Marshal(document, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return 0, err
	}
	if len(body) > MaxDocument {
		return 0, Refusal(fmt.Sprintf("The document would be over %d MiB. Choose a shorter period, or one workflow.", MaxDocument>>20))
	}
	digest := wire.Digest(body)
	err = g.update(func(o op) error {
		if refusal := MayFreeze(o.Service().Accounts[h.By], o.Now()); refusal != "" {
			return refusal
		}
		if err := o.mayFollow(kind, h); err != nil {
			return err
		}
		entry = o.Append(store.Record{Kind: kind, Key: digest, Data: h, Body: body})
		return nil
	})
	return entry, err
}

const errOvertaken Refusal = "Someone else has just done the same. Open the page again."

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
	if refusal := NoResult(first, others); kind == evidence.KindResult && refusal != "" {
		return refusal
	}
	return nil
}

// DocumentAuthority says what the holder of account may sign about the document in an entry. It
// returns store.ErrNotFound if the entry holds none that the act is for.
func DocumentAuthority(ctx context.Context, r store.Reader, account *service.Account, state *service.State, act evidence.Act, entry int64, now time.Time) (a Authority, err error) {
	all, err := r.Documents(ctx, entry, slices.Collect(maps.Keys(evidence.DocumentActs))...)
	if err != nil {
		return a, err
	}
	d, err := all.At(entry)
	if err != nil || evidence.DocumentActs[d.Kind] != act {
		return a, store.ErrNotFound
	}
	switch d.Kind {
	case evidence.KindAudit:
		a, err = auditAuthority(ctx, r, account, state, d, now)
	case evidence.KindPlan:
		a, err = planAuthority(ctx, r, account, state, d, now)
	case evidence.KindRetention:
		a = periodAuthority(account, state, d, now)
	case evidence.KindErasure:
		a, err = erasureAuthority(ctx, r, account, state, d, now)
	default:
		a = pilotAuthority(account, state, d, all.Following(d.Follows), now)
	}
	if a.NoSigning == "" {
		a.Subject = evidence.Subject{Entry: d.Entry, Document: d.Digest}
	}
	return a, err
}

func (o op) documentAct(account *service.Account, s evidence.Statement) (act, error) {
	a, err := DocumentAuthority(context.Background(), o.Reader(), account, o.Service(), s.Act, s.Subject.Entry, o.Now())
	return act{Authority: a, key: a.Subject.Document}, err
}

func hasSigned(account *service.Account, state *service.State, d *store.Document) bool {
	return slices.ContainsFunc(d.Signatures, func(s evidence.Signature) bool { return state.Own(account, []string{s.User}) })
}

func decided(d *store.Document, decision string) bool {
	return slices.ContainsFunc(d.Signatures, func(s evidence.Signature) bool { return s.Decision == decision })
}

// where names the place in which a role must be held.
func where(workflow string) string {
	if workflow == "" {
		return "for every workflow"
	}
	return "in the workflow " + workflow
}
