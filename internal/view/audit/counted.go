package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Counted returns, latest first, the signatures that the review's item of the kind Decisions counts
// for a user. Of a call that has been erased since, only each signer's last decision is left.
func (v *Review) Counted(ctx context.Context, r store.Reader, user string) ([]*store.Signed, error) {
	all, err := r.AllSignatures(ctx, store.SignatureFilter{Signer: user, Period: v.Period, Workflow: v.Workflow})
	joinedBefore, errBefore := r.JoinedSince(ctx, v.Workflow, v.Since)
	joinedAfter, errAfter := r.JoinedSince(ctx, v.Workflow, v.Entries)
	onRecord, errRecord := v.onRecord(ctx, r)
	counts := func(s *store.Signed) bool {
		session := s.Subject.Session
		subject := store.CallKey{Session: session, ID: s.Subject.Call + s.Subject.Exception}
		inScope := subject.ID != "" && !joinedAfter[session] && (v.Record == "" || onRecord[subject])
		isNew := v.Since == 0 || joinedBefore[session] || (!s.Erased && s.Seq >= v.Since)
		wasThere := s.Erased || s.Seq < v.Entries // what an erasure keeps is in a later entry
		return inScope && isNew && wasThere
	}
	return slices.DeleteFunc(all, func(s *store.Signed) bool { return !counts(s) }), errors.Join(err, errBefore, errAfter, errRecord)
}

// onRecord returns the calls on the review's record, if it has one, and the exceptions that they raised.
func (v *Review) onRecord(ctx context.Context, r store.Reader) (map[store.CallKey]bool, error) {
	subjects := map[store.CallKey]bool{}
	if v.Record == "" {
		return subjects, nil
	}
	return subjects, r.EachCallIn(ctx, v.atAnyTime(), func(k *call.Call) {
		for _, id := range append([]string{k.ID}, k.Raised...) {
			subjects[store.CallKey{Session: k.Session, ID: id}] = true
		}
	})
}
