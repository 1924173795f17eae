package audit_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
)

func (d *desk) gaps() audit.Gaps {
	d.t.Helper()
	gaps, err := audit.FindGaps(d.t.Context(), d.Store.Reader)
	d.Must(err)
	return gaps
}

// nextPeriod closes a review of the period up to now, and opens the next.
func (d *desk) nextPeriod() *store.Document {
	d.Pass(time.Second)
	closed, _ := d.freeze()
	d.Must(d.SignDocument("lead", closed.Entry, evidence.NoIssues))
	d.scope.Period = period.Period{From: closed.Period.Until}
	d.Pass(time.Minute)
	return closed
}

func (d *desk) note(c gatetest.Call, decision string) {
	d.t.Helper()
	held := c.Now()
	d.Must(gatetest.Sign(d.Gate, "qa", evidence.Statement{
		Act: evidence.ActNote, Decision: decision, Reason: "Read the output.",
		Subject: evidence.Subject{Session: c.Session, Call: c.ID, InputDigest: held.InputDigest, Entry: held.NoteEntry()},
	}))
}

func (d *desk) says(review *audit.Review, words string) {
	d.t.Helper()
	if !slices.ContainsFunc(review.Items, func(item audit.Item) bool { return strings.Contains(item.Text, words) }) {
		d.t.Errorf("no item says %q: %+v", words, review.Items)
	}
}

func TestADecisionIsInTheReviewOfWhenItWasSigned(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		d := newDesk(t, config)
		waiting, expiring := d.Ask("close", `{}`), d.Ask("update", `{}`)
		ran := d.Attempt(d.Session(), "search", `{}`, gatetest.Allowed).Result(false)
		denied := d.Attempt(d.Session(), "update", `{"deviation_id": "DEV-1"}`, gatetest.Denied)
		first := d.nextPeriod()

		d.refused(gatetest.Sign(d.Gate, "owner", gatetest.Deciding(waiting.Now(), wire.Allow, "Mine.")), "no such role")
		waiting.Sign("qa", wire.Allow, "Read.")
		d.note(ran, evidence.Issues)
		denied.Dispose("qa", "Expected.")
		d.Pass(2 * day)
		d.Must(d.Gate.Tick(t.Context()))
		gaps := d.gaps()
		if gaps.Recent.Count != 2 || gaps.Passed.Count != 0 || gaps.Late[first.Entry] != 1 || expiring.Now().Decision == nil {
			t.Errorf("before the next review, the gaps are %+v", gaps)
		}

		_, next := d.freeze()
		d.lists(next, kinds{
			audit.Decisions: 1, audit.Carried: 1, audit.IssueNoted: 1, audit.Refused: 1, audit.Exception: 1, audit.Unanswered: 1,
		})
		d.says(next, "QA reviewer (qa) signed 1 approval, 1 disposition, 1 note.")
		if gaps := d.gaps(); gaps.Recent.Count+gaps.Passed.Count+len(gaps.Late) != 0 {
			t.Errorf("after it, the gaps are %+v", gaps)
		}

		d.scope.Record = denied.Now().RecordKey()
		_, ofRecord := d.freeze()
		d.says(ofRecord, "signed 1 disposition.")
	})
}

func TestADecisionBetweenTwoReviewsIsCounted(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t))
	d.nextPeriod()
	d.slowly(d.Ask("close", `{}`), "qa")
	signed := d.Store.Now()
	d.Pass(day)
	d.scope.Period.From = d.Store.Now()
	d.freeze()
	if passed := d.gaps().Passed; passed.Count != 1 || !passed.First.Equal(signed) {
		t.Errorf("the reviews are said to have passed over %+v", passed)
	}
}

func TestAnAddendumTakesInWhatTheFirstEditionLeftOut(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t))
	waiting := d.Ask("close", `{}`)
	d.nextPeriod()
	waiting.Sign("qa", wire.Allow, "Read.")
	d.slowly(d.Ask("close", `{}`), "qa")
	d.Pass(time.Second)
	d.scope.Period.Until = d.Store.Now()
	size, err := d.Store.Size(t.Context())
	d.Must(err)
	old, review := d.read(d.Gate.Freeze(evidence.KindAudit, &audit.Review{
		Heading: service.Heading{Title: "January", Scope: d.scope, By: "qa", Frozen: d.Store.Now(), Entries: size},
		Draw:    audit.Draw{Size: 5},
	}))
	if gaps := d.gaps(); gaps.Late[old.Entry] != 1 || len(review.Signs()) >= len(audit.Signs) {
		t.Errorf("the gaps are %+v, and it is said to have looked for %d signs", gaps, len(review.Signs()))
	}
	_, late := d.read(freeze.Addendum(t.Context(), d.Gate, "qa", old.Entry))
	d.says(late, "signed 1 approval.")
	if _, err := freeze.Addendum(t.Context(), d.Gate, "qa", old.Entry); !errors.Is(err, audit.ErrNothingLate) || d.gaps().Passed.Count > 0 {
		t.Errorf("a second addendum gave %v, with the gaps %+v", err, d.gaps())
	}
}

func TestAnEarlierReviewIsCitedByItsLatestConclusion(t *testing.T) {
	addendum := func(d *desk, entry int64) int64 {
		d.late(d.Session(), "sevt_late", gatetest.Allowed)
		late, _ := d.read(freeze.Addendum(d.t.Context(), d.Gate, "qa", entry))
		return late.Entry
	}
	for want, since := range map[string]func(*desk, int64, gatetest.Call){
		"which found no issues":       func(*desk, int64, gatetest.Call) {},
		"a later note found issues":   func(d *desk, _ int64, sampled gatetest.Call) { d.note(sampled, evidence.Issues) },
		"was not closed. QA reviewer": func(d *desk, entry int64, _ gatetest.Call) { addendum(d, entry) },
		"whose addendum in entry": func(d *desk, entry int64, _ gatetest.Call) {
			d.Must(d.SignDocument("lead", addendum(d, entry), evidence.Issues))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, storetest.SQLite(t))
			sampled := d.Attempt(d.Session(), "search", `{}`, gatetest.Allowed).Result(false)
			first, _ := d.freeze()
			d.Must(d.SignDocument("lead", first.Entry, evidence.NoIssues))
			since(d, first.Entry, sampled)
			_, again := d.freeze()
			d.says(again, want)
		})
	}
}

func TestAReviewSaysWhoSetThePricesAndQuotesNoCredential(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t))
	d.Must(d.Gate.SetPrices(service.Prices{From: d.Store.Now(), SessionHour: 0.5, Source: "https://buyer:Wq7zK2mP9xL4@contracts.example"}))
	_, review := d.freeze()
	d.says(review, "Someone on the host: Set the prices from 2027-01-13 09:30 +00:00 on: USD 0.5 for a session-hour")
	if text := review.Items[0].Text; strings.Contains(text, "Wq7z") {
		t.Errorf("the review says %q", text)
	}
}
