package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// A stop or a policy is in force from its entry on: no call is answered, granted or signed before it
// has been judged by it. A round then brings it to all the open calls, in steps. The first step shares
// the entry's transaction, and whoever made the entry takes those of the next moment. The sender's Tick takes the rest.
// What would undo a round, a release or the next policy, finishes it first, or is refused.

// round is a pass over the open calls that have been judged.
type round string

const (
	haltWaiting round = "stop"   // applies the stops in force
	judgeAgain  round = "policy" // brings verdicts up to the present policy and mode
)

// roundPlace is the call with which a round goes on.
type roundPlace struct {
	Session string `json:"session"`
	Seq     int64  `json:"seq"`
}

// unfinishedRounds holds the place of each round that has not ended, under its name.
const unfinishedRounds store.Notes[roundPlace] = "round"

// begin takes a round's first step. It starts over one that is under way.
func (o op) begin(r round) { o.stepFrom(r, roundPlace{}, o.Spent) }

// errRoundUnfinished refuses what would undo a round that only another process can finish.
const errRoundUnfinished authority.Refusal = "Some waiting calls have yet to be judged by the policy in force, " +
	"which takes the store's rules in Go. Let the program that has them run, then try again."

// finish takes all that is left of a round. After Gate.finish, that is only one which has begun since.
// A stop's round needs no Go rules, so it always ends.
func (o op) finish(r round) error {
	if from := unfinishedRounds.In(o.Tx, string(r)); from != nil {
		o.stepFrom(r, *from, func() bool { return false })
	}
	if r.isUnfinished(o.Tx) {
		return errRoundUnfinished
	}
	return nil
}

func (r round) isUnfinished(tx *store.Tx) bool { return unfinishedRounds.In(tx, string(r)) != nil }

// stepFrom goes on with a round until the step is spent, and reports whether this process can do more.
func (o op) stepFrom(r round, from roundPlace, spent func() bool) (more bool) {
	cannotJudge := r == judgeAgain && o.gate.lacksGoRules(o.Service())
	byEntry := func(a, b *call.Call) int { return cmp.Compare(a.Seq, b.Seq) } // as the place is, and unlike their times
	for _, session := range o.OpenSessions(from.Session) {
		l := o.Ledger(session)
		for _, c := range slices.SortedFunc(slices.Values(l.AwaitingResult()), byEntry) {
			if passed := session == from.Session && c.Seq < from.Seq; passed || c.Verdict == nil {
				continue
			}
			leftToSender := cannotJudge && o.needsVerdict(l, c)
			if leftToSender || spent() {
				unfinishedRounds.Put(o.Tx, string(r), roundPlace{session, c.Seq})
				return !leftToSender
			}
			o.visit(r, l, c)
		}
	}
	unfinishedRounds.Delete(o.Tx, string(r))
	return false
}

func (o op) visit(r round, l *call.Ledger, c *call.Call) {
	if r == judgeAgain {
		o.judge(l, c)
	} else if o.isStopped(l, c) {
		o.halt(l, c)
	}
}

// leftToRound returns a test for the calls that only wait for a person under an earlier policy, while a round
// is on its way to them. Reads that judged such calls themselves would add up to one long transaction.
func (o op) leftToRound(l *call.Ledger) func(*call.Call) bool {
	underWay := sync.OnceValue(func() bool { return judgeAgain.isUnfinished(o.Tx) })
	return func(c *call.Call) bool {
		return c.Waiting() && c.Verdict.Policy != o.policy.Version() && !c.Stale && o.stopOf(l) == nil && underWay()
	}
}

// goOn takes steps of a round, if it is unfinished, for as long as again says so.
func (g *Gate) goOn(ctx context.Context, r round, again func() bool) error {
	if _, err := unfinishedRounds.Get(ctx, g.store.Reader, string(r)); errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return g.inSteps(ctx, func(o op) (more bool, _ error) {
		from := unfinishedRounds.In(o.Tx, string(r))
		return from != nil && o.stepFrom(r, *from, o.Spent) && again(), nil
	})
}

// finish goes before a transaction that calls op.finish, so that this one stays short. It leaves any failure to it.
func (g *Gate) finish(r round) {
	defer g.signal()
	_ = g.goOn(context.Background(), r, func() bool { return true })
}

// hurryTime is how long whoever has begun a round goes on with it. Any but a long queue is done by then.
const hurryTime = 400 * time.Millisecond

// hurry follows the commit of a round's first step. Its entry stands whatever happens here.
func (g *Gate) hurry(r round) {
	g.signal() // for what the first step has decided
	defer g.signal()
	ends := time.Now().Add(hurryTime)
	_ = g.goOn(context.Background(), r, func() bool { return time.Now().Before(ends) }) // Tick would fail too, and report it
}

// advanceRounds takes one step of each unfinished round, so that the sender's other chores go between them.
func (g *Gate) advanceRounds(ctx context.Context) error {
	return errors.Join(g.goOn(ctx, haltWaiting, g.tickAgain), g.goOn(ctx, judgeAgain, g.tickAgain))
}

// tickAgain leaves the next step of some work to the next Tick, and asks for that.
func (g *Gate) tickAgain() (goOn bool) {
	g.signal()
	return false
}
