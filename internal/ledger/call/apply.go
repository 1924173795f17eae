package call

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
)

// Apply folds in the session's next entry. Nothing in an entry's body makes it fail.
func (l *Ledger) Apply(e evidence.Entry) error {
	l.makeRoom()
	l.now = Stamp{e.Seq, e.Time}
	l.changed.session = true
	if !Kept(e.Kind) { // an erasure's own entries say only what was already so
		l.FirstEntry, l.LastEntry = cmp.Or(l.FirstEntry, e.Seq), e.Seq
	}
	if e.Erased() {
		return nil
	}
	if k, known := kinds[e.Kind]; known {
		l.fail(k.fold(l, e))
	} else {
		l.fail(fmt.Errorf("its kind %q is unknown to this build", e.Kind))
	}
	if l.err != nil {
		return fmt.Errorf("entry %d: %w", e.Seq, l.err)
	}
	return nil
}

// change edits a call whose event the log holds.
func (l *Ledger) change(id string, edit func(*Call)) {
	c := l.Call(id)
	if c == nil || c.Seq == 0 || c.Erased != nil {
		l.fail(fmt.Errorf("the log holds no call %s", id))
		return
	}
	edit(c)
	l.derive(c)
}

func (l *Ledger) changeException(id string, latest Stamp, edit func(*Exception)) {
	x := l.namedException(id, latest)
	if x == nil || x.Session != l.ID {
		l.fail(fmt.Errorf("the session has no exception %s", id))
		return
	}
	edit(x)
	l.changed.exceptions[id] = x
}

func foldSignature(l *Ledger, e evidence.Entry) error {
	s, _, err := evidence.ParseSignature(e)
	if err != nil {
		return err
	}
	switch s.Act {
	case evidence.ActDecide:
		l.change(e.Key, func(c *Call) { c.Signatures = append(c.Signatures, s) })
	case evidence.ActNote:
		l.change(e.Key, func(c *Call) { c.Notes = append(c.Notes, s) })
	case evidence.ActDispose:
		signedFor := Stamp{min(s.Subject.Entry, e.Seq-1), e.Time}
		l.changeException(e.Key, signedFor, func(x *Exception) { l.dispose(x, s) })
	default:
		return fold.UnknownAct(s.Act)
	}
	return nil
}

func foldOwner(l *Ledger, e evidence.Entry) error {
	return fold.With(e, func(o Owner) {
		if l.Call(e.Key) != nil {
			l.change(e.Key, func(c *Call) { c.Owner = o.User })
		} else {
			l.changeException(e.Key, l.now, func(x *Exception) { x.Owner, x.Due = o.User, o.Due })
		}
	})
}

func (l *Ledger) merged(m Merge) {
	switch {
	case m.Part:
		l.Joining = m.Into
		l.deriveListed(m.Calls, func(c *Call) { c.Merged = true })
	case l.Joining != "": // its parts have listed every call
		l.MergedInto, l.Joining = m.Into, ""
	default:
		l.MergedInto = m.Into
		l.deriveSince(time.Time{})
	}
}

func (l *Ledger) assigned(a Assignment) {
	l.Workflow, l.StartedBy = a.Workflow, a.StartedBy
	if whole := !a.Part && len(a.Calls) == 0; whole {
		l.deriveSince(time.Time{})
		return
	}
	l.deriveAwaitingResult()
	l.deriveListed(a.Calls, func(*Call) {})
}

func (l *Ledger) instructed(i Instruction) {
	if i.Stop != 0 {
		l.halt(i.Stop)
	}
	if i.Message != "" && !slices.Contains(l.Messengers, i.By) {
		l.Messengers = append(l.Messengers, i.By)
	}
}
