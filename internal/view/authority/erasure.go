package authority

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
)

// A list ends once it has this many sessions or entries, so that one person can read it.
const (
	MaxErasedSessions = 1000
	maxErasedEntries  = 100_000
)

// ErasureCheck knows all that keeps a session from being erased at one moment.
type ErasureCheck struct {
	service.Retention
	cutoff  time.Time
	sampled map[string]int64 // by session, a review that is not concluded and has drawn one of its calls
}

// NewErasureCheck is for a state and a time.
func NewErasureCheck(ctx context.Context, r store.Reader, state *service.State, now time.Time) (ErasureCheck, error) {
	k := ErasureCheck{state.Retention, state.Retention.At(now).Cutoff(now), map[string]int64{}}
	reviews, err := r.Documents(ctx, 0, evidence.KindAudit)
	for _, d := range reviews {
		if Conclusion(state, d) == "" {
			for _, drawn := range d.Sample {
				k.sampled[drawn.Session] = d.Entry
			}
		}
	}
	return k, err
}

// whyKept says why a session, whose last entry has the given time, cannot be erased. It is empty if it can.
func (k ErasureCheck) whyKept(whole call.Changes, last time.Time) string {
	s := whole.Session
	hold := k.HoldOn(s.ID, whole.Calls)
	if hold == nil && s.Joining != "" { // the import has events of that session which are nowhere else
		hold = k.HoldOn(s.Joining, nil)
	}
	why := k.whyNotDue(s.ID, hold, clock.Later(last, s.Active.Last))
	if why != "" || s.MergedInto != "" { // an import is as closed as the session that it is listed with
		return why
	}
	return whole.WhyNotClosed()
}

// whyNotDue is the part of whyKept that can change while a session does not. hold is nil if none covers it.
func (k ErasureCheck) whyNotDue(session string, hold *service.Hold, last time.Time) string {
	switch {
	case k.cutoff.IsZero():
		return "No retention period is in force."
	case hold != nil:
		return "A hold covers " + hold.Scope() + "."
	case !last.Before(k.cutoff):
		return "It is not past its date."
	case k.sampled[session] != 0:
		return fmt.Sprintf("It is in the sample of the review in entry %d, which is not concluded.", k.sampled[session])
	}
	return ""
}

// Due is a session that is past its date.
type Due struct {
	store.Aged
	Kept string // why it cannot be erased; empty if it can

	imports []store.Aged // that have joined it, and so hold copies of its events
	calls   int
}

// PastDate returns the sessions that are past their date, earliest first. It stops when it has as
// many that can be erased as a list takes.
func PastDate(ctx context.Context, r store.Reader, state *service.State, now time.Time) (all []Due, err error) {
	k, err := NewErasureCheck(ctx, r, state, now)
	if err != nil || k.cutoff.IsZero() {
		return nil, err
	}
	aged, err := r.AgedBefore(ctx, k.cutoff)
	if err != nil {
		return nil, err
	}
	retired, err := r.MergedImports(ctx)
	if err != nil {
		return nil, err
	}
	erasable := 0
	for _, session := range aged {
		due, err := k.due(ctx, r, session, joinedTo(session.ID, retired))
		if err != nil {
			return nil, err
		}
		all = append(all, due)
		if due.Kept == "" {
			erasable++
		}
		if erasable == MaxErasedSessions {
			break
		}
	}
	return all, nil
}

// due checks a session that is past its date, and the imports that have joined it.
func (k ErasureCheck) due(ctx context.Context, r store.Reader, session store.Aged, imports []store.Aged) (Due, error) {
	due := Due{Aged: session, imports: imports}
	due.Kept = k.whyKept(call.Changes{Session: session.Session}, session.Last.Time)
	if due.Kept != "" { // most that are kept need no more reading
		return due, nil
	}
	whole, err := r.Indexed(ctx, session.ID)
	if err != nil {
		return due, err
	}
	due.Kept = k.whyKept(whole, session.Last.Time)
	for _, a := range imports {
		due.Kept = cmp.Or(due.Kept, k.whyKept(call.Changes{Session: a.Session}, a.Last.Time))
	}
	for _, c := range whole.Calls {
		if c.Class != "" && c.Erased == nil {
			due.calls++
		}
	}
	return due, nil
}

// joinedTo returns the imports that have joined a session, directly or through one another.
func joinedTo(session string, retired []store.Aged) (found []store.Aged) {
	for _, a := range retired {
		if a.MergedInto == session {
			found = append(append(found, a), joinedTo(a.ID, retired)...)
		}
	}
	return found
}

// ListErasable fills x with the sessions that can be erased at the time when it is frozen.
func ListErasable(ctx context.Context, r store.Reader, x *service.Erasure) (err error) {
	x.Entries, err = r.Size(ctx)
	if err != nil {
		return err
	}
	state, err := r.Service(ctx)
	if err != nil {
		return err
	}
	period := state.Retention.At(x.Frozen)
	x.KeepDays, x.Period.Until = period.Days, period.Cutoff(x.Frozen)
	if x.KeepDays == 0 {
		return Refusal("No retention period is in force, so nothing can be erased.")
	}
	all, err := PastDate(ctx, r, state, x.Frozen)
	if err != nil {
		return err
	}
	var entries int64
	for _, due := range all {
		if due.Kept != "" || entries >= maxErasedEntries {
			continue
		}
		for _, a := range append(due.imports, due.Aged) {
			listed := service.ListedSession{Last: a.Last, Workflow: a.Workflow, MergedInto: a.MergedInto}
			listed.Erasable, err = r.Erasable(ctx, a.ID)
			if err != nil {
				return err
			}
			if a.MergedInto == "" {
				listed.Calls = due.calls
			}
			x.Sessions = append(x.Sessions, listed)
			entries += listed.Entries
		}
	}
	if len(x.Sessions) == 0 {
		return Refusal("No session can be erased now.")
	}
	return nil
}

// WhyLeft says why a listed session can no longer be erased, or is empty if it can. whole is the session as it is now.
func (k ErasureCheck) WhyLeft(ctx context.Context, r store.Reader, listed service.ListedSession, whole call.Changes) (string, error) {
	last, err := r.Entry(ctx, whole.Session.LastEntry)
	return cmp.Or(whyChanged(listed, store.LastEntry{Seq: last.Seq, Erased: last.Erased()}), k.whyKept(whole, last.Time)), err
}

// whyChanged is empty if the entry with which a session was listed is still its last, and has its content.
func whyChanged(listed service.ListedSession, last store.LastEntry) string {
	switch {
	case last.Erased:
		return "Another list has erased it."
	case last.Seq != listed.Last.Seq:
		return "It has had new entries."
	}
	return ""
}

// CannotErase is the refusal of a list, for why one of its sessions is kept.
func CannotErase(session, why string) Refusal {
	return Refusal(fmt.Sprintf("This list cannot be carried out, because of the session %s. %s", session, why))
}

// whyNotErasable says why the erasure d cannot be carried out. Answers wait for it, so it reads no
// call: a session that has had no entry since it was listed is as closed as it was then.
func (p Signer) whyNotErasable(ctx context.Context, d *store.Document) (Refusal, error) {
	k, err := NewErasureCheck(ctx, p.Reader, p.State, p.Now)
	if err != nil {
		return "", err
	}
	var x service.Erasure
	if err := p.Reader.ReadDocument(ctx, d, &x); err != nil {
		return "", err
	}
	var sessions []string
	for _, listed := range x.Sessions {
		sessions = append(sessions, listed.Session)
	}
	last, err := p.Reader.LastEntries(ctx, sessions)
	if err != nil {
		return "", err
	}
	onRecord, err := k.holdsOnRecords(ctx, p.Reader)
	if err != nil {
		return "", err
	}
	for _, listed := range x.Sessions {
		hold := cmp.Or(k.HoldOn(listed.Session, nil), onRecord[listed.Session])
		why := cmp.Or(whyChanged(listed, last[listed.Session]), k.whyNotDue(listed.Session, hold, listed.Last.Time))
		if why != "" {
			return CannotErase(listed.Session, why), nil
		}
	}
	return "", nil
}

// holdsOnRecords returns, by session, a hold on one of its calls' records.
func (k ErasureCheck) holdsOnRecords(ctx context.Context, r store.Reader) (map[string]*service.Hold, error) {
	held := map[string]*service.Hold{}
	for _, h := range k.Holds {
		if h.Record == "" {
			continue
		}
		sessions, err := r.SessionsOn(ctx, h.System, h.Record)
		if err != nil {
			return nil, err
		}
		for _, session := range sessions {
			held[session] = cmp.Or(held[session], &h)
		}
	}
	return held, nil
}

func (p Signer) eraseSessions(ctx context.Context, d *store.Document) (Authority, error) {
	a := p.secondPerson(d,
		Choice{Decision: evidence.Erase, Meaning: "Erasure of the content of the listed sessions, which cannot be undone"},
		Choice{Decision: evidence.Reject, Meaning: "Rejection of this erasure"})
	if a.NoSigning != "" {
		return a, nil
	}
	refusal, err := p.whyNotErasable(ctx, d)
	if refusal != "" {
		a.forbidApproval(refusal)
	}
	return a, err
}
