package notify

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

const (
	maxEntries  = 50_000 // the most entries in one look
	sweepEvery  = time.Minute
	remindEvery = 24 * time.Hour
	remindAfter = time.Hour
	forgetAfter = 7 * 24 * time.Hour // a channel that was off for so long starts afresh
)

// cursor says how far a channel has followed the log and the clock.
type cursor struct {
	Entry    int64     `json:"entry"` // the first that it has not seen
	Swept    time.Time `json:"swept"` // due dates up to here are dealt with
	Reminded time.Time `json:"reminded"`
}

// cursors holds a cursor by channel.
const cursors store.Notes[cursor] = "notice-cursor"

// collect moves the cursor to the end of the log. A move and the notices that it gives are one
// transaction.
func (c *courier) collect(ctx context.Context) error {
	if c.reached == nil {
		stored, err := cursors.Get(ctx, c.store.Reader, c.Name)
		if errors.Is(err, store.ErrNotFound) {
			stored, err = &cursor{}, nil
		}
		if err != nil {
			return err
		}
		c.reached = stored
	}
	for behind := true; behind; {
		from, to, found := *c.reached, *c.reached, map[address]*notice{}
		err := c.look(ctx, func(v *snapshot) {
			to, behind = (&finder{snapshot: v, channel: c.Name, found: found}).advance(from)
		})
		// A move that found nothing is stored only with each sweep, which spares the disk.
		if err == nil && (len(found) > 0 || !to.Swept.Equal(from.Swept)) {
			to, err = c.commit(from, to, found)
		}
		if err != nil {
			return err
		}
		c.reached = &to
	}
	return nil
}

func (c *courier) commit(from, to cursor, found map[address]*notice) (reached cursor, err error) {
	err = c.store.Update(func(tx *store.Tx) error {
		if stored := cursors.In(tx, c.Name); stored != nil && (stored.Entry > from.Entry || stored.Swept.After(from.Swept)) {
			reached = *stored // another process got there first
			return nil
		}
		for a, n := range found {
			c.post(tx, a, *n)
		}
		reached = to
		cursors.Put(tx, c.Name, to)
		return nil
	})
	return reached, err
}

// finder gathers notices from a snapshot.
type finder struct {
	*snapshot
	channel string
	found   map[address]*notice
	changed []string // the users whose accounts have changed
}

// tell adds a subject to the notices of all who should hear of it, if it still applies.
func (f *finder) tell(t topic, s subject) {
	for _, to := range f.recipients(t, s) {
		f.add(address{to, t}, s)
	}
}

func (f *finder) add(a address, s subject) {
	if f.found[a] == nil {
		f.found[a] = &notice{}
	}
	f.found[a].add(s)
}

// advance finds what has happened since from, and reports whether more of the log remains.
func (f *finder) advance(from cursor) (to cursor, behind bool) {
	size, err := f.Size(f.ctx)
	f.fail(err)
	if f.now.Sub(from.Swept) > forgetAfter {
		f.everythingOpen(size)
		if last, err := f.LastScheduled(f.ctx); !errors.Is(err, store.ErrNotFound) {
			f.fail(err)
			f.entry(last, from.Swept)
		}
		return cursor{size, f.now, f.now}, false
	}
	to = from
	to.Entry = min(size, from.Entry+maxEntries)
	if to.Entry > from.Entry {
		f.changedCalls(from.Entry, to.Entry)
		f.openedExceptions(from.Entry, to.Entry)
		entries, err := f.ServiceAndOwnerEntries(f.ctx, from.Entry, to.Entry)
		f.fail(err)
		for _, e := range entries {
			f.entry(e, from.Swept)
		}
	}
	if f.now.Sub(from.Swept) >= sweepEvery {
		to.Swept = f.now
		f.endedGrants(from.Swept)
		f.lateExceptions(from.Swept)
		if f.now.Sub(from.Reminded) >= remindEvery {
			to.Reminded = f.now
			f.waitingCalls(topicReminder, remindAfter)
		}
	}
	f.changedSigners(from.Entry)
	return to, to.Entry < size
}

// endedGrants counts a grant that has run out as a change to its account, though it makes no entry.
func (f *finder) endedGrants(after time.Time) {
	ended := func(g service.RoleGrant) bool { return g.Until.After(after) && !g.Until.After(f.now) }
	for user, a := range f.state.Accounts {
		if slices.ContainsFunc(a.Grants, ended) {
			f.changed = append(f.changed, user)
		}
	}
}

// everythingOpen finds what needs people now, for a channel that has been told nothing.
func (f *finder) everythingOpen(size int64) {
	f.waitingCalls(topicWaiting, 0)
	f.openedExceptions(0, size)
	f.lateExceptions(time.Unix(0, 0))
	for _, stop := range f.state.Stops {
		f.tell(topicStopped, subject{Entry: stop.Entry, Time: stop.Time}.ofStop(stop))
	}
	if p := f.state.Proposal; p != nil {
		f.tell(topicProposed, subject{Entry: p.Entry, Time: p.Time})
		if p.Adopted != nil {
			f.tell(topicAdopted, subject{Entry: p.Adopted.Seq, Time: p.Adopted.Time})
		}
	}
	for user, a := range f.state.Accounts {
		f.tell(topicUnconfirmed, subject{Entry: a.Entry, Time: f.now, User: user})
	}
	f.tell(topicUnreachable, subject{Entry: f.state.Seq, Time: f.state.OutageSince})
}

// ofCall spares the snapshot a second read of c.
func (f *finder) ofCall(c *call.Call, at call.Stamp) subject {
	f.calls[store.CallKey{Session: c.Session, ID: c.ID}] = c
	return subject{Entry: at.Seq, Time: at.Time, Expires: c.ExpiresAt(), Session: c.Session, Call: c.ID}
}

func (f *finder) ofException(x *call.Exception, at call.Stamp) subject {
	f.exceptions[x.ID] = x
	return subject{Entry: at.Seq, Time: at.Time, Exception: x.ID}
}

func (f *finder) waitingCalls(t topic, longerThan time.Duration) {
	calls, err := f.WaitingCalls(f.ctx)
	f.fail(err)
	for _, c := range calls {
		if longerThan == 0 || f.now.Sub(c.Queued) > longerThan {
			f.tell(t, f.ofCall(c, c.ReviewRequested))
		}
	}
}

// changedSigners tells a person whose account has changed of the calls that were announced before
// and that they can sign, and the fallback of those that are now short of signers.
func (f *finder) changedSigners(before int64) {
	if !f.personal || len(f.changed) == 0 {
		return
	}
	calls, err := f.WaitingCalls(f.ctx)
	f.fail(err)
	for _, c := range calls {
		s := f.ofCall(c, c.ReviewRequested)
		for _, to := range f.recipients(topicReminder, s) {
			affected := to == fallback || slices.Contains(f.changed, to)
			if affected && s.Entry < before {
				f.add(address{to, topicReminder}, s)
			}
		}
	}
}

func (f *finder) changedCalls(from, to int64) {
	changes, err := f.ReviewChanges(f.ctx, from, to)
	f.fail(err)
	for _, change := range changes {
		c := change.Call
		deniedAsExpired := c.Decision != nil && c.Decision.By == call.BySystem && c.Expired(c.Decision.Time)
		switch {
		case change.Entry == c.ReviewRequested.Seq:
			f.tell(topicWaiting, f.ofCall(c, c.ReviewRequested))
		case change.Entry == c.Escalated.Seq:
			f.tell(topicEscalated, f.ofCall(c, c.Escalated))
		case deniedAsExpired && change.Entry == c.Decision.Seq:
			f.tell(topicExpired, f.ofCall(c, c.Decision.Stamp))
		}
	}
}

func (f *finder) openedExceptions(from, to int64) {
	opened, err := f.ExceptionsOpened(f.ctx, from, to)
	f.fail(err)
	for _, x := range opened {
		f.tell(topicException, f.ofException(x, x.Since()))
	}
}

func (f *finder) lateExceptions(after time.Time) {
	late, err := f.ExceptionsDue(f.ctx, after, f.now)
	f.fail(err)
	for _, x := range late {
		f.tell(topicExceptionLate, f.ofException(x, call.Stamp{Seq: x.Since().Seq, Time: x.Due}))
	}
}

func (f *finder) entry(e evidence.Entry, swept time.Time) {
	s := subject{Entry: e.Seq, Time: e.Time}
	switch e.Kind {
	case call.KindOwner:
		f.handedOver(e, swept)
	case service.KindAccess:
		s.User = e.Key
		if data[service.Access](f.snapshot, e).Act == service.Locked {
			f.tell(topicLocked, s)
		}
	case service.KindAccount:
		s.User = data[service.Account](f.snapshot, e).User
		f.changed = append(f.changed, s.User)
		f.tell(topicUnconfirmed, s)
	case service.KindStop:
		f.tell(topicStopped, s.ofStop(data[service.Stop](f.snapshot, e)))
	case service.KindCheckpoint:
		s.Checkpoint = string(e.Body)
		if slices.Contains(data[service.Publication](f.snapshot, e).Channels, f.channel) {
			f.tell(topicCheckpoint, s)
		}
	case service.KindProposal:
		f.tell(topicProposed, s)
	case service.KindOutage:
		if data[service.Outage](f.snapshot, e).Cause != "" {
			f.tell(topicUnreachable, s)
		} else {
			f.tell(topicReachable, s)
		}
	case evidence.KindSignature:
		signature, _, err := evidence.ParseSignature(e)
		f.fail(err)
		switch {
		case signature.Act == evidence.ActRelease: // a hold's release has the same decision
			s.Stop = signature.Subject.Entry
			f.tell(topicReleased, s)
		case signature.Decision == evidence.Confirm:
			f.changed = append(f.changed, signature.Subject.Account)
		case signature.Decision == evidence.Adopt:
			f.tell(topicAdopted, s)
		}
	}
}

func (f *finder) handedOver(e evidence.Entry, swept time.Time) {
	owner, t := data[call.Owner](f.snapshot, e), topicHanded
	var s subject
	if c := f.call(e.Session, e.Key); c != nil {
		s = f.ofCall(c, call.Stamp{Seq: e.Seq, Time: e.Time})
	} else {
		t, s = topicExceptionHanded, subject{Entry: e.Seq, Time: e.Time, Exception: e.Key}
		if !owner.Due.IsZero() && !owner.Due.After(swept) { // no sweep will come by that date again
			f.tell(topicExceptionLate, s)
		}
	}
	s.User = owner.User
	if owner.User != "" && owner.User != owner.By {
		f.tell(t, s)
	}
}

func data[T any](v *snapshot, e evidence.Entry) (data T) {
	v.fail(json.Unmarshal(e.Data, &data))
	return data
}
