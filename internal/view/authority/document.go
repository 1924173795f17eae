package authority

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/store"
)

// onDocument makes an act's authority from the right to sign a document of one kind.
func onDocument(kind string, authority func(Signer, context.Context, *store.Document) (Authority, error)) finder {
	return func(p Signer, ctx context.Context, subject evidence.Subject) (Authority, error) {
		all, err := p.Reader.Documents(ctx, subject.Entry, kind)
		if err != nil {
			return Authority{}, err
		}
		d, err := all.At(subject.Entry)
		if err != nil {
			return Authority{}, err
		}
		if p.beyondReach(d.Workflow) != "" {
			return refuse(ErrBeyondReach), nil
		}
		a, err := authority(p, ctx, d)
		if a.NoSigning == "" {
			a.Subject = evidence.Subject{Entry: d.Entry, Document: d.Digest}
		}
		return a, err
	}
}

func decided(d *store.Document, decision string) bool {
	return slices.ContainsFunc(d.Signatures, func(s evidence.Signature) bool { return s.Decision == decision })
}
