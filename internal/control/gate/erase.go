package gate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// FreezeErasure lists the sessions that can be erased, for someone else to sign, and returns the list's entry.
func (g *Gate) FreezeErasure(ctx context.Context, user string) (int64, error) {
	x := &service.Erasure{Heading: service.Heading{By: user, Frozen: g.store.Now()}}
	if err := g.store.View(ctx, func(r store.Reader) error { return authority.ListErasable(ctx, r, x) }); err != nil {
		return 0, err
	}
	x.Title = "Erase " + prose.Count(len(x.Sessions), "session")
	return g.Freeze(evidence.KindErasure, x)
}

// owedErasures holds, under its own number, the signature of each erasure that has not been carried out to its end.
const owedErasures store.Notes[int64] = "erasure"

// failedErasures holds, under the same number, why the last try left an erasure unfinished. A scrub's is under "scrub".
const failedErasures store.Notes[string] = "erasure-failure"

// oweErasure follows a signature on an erasure, in its transaction.
func (o op) oweErasure(s evidence.Statement) error {
	if s.Decision == evidence.Erase {
		signature := o.Service().Seq
		owedErasures.Put(o.Tx, fmt.Sprint(signature), signature)
	}
	return nil
}

// ErasureUnfinished reports whether there is work for FinishErasures.
func ErasureUnfinished(ctx context.Context, r store.Reader) (bool, error) {
	owed, err := owedErasures.All(ctx, r)
	if err != nil || len(owed) > 0 {
		return len(owed) > 0, err
	}
	return r.Unscrubbed(ctx)
}

// ErasureIsOwed reports whether the erasure with a signature has sessions left to go through.
func ErasureIsOwed(ctx context.Context, r store.Reader, signature int64) (bool, error) {
	return owedErasures.Has(ctx, r, fmt.Sprint(signature))
}

// ErasureFailures says why erasures are unfinished, where that is known.
func ErasureFailures(ctx context.Context, r store.Reader) ([]string, error) {
	failures, err := failedErasures.All(ctx, r)
	return slices.Sorted(maps.Values(failures)), err
}

// FinishErasures carries out, at a person's request, what is left of the signed erasures, and clears the
// database's files. Each session is erased whole or not at all, so the log verifies wherever this ends.
// An erasure that fails gives a refusal, and holds up nothing else.
func (g *Gate) FinishErasures(ctx context.Context) error { return g.finishErasuresAfter(ctx, 0) }

// ResumeErasures is FinishErasures when nobody has asked. It leaves those that were signed before the
// latest restore, which may have lost a hold.
func (g *Gate) ResumeErasures(ctx context.Context) error {
	state, err := g.store.Service(ctx)
	if err != nil {
		return err
	}
	return g.finishErasuresAfter(ctx, state.Custody.Restored)
}

func (g *Gate) finishErasuresAfter(ctx context.Context, entry int64) error {
	g.erasing.Lock()
	defer g.erasing.Unlock()
	owed, err := owedErasures.All(ctx, g.store.Reader)
	if err != nil {
		return err
	}
	var errs []error
	for _, signature := range slices.Sorted(maps.Values(owed)) {
		if signature > entry {
			errs = append(errs, g.settleErasure(ctx, signature))
		}
	}
	return errors.Join(append(errs, g.scrub(ctx))...)
}

// scrub clears the database's files if that is owed, and notes why it failed.
func (g *Gate) scrub(ctx context.Context) error {
	if owed, err := g.store.Unscrubbed(ctx); err != nil || !owed {
		return err
	}
	failure := g.store.Scrub(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(failure, store.ErrInUse):
		failure = authority.Refusal("Something, such as a backup, was still reading the store as it was before the erasure. " +
			"Try again when it has ended.")
	case failure != nil:
		failure = authority.Refusal(fmt.Sprintf("The database's files could not be cleared: %.1000v.", failure))
	}
	return g.noteOutcome("scrub", failure)
}

// settleErasure tries an erasure, and notes that it is no longer owed, or why it still is.
func (g *Gate) settleErasure(ctx context.Context, signature int64) error {
	failure := g.erase(ctx, signature)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	id := fmt.Sprint(signature)
	if failure != nil {
		failure = authority.Refusal(fmt.Sprintf("The erasure that was signed in entry %s failed: %.1000v.", id, failure))
	}
	return g.noteOutcome(id, failure)
}

// noteOutcome returns the failure, once it is where ErasureFailures finds it.
func (g *Gate) noteOutcome(id string, failure error) error {
	return errors.Join(failure, g.store.Update(func(tx *store.Tx) error {
		if failure == nil {
			owedErasures.Delete(tx, id)
			failedErasures.Delete(tx, id)
		} else {
			failedErasures.Put(tx, id, typed(failure.Error()))
		}
		return nil
	}))
}

// signerPatience is how long a signer waits for an erasure. A longer one goes on without them.
const signerPatience = 20 * time.Second

func (g *Gate) awaitErasures() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := g.ResumeErasures(context.Background()); err != nil { // the signature stands, and the store says that this is owed
			slog.Warn(UnfinishedErasure, "error", err)
		}
	}()
	select {
	case <-done:
	case <-time.After(signerPatience):
	}
}

// UnfinishedErasure is the warning for a failure of ResumeErasures.
const UnfinishedErasure = "an erasure is not finished; finish it under Evidence, Retention"

// checkErasure returns why a statement that would erase cannot be carried out. It is nil for any other.
func (g *Gate) checkErasure(s evidence.Statement) error {
	if s.Decision != evidence.Erase {
		return nil
	}
	ctx := context.Background()
	return g.store.View(ctx, func(r store.Reader) error {
		x, err := g.readErasure(ctx, r, s.Subject.Entry)
		for err == nil && len(x.left) > 0 {
			_, err = x.fold(ctx, r, x.takeNext())
		}
		return err
	})
}

// erase carries out a signed erasure in steps. It leaves a session that has got a hold or an entry since,
// and goes on past one that fails.
func (g *Gate) erase(ctx context.Context, signature int64) error {
	entry, err := g.store.Entry(ctx, signature)
	if err != nil {
		return err
	}
	s, _, err := evidence.ParseSignature(entry)
	if err != nil || s.Act != evidence.ActErase || s.Decision != evidence.Erase {
		return fmt.Errorf("entry %d is no signature on an erasure, so nothing is erased by it", signature)
	}
	x, err := g.readErasure(ctx, g.store.Reader, s.Subject.Entry)
	if err != nil {
		return err
	}
	mark := evidence.Mark{Erasure: s.Subject.Entry, Signature: signature}
	var failures []error
	for len(x.left) > 0 {
		failed, err := x.eraseUntilFailure(ctx, g.store, mark)
		if err != nil && failed == "" {
			return err
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", failed, err))
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("it left %s, starting with %w", prose.Count(len(failures), "session"), failures[0])
	}
	return nil
}

// erasure is a list that is being gone through. It goes by the log itself, where the right to sign goes by the indexes.
type erasure struct {
	left  []service.ListedSession
	state service.State
	next  int64 // the first entry that state has not seen
	check authority.ErasureCheck
}

func (g *Gate) readErasure(ctx context.Context, r store.Reader, entry int64) (*erasure, error) {
	all, err := r.Documents(ctx, entry, evidence.KindErasure)
	if err != nil {
		return nil, err
	}
	d, err := all.At(entry)
	if err != nil {
		return nil, err
	}
	var list service.Erasure
	if err := r.ReadDocument(ctx, d, &list); err != nil {
		return nil, err
	}
	x := &erasure{left: list.Sessions}
	return x, x.catchUp(ctx, r, g.store.Now())
}

// catchUp folds the service's new entries, and brings the check up to them.
func (x *erasure) catchUp(ctx context.Context, r store.Reader, now time.Time) (err error) {
	const page = 100
	for full := true; full; {
		entries, err := r.Entries(ctx, "", x.next, page)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if err := x.state.Apply(e); err != nil {
				return err
			}
			x.next = e.Seq + 1
		}
		full = len(entries) == page
	}
	x.check, err = authority.NewErasureCheck(ctx, r, &x.state, now)
	return err
}

// takeNext takes a session off the list, with the imports that have joined it. They go together, or stay together.
func (x *erasure) takeNext() (group []service.ListedSession) {
	n := 1
	for n < len(x.left) && x.left[n-1].MergedInto != "" {
		n++
	}
	group, x.left = x.left[:n], x.left[n:]
	return group
}

// fold returns each session of a group, or a refusal if one can no longer be erased.
func (x *erasure) fold(ctx context.Context, r store.Reader, group []service.ListedSession) (all []call.Changes, _ error) {
	for _, listed := range group {
		whole, err := r.Folded(ctx, listed.Session)
		if err != nil {
			return nil, err
		}
		why, err := x.check.WhyLeft(ctx, r, listed, whole)
		if err != nil {
			return nil, err
		}
		if why != "" {
			return nil, authority.CannotErase(listed.Session, why)
		}
		all = append(all, whole)
	}
	return all, nil
}

// eraseUntilFailure goes down the list in steps. If a session fails, it names that one, and puts back
// on the list the others of its step, which was undone.
func (x *erasure) eraseUntilFailure(ctx context.Context, s *store.Store, mark evidence.Mark) (failed string, _ error) {
	var before, last []service.ListedSession // what the step has taken
	err := s.InSteps(ctx, func(tx *store.Tx) (more bool, err error) {
		before, last = nil, nil
		err = x.catchUp(context.Background(), tx.Reader(), tx.Now())
		for err == nil && len(x.left) > 0 && !tx.Spent() {
			before, last = append(before, last...), x.takeNext()
			err = x.eraseGroup(tx, last, mark)
		}
		return len(x.left) > 0, err
	})
	if err == nil || len(last) == 0 || ctx.Err() != nil {
		return "", err
	}
	x.left = append(before, x.left...)
	return last[len(last)-1].Session, err
}

func (x *erasure) eraseGroup(tx *store.Tx, group []service.ListedSession, mark evidence.Mark) error {
	all, err := x.fold(context.Background(), tx.Reader(), group)
	if _, kept := errors.AsType[authority.Refusal](err); kept {
		return nil
	}
	for i, whole := range all {
		tx.Erase(group[i].Erasable, whole, mark)
	}
	return err
}
