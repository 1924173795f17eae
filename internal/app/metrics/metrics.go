// Package metrics shows an engine to Prometheus. Its own metrics have only the labels that the code lists,
// so that no text from an agent, a person or a policy can reach them.
package metrics

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// patience is half of Prometheus's default timeout, so that a store that hangs shows as down.
const patience = 5 * time.Second

// Handler serves the metrics. Each scrape reads the store, so every replica reports the whole service.
// The counters begin at the entry from.
func Handler(e *node.Node, from int64, log *slog.Logger) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{e, newCounters(from), log})
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

type collector struct {
	*node.Node
	counters *counters
	log      *slog.Logger
}

type gauge struct {
	name, help string
	value      float64
}

// Describe describes nothing, since what Collect can give depends on the store.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out what it cannot read, so that an unknown figure never reads as zero.
func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	gauges, err := c.read(ctx)
	if err != nil {
		c.log.Warn("the store was not read for the metrics", "error", err)
	}
	for _, g := range append(gauges,
		gauge{"leader", "1 if this process watches and sends.", flag(c.Watcher.Leading())},
		gauge{"store_up", "1 if this process can use the store.", flag(err == nil && c.Fault() == nil)},
	) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("holdpoint_"+g.name, g.help, nil, nil), prometheus.GaugeValue, g.value)
	}
	if err := c.counters.catchUp(ctx, c.Store.Reader); err != nil {
		c.log.Warn("the counters lag behind the log", "error", err)
	}
	c.counters.collect(out)
}

func (c collector) read(ctx context.Context) ([]gauge, error) {
	s := c.Store
	state, err := s.Service(ctx)
	if err != nil {
		return nil, err
	}
	h, errHealth := health.Read(ctx, s.Reader, state, s.Now())
	pending, errPending := s.Pending(ctx)
	_, ungoverned, errUngoverned := s.UngovernedQueue(ctx, store.Page{Limit: 1})
	outbox, errOutbox := s.Outbox(ctx)
	coverage, errCoverage := s.Coverage(ctx)
	entries, errEntries := s.Size(ctx)
	replicas, errReplicas := s.Replicas(ctx)
	published, errPublished := s.LastScheduled(ctx)
	if errors.Is(errPublished, store.ErrNotFound) {
		errPublished = nil
	}
	err = errors.Join(errHealth, errPending, errUngoverned, errOutbox, errCoverage, errEntries, errReplicas, errPublished)
	if err != nil {
		return nil, err
	}
	pulse := h.Pulse
	if pulse == nil {
		return nil, errors.New("the watcher has never run")
	}
	if !s.Replicated() {
		replicas = 1
	}
	age := func(t time.Time) float64 {
		if t.IsZero() {
			return 0
		}
		return max(s.Now().Sub(t).Seconds(), 0)
	}
	gauges := []gauge{
		{"pending_calls", "Calls that wait for people.", float64(pending.Calls)},
		{"oldest_pending_age_seconds", "Time since the oldest call that waits for people was attempted.", age(pending.Oldest)},
		{"ungoverned_calls", "Calls that wait in sessions outside every workflow.", float64(ungoverned)},
		{"outbox_depth", "Answers that are decided, and that history has yet to show.", float64(outbox.Calls)},
		{"oldest_outbox_age_seconds", "Time since the oldest answer in the outbox was decided.", age(outbox.Oldest)},
		{"open_exceptions", "Exceptions that need a disposition.", float64(coverage.Exceptions)},
		{"emergency_stops", "Emergency stops in force.", float64(len(state.Stops))},

		{"reads_used", "Reads of the platform in the last minute.", float64(pulse.Reads)},
		{"reads_allowed", "The leader's budget of reads for a minute.", float64(pulse.Budget)},
		{"sync_lag_seconds", "Time since the history of an active session was last read, at worst.", float64(pulse.Lag)},
		{"active_sessions", "Sessions that are being followed.", float64(pulse.Following)},
		{"streams", "Event streams in use.", float64(pulse.Streams)},
		{"sessions_behind", "Sessions with events that history has yet to show.", float64(coverage.Behind)},
		{"platform_up", "0 during an outage of the platform.", flag(h.Outage == "")},
		{"clock_skew_seconds", "How far the leader's clock is ahead of the platform's.", float64(pulse.Skew)},

		{"pulse_age_seconds", "Time since the leader's last sign of life.", age(pulse.Time)},
		{"leader_start_time_seconds", "When the latest leader took over, in Unix time.", float64(state.SenderSince.Unix())},
		{"replicas", "Servers that run on this store.", float64(replicas)},
		{"observing", "1 if the service only observes.", flag(h.Observing)},
		{"policy_differs", "1 if this process's policy file has not been taken up.", flag(c.PolicyDiffers(state))},
		{"failing_channels", "Channels on which notices are not getting through.", float64(len(h.Channels))},
		{"checkpoint_folder_failing", "1 while scheduled checkpoints are not reaching their folder.", flag(h.Folder != nil)},
		{"log_entries", "Entries in the log.", float64(entries)},
	}
	if !published.Time.IsZero() {
		gauges = append(gauges, gauge{"checkpoint_age_seconds", "Time since the last scheduled checkpoint.", age(published.Time)})
	}
	return gauges, nil
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
