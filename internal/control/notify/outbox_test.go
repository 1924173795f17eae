package notify_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

const locked = "An account was locked"

func TestRetriesKeepTheirIDAcrossARestart(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		d := hookDesk(t, config)
		d.hook.refuses(http.StatusBadGateway)
		c := d.Ask("other", `{}`)
		id := d.posts(0, waits)[0].id()
		d.posts(4 * time.Second)
		d.posts(time.Second, waits)
		d.posts(9 * time.Second)
		if got := d.troubles(); len(got) != 1 || got[0].Cause != "the server answered 502 Bad Gateway" {
			t.Errorf("the troubles are %+v", got)
		}

		d.Ask("other", `{}`) // which must not hide under an id that the receiver may have seen
		d.restart()
		d.hook.answers(nil)
		if again := d.posts(time.Second, waits)[0].id(); again != id {
			t.Errorf("the id changed from %s to %s", id, again)
		}
		want := []service.Notice{
			{
				Channel: "webhook", Topic: "call.waiting", Count: 1, Entries: []int64{c.Now().Verdict.Seq}, Tries: 3,
				Outcome: service.NoticeSent,
			},
		}
		if diff := cmp.Diff(want, d.recorded()); diff != "" || len(d.troubles()) > 0 {
			t.Errorf("troubles %v; the log differs:\n%s", d.troubles(), diff)
		}
		if next := d.posts(time.Minute, waits)[0].id(); next == id {
			t.Error("two notices share an id")
		}
		d.restart()
		d.posts(time.Minute)
	})
}

func TestANoticeCutOffInFlightIsSentAgain(t *testing.T) {
	d := hookDesk(t, storetest.SQLite(t))
	ctx, die := context.WithCancel(t.Context())
	d.hook.answers(func(_ http.ResponseWriter, r *http.Request) {
		die()
		<-r.Context().Done()
	})
	d.Ask("other", `{}`)
	d.Must(d.notifier.Pass(ctx))
	first := d.hook.take()[0]

	d.hook.answers(nil)
	d.restart()
	if again := d.posts(time.Minute, waits)[0]; again.id() != first.id() {
		t.Errorf("the id changed from %s to %s", first.id(), again.id())
	}
}

func TestRetryAfterPausesEveryTopic(t *testing.T) {
	d := hookDesk(t, storetest.SQLite(t))
	d.hook.refuses(http.StatusTooManyRequests, "Retry-After", "300")
	d.Ask("other", `{}`)
	d.lock("qa")
	d.posts(0, waits)
	d.hook.answers(nil)
	d.posts(299 * time.Second)
	d.posts(time.Second, waits, locked)
}

func TestANoticeFailsAfterADay(t *testing.T) {
	d := hookDesk(t, storetest.SQLite(t))
	d.hook.Close()
	d.lock("qa")
	d.after(0)
	if d.after(23 * time.Hour); len(d.recorded()) > 0 {
		t.Fatalf("gave up early: %+v", d.recorded())
	}
	d.after(time.Hour)
	d.after(time.Hour)
	if got := d.recorded(); len(got) != 1 || got[0].Outcome != service.NoticeFailed || got[0].Tries != 3 ||
		got[0].Cause != "the connection was refused" {
		t.Errorf("the log has %+v", got)
	}
	if len(d.troubles()) != 1 {
		t.Error("the failure is not on show")
	}
	if d.Pass(24 * time.Hour); len(d.troubles()) != 0 {
		t.Error("the failure is on show for ever")
	}
}

func TestANoticeOfACallThatNoLongerWaitsIsDropped(t *testing.T) {
	d := hookDesk(t, storetest.SQLite(t))
	d.hook.refuses(http.StatusServiceUnavailable)
	c := d.Ask("other", `{}`)
	d.posts(0, waits)
	d.hook.answers(nil)
	ended, stays := d.Ask("other", `{}`), d.Ask("other", `{}`)
	d.posts(0)
	c.Terminate()
	ended.Terminate()
	if got := decode[payload](t, d.posts(time.Minute, waits)[0]).Data.URL; got != consoleURL+"/calls/"+stays.Session+"/"+stays.ID {
		t.Errorf("the link is %s", got)
	}
	if got := d.recorded(); len(got) != 2 || got[0].Outcome != service.NoticeDropped {
		t.Errorf("the log has %+v", got)
	}
}

func TestABurstBecomesAFewDigests(t *testing.T) {
	d := hookDesk(t, storetest.SQLite(t))
	for range 60 {
		d.burst(5, "other")
		d.after(2 * time.Second)
	}
	d.after(2 * time.Minute)
	var counts []int
	for _, p := range d.hook.take() {
		counts = append(counts, decode[payload](t, p).Data.Count)
	}
	if want := []int{5, 40, 75, 150, 30}; !slices.Equal(counts, want) {
		t.Errorf("the digests count %v calls, want %v", counts, want)
	}

	// A digest with more calls than it lists is dropped once none waits.
	d.burst(60, "other")
	d.posts(0)
	d.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	d.posts(2*time.Minute, "An emergency stop has begun")
}

func TestSwitchingOnTellsWhatStandsAndNoHistory(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		d := newDesk(t, config)
		d.Start(gatetest.Policy, false)
		d.Ask("update", `{}`)
		d.Pass(25 * time.Hour)
		d.Must(d.Gate.Tick(t.Context()))
		d.lock("qa")
		d.Ask("other", `{}`).Terminate()
		d.burst(3, "other")
		d.exception(d.Session())
		standing := []string{"3 calls have started to wait for a signature", "An exception needs a disposition"}
		d.on(d.webhook()).posts(0, standing...)
		d.posts(2 * time.Minute)

		d.lock("qa")
		d.posts(8*24*time.Hour, standing...)
	})
}

func TestTwoNotifiersSendOnce(t *testing.T) {
	d := hookDesk(t, storetest.SQLite(t))
	other := notify.New(d.Store, d.channels, consoleURL, d.log)
	d.Must(other.Pass(t.Context()))
	d.Ask("other", `{}`)
	d.Must(other.Pass(t.Context()))
	d.posts(0, waits)
	d.posts(2 * time.Minute)
}

func TestADeadChannelHoldsUpNothingElse(t *testing.T) {
	d, dead := newDesk(t, storetest.SQLite(t)), newHookServer(t)
	d.Start(gatetest.Policy, false)
	stuck, arrived := make(chan struct{}), make(chan struct{})
	dead.answers(func(_ http.ResponseWriter, r *http.Request) {
		close(stuck)
		<-r.Context().Done()
	})
	d.hook.answers(func(http.ResponseWriter, *http.Request) { arrived <- struct{}{} })
	d.on(d.must(notify.Slack(dead.url)), d.webhook())
	d.lock("qa")

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- d.notifier.Run(ctx) }()
	<-stuck
	<-arrived
	d.Ask("search", `{}`).Deliver()
	d.Ask("other", `{}`)
	<-arrived
	stop()
	d.Must(<-stopped)
	if got := d.troubles(); len(got) > 0 {
		t.Errorf("the others waited until the dead channel timed out: %+v", got)
	}
}

// BenchmarkFollow follows a stretch of the log in which 10,000 calls were made, and sends its
// notices by e-mail to 10 reviewers.
func BenchmarkFollow(b *testing.B) {
	for name, tool := range map[string]string{"answered by rule": "search", "waiting": "other"} {
		b.Run(name, func(b *testing.B) {
			d := newDesk(b, storetest.SQLite(b))
			d.Start(gatetest.Policy, false)
			for i := range 10 {
				d.account("reviewer-"+string(rune('a'+i)), "reviewer")
			}
			d.on(d.email())
			for b.Loop() {
				b.StopTimer()
				for range 100 {
					d.burst(100, tool)
				}
				d.Pass(2 * time.Minute)
				b.StartTimer()
				d.Must(d.notifier.Pass(b.Context()))
			}
			b.ReportMetric(float64(len(d.mail.take()))/float64(b.N), "mails/op")
		})
	}
}
