package notify

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

const (
	maxSubjects = 50 // a notice only counts any more

	firstRetry  = 5 * time.Second
	lastRetry   = 10 * time.Minute
	giveUpAfter = 24 * time.Hour // from the first try

	firstQuiet         = 15 * time.Second
	lastQuiet          = 2 * time.Minute
	lastExceptionQuiet = 30 * time.Minute
)

// address is a recipient and a topic.
type address struct {
	To    string `json:"to,omitzero"`
	Topic topic  `json:"topic"`
}

func (a address) id() string { return string(a.Topic) + " " + a.To }

// notice is one message, about one subject or a digest of several.
type notice struct {
	ID       string    `json:"id,omitzero"` // given at the first try, as is Since
	Since    time.Time `json:"since,omitzero"`
	Tries    int       `json:"tries,omitzero"`
	Subjects []subject `json:"subjects"`
	More     int       `json:"more,omitzero"` // subjects beyond those
}

func (n *notice) count() int { return len(n.Subjects) + n.More }

func (n *notice) add(s subject) {
	switch i := slices.IndexFunc(n.Subjects, s.same); {
	case i >= 0:
		n.Subjects[i] = s
	case len(n.Subjects) < maxSubjects:
		n.Subjects = append(n.Subjects, s)
	default:
		n.More++
	}
}

// slot is the outbox's row for one address, so the outbox stays small however much happens. A
// notice that may have left takes no more subjects: its receiver may discard a second copy by id.
type slot struct {
	address
	Leaving   *notice   `json:"leaving,omitzero"`
	Gathering *notice   `json:"gathering,omitzero"`
	NotBefore time.Time `json:"not_before,omitzero"`
	Run       int       `json:"run,omitzero"` // notices sent since the slot was last idle
}

// quiet is how long the slot gathers after a notice has left. It grows while a burst lasts.
func (s *slot) quiet() time.Duration {
	if s.Topic == topicException { // no agent waits on these, and a backfill opens them for hours
		return doubling(firstQuiet, lastExceptionQuiet, s.Run)
	}
	return doubling(firstQuiet, lastQuiet, s.Run)
}

// doubling is the nth of a series of pauses, from 1.
func doubling(first, last time.Duration, n int) time.Duration { return min(first<<min(n-1, 16), last) }

// post puts a notice's subjects in the outbox.
func (c *courier) post(tx *store.Tx, a address, n notice) {
	s := c.outbox.In(tx, a.id())
	if s == nil {
		s = &slot{address: a}
	}
	if s.Gathering == nil {
		s.Gathering = &notice{}
	}
	for _, subject := range n.Subjects {
		s.Gathering.add(subject)
	}
	s.Gathering.More += n.More
	c.outbox.Put(tx, a.id(), *s)
}

// deliver tries the notices that are due, in the order of their news.
func (c *courier) deliver(ctx context.Context) error {
	slots, err := c.outbox.All(ctx, c.store.Reader)
	if err != nil {
		return err
	}
	now := c.store.Now()
	maps.DeleteFunc(slots, func(_ string, s slot) bool { return now.Before(s.NotBefore) })
	for _, s := range slices.SortedFunc(maps.Values(slots), func(a, b slot) int { return cmp.Compare(a.first(), b.first()) }) {
		for dropped := true; dropped && ctx.Err() == nil; {
			var failed error
			dropped, failed = c.attempt(ctx, s.address)
			err = errors.Join(err, failed)
		}
	}
	return err
}

// first is the earliest entry that the slot has to tell of.
func (s *slot) first() int64 {
	if n := cmp.Or(s.Leaving, s.Gathering); n != nil {
		return n.Subjects[0].Entry
	}
	return 0
}

// attempt tries a slot's next notice, and reports whether it was dropped instead.
func (c *courier) attempt(ctx context.Context, a address) (dropped bool, err error) {
	n, err := c.beginTry(a)
	if n == nil || err != nil {
		return false, err
	}
	var to string
	var stranded notice
	if err := c.look(ctx, func(v *snapshot) { to, stranded = c.email(v, a), v.refresh(a, n) }); err != nil {
		return false, err
	}
	if stranded.count() > 0 {
		if err := c.store.Update(func(tx *store.Tx) error {
			c.post(tx, address{fallback, a.Topic}, stranded)
			return nil
		}); err != nil {
			return false, err
		}
	}
	if len(n.Subjects) == 0 {
		return true, c.endTry(a, to, n, nil)
	}
	m := compose(a.Topic, *n, a.To, c.url)
	m.Address = to
	if a.To == fallback {
		m.Text += "\n\nThis is the fallback address: e-mail does not reach enough people who can act on this."
	}
	f := c.try(ctx, m)
	if f != nil && ctx.Err() != nil { // we were stopped, which says nothing of the channel
		return false, nil
	}
	if f != nil {
		c.log.Warn("a notice was not delivered", "notice", n.ID, "topic", a.Topic, "tries", n.Tries, "cause", f.cause)
	}
	return false, c.endTry(a, to, n, f)
}

// beginTry returns the slot's next notice, or nil if none is due. The try is on record before it is
// made, so a process that dies meanwhile leaves the notice to be tried again under its id.
func (c *courier) beginTry(a address) (n *notice, err error) {
	err = c.store.Update(func(tx *store.Tx) error {
		n = nil
		s, now, trouble := c.outbox.In(tx, a.id()), tx.Now(), health.ChannelTroubles.In(tx, c.Name)
		switch {
		case s == nil || now.Before(s.NotBefore):
			return nil
		case s.Leaving == nil && s.Gathering == nil:
			c.outbox.Delete(tx, a.id())
			return nil
		case trouble != nil && now.Before(trouble.Pause):
			s.NotBefore = trouble.Pause
		default:
			if s.Leaving == nil {
				s.Leaving, s.Gathering = s.Gathering, nil
				s.Leaving.ID, s.Leaving.Since = newID(), now
			}
			n, s.NotBefore = s.Leaving, now.Add(2*sendTimeout)
			n.Tries++
		}
		c.outbox.Put(tx, a.id(), *s)
		return nil
	})
	return n, err
}

// email is the address's mailbox as it is now.
func (c *courier) email(v *snapshot, a address) string {
	if account := v.state.Accounts[a.To]; account != nil {
		return account.Mailbox()
	}
	return c.fallback
}

// refresh leaves in n what its recipient should still hear of. It returns the subjects that the
// recipient can no longer act on, and that have too few others.
func (v *snapshot) refresh(a address, n *notice) (stranded notice) {
	if account := v.state.Accounts[a.To]; account != nil && !v.reachable(account) {
		n.More = 0
	}
	if n.More > 0 && a.Topic.asksToSign() {
		_, waiting, err := v.Queue(v.ctx, store.Page{Limit: 1})
		v.fail(err)
		if waiting == 0 || v.state.Observing {
			n.More = 0
		}
	}
	if n.More > 0 { // we cannot tell which of the rest still apply, so the digest stands as it is
		return stranded
	}
	n.Subjects = slices.DeleteFunc(n.Subjects, func(s subject) bool {
		recipients := v.recipients(a.Topic, s)
		stillApplies := len(recipients) > 0
		if slices.Contains(recipients, a.To) || (a.To == fallback && stillApplies) {
			return false
		}
		if slices.Contains(recipients, fallback) {
			stranded.add(s)
		}
		return true
	})
	return stranded
}

// endTry records what became of a try: f is nil if n was sent or, with no subject left, dropped.
func (c *courier) endTry(a address, mailbox string, n *notice, f *fault) error {
	return c.store.Update(func(tx *store.Tx) error {
		s, now := c.outbox.In(tx, a.id()), tx.Now()
		if s == nil || s.Leaving == nil || s.Leaving.ID != n.ID {
			return nil
		}
		if f != nil {
			c.noteFailure(tx, a, mailbox, f)
		}
		switch {
		case len(n.Subjects) == 0:
			if n.Tries > 1 { // an earlier try may have arrived
				c.record(tx, a, s.Leaving, n.Tries-1, service.NoticeDropped, "")
			}
			s.Leaving, s.NotBefore = nil, now
		case f == nil:
			c.record(tx, a, n, n.Tries, service.NoticeSent, "")
			c.noteSuccess(tx, a)
			s.Run++
			s.Leaving, s.NotBefore = nil, now.Add(s.quiet())
		case f.final || now.Sub(n.Since) >= giveUpAfter:
			c.record(tx, a, n, n.Tries, service.NoticeFailed, f.cause)
			if a.To != room && a.To != fallback {
				c.post(tx, address{fallback, a.Topic}, *n)
			}
			s.Leaving, s.NotBefore = nil, now.Add(lastQuiet)
		default:
			s.NotBefore = now.Add(doubling(firstRetry, lastRetry, n.Tries))
		}
		c.outbox.Put(tx, a.id(), *s)
		return nil
	})
}

func (c *courier) record(tx *store.Tx, a address, n *notice, tries int, outcome service.NoticeOutcome, cause string) {
	entry := service.Notice{
		Channel: c.Name, To: a.To, Topic: string(a.Topic), Count: n.count(),
		Tries: tries, Outcome: outcome, Cause: cause,
	}
	for _, s := range n.Subjects {
		entry.Entries = append(entry.Entries, s.Entry)
	}
	tx.Append(store.Record{Kind: service.KindNotice, Key: n.ID, Data: entry})
}
