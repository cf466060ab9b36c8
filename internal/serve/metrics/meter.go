// Package metrics counts what an instance does, for Prometheus and for the dashboard.
//
// Tasks count in plain integers, and those reach this package once a commit. So work
// that was undone is not counted, and a record costs no atomic operation. Labels are
// the names of steps, stores and topics, and never come from the data.
package metrics

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore/checkpoint"
	"github.com/weirstream/weir/internal/task"
)

// A Meter lasts as long as its instance runs. Any goroutine may use it.
type Meter struct {
	Started  time.Time
	Redis    checkpoint.Counts
	Troubles *host.Troubles

	settings *config.Settings
	registry *prometheus.Registry
	standing atomic.Pointer[engine.Standing]

	processed, in, out, events, cache *prometheus.CounterVec
	latency, endToEnd                 *prometheus.HistogramVec
	commits                           prometheus.Histogram
	aborts, rebalances, restored      prometheus.Counter

	mu            sync.Mutex
	clients       map[string]*prometheus.Registry
	tally         Tally
	history       history
	survey        *Survey
	recent        Recent
	lastResults   time.Time
	lastComplaint time.Time
	rejected      int64
}

// New returns a meter that has counted nothing.
func New(settings *config.Settings) *Meter {
	m := &Meter{
		Started: time.Now(), Troubles: host.NewTroubles(settings.Log()),
		settings: settings, registry: prometheus.NewRegistry(), clients: map[string]*prometheus.Registry{}, tally: newTally(),
	}
	with := promauto.With(m.registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	timings := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2, 18)}, labels)
	}
	m.processed = counters("weir_records_processed_total", "Records of the app's inputs that have been committed.", "topic")
	m.in = counters("weir_step_records_in_total", "Records that a step has taken.", "step")
	m.out = counters("weir_step_records_out_total", "Records that a step has passed on.", "step")
	m.events = counters("weir_record_events_total", "Records that were dead, skipped, late, ignored or retried.", "kind", "step", "reason")
	m.cache = counters("weir_cache_reads_total", "Reads of the stores, by whether the cache had the key.", "result")
	m.latency = timings("weir_read_to_commit_seconds", "Time from a task's first read in an epoch until that epoch's commit.", "stage")
	m.endToEnd = timings("weir_end_to_end_latency_seconds", "Time from the event time of a task's first record in an epoch until that epoch's commit.", "stage")
	m.commits = timings("weir_commit_duration_seconds", "Time that a commit takes.").WithLabelValues().(prometheus.Histogram)
	m.aborts = counters("weir_commit_aborts_total", "Commits that have failed.").WithLabelValues()
	m.rebalances = counters("weir_rebalances_total", "Assignments that the instance has been given.").WithLabelValues()
	m.restored = counters("weir_restored_records_total", "Changelog offsets that have been replayed.").WithLabelValues()
	m.registry.MustRegister(gauges{m})
	m.Publish(&engine.Standing{Unready: "it is starting"})
	return m
}

// Expect starts the counters that alerts rely on at zero, so that their first rise shows.
func (m *Meter) Expect(g *plan.Graph) {
	for _, topic := range g.TopicsWhere((*plan.Topic).IsInput) {
		m.processed.WithLabelValues(topic.Kafka)
	}
	for _, kind := range []task.EventKind{task.Dead, task.Skipped, task.Retried} {
		m.events.WithLabelValues(string(kind), "", "")
	}
}

// Publish replaces the standing, which must not be changed afterwards.
func (m *Meter) Publish(s *engine.Standing) { m.standing.Store(s) }

// maxReasons keeps a reason readable when a broker with a thousand partitions is away.
const maxReasons = 3

// Standing returns the last that was published. Any trouble that has lasted makes it unready.
func (m *Meter) Standing() *engine.Standing {
	s := *m.standing.Load()
	var reasons []string
	if s.Unready != "" {
		reasons = append(reasons, s.Unready)
	}
	for i, trouble := range m.Troubles.Lasting(time.Now()) {
		if i == maxReasons {
			reasons = append(reasons, "the log has more")
			break
		}
		reasons = append(reasons, trouble.String())
	}
	s.Unready = strings.Join(reasons, "; ")
	return &s
}

// Aborted counts a commit that failed.
func (m *Meter) Aborted() { m.aborts.Inc() }

// Replayed counts changelog offsets.
func (m *Meter) Replayed(offsets int64) { m.restored.Add(float64(max(offsets, 0))) }

// Restored notes the end of a task's restore.
func (m *Meter) Restored(id plan.TaskID, records int64, took time.Duration) {
	if hook := m.settings.Hooks.OnRestore; hook != nil {
		hook(config.Restore{Task: config.Task(id), Records: records, Took: took})
	}
}

// Rebalanced counts an assignment.
func (m *Meter) Rebalanced(active, standby []plan.TaskID) {
	convert := func(ids []plan.TaskID) (tasks []config.Task) {
		for _, id := range ids {
			tasks = append(tasks, config.Task(id))
		}
		return tasks
	}
	m.rebalances.Inc()
	if m.settings.Hooks.OnRebalance != nil {
		m.settings.Hooks.OnRebalance(convert(active), convert(standby))
	}
}

// Committed counts the work of a commit.
func (m *Meter) Committed(g *plan.Graph, epochs []*task.Epoch, began, ended time.Time) {
	m.commits.Observe(ended.Sub(began).Seconds())
	var records int64
	m.mu.Lock()
	for _, epoch := range epochs {
		records += m.countEpoch(epoch, ended)
		m.complain(epoch, ended)
	}
	m.keepRecent(g, epochs, ended)
	m.mu.Unlock()
	if hook := m.settings.Hooks.OnCommit; hook != nil {
		hook(config.Commit{Records: records, Took: ended.Sub(began)})
	}
}

func (m *Meter) countEpoch(epoch *task.Epoch, ended time.Time) (records int64) {
	for _, flow := range epoch.Counts.Flows {
		node := flow.Node
		m.in.WithLabelValues(node.Label).Add(float64(flow.In))
		m.out.WithLabelValues(node.Label).Add(float64(flow.Out))
		m.tally.In[node.Label] += float64(flow.In)
		m.tally.Out[node.Label] += float64(flow.Out)
		if node.Kind == plan.Source && node.Topic.IsInput() {
			m.processed.WithLabelValues(node.Topic.Kafka).Add(float64(flow.In))
			records += flow.In
		}
	}
	for event, n := range epoch.Counts.Events {
		m.events.WithLabelValues(string(event.Kind), event.Step, event.Reason).Add(float64(n))
	}
	m.cache.WithLabelValues("hit").Add(float64(epoch.Counts.CacheHits))
	m.cache.WithLabelValues("miss").Add(float64(epoch.Counts.CacheMisses))
	if !epoch.FirstRead.IsZero() {
		latency := ended.Sub(epoch.FirstRead).Seconds()
		m.latency.WithLabelValues(epoch.Task.Stage).Observe(latency)
		m.endToEnd.WithLabelValues(epoch.Task.Stage).Observe(max(0, ended.Sub(epoch.FirstTime).Seconds()))
		m.tally.Records, m.tally.Waited = m.tally.Records+float64(records), m.tally.Waited+latency*float64(records)
	}
	return records
}

// complain logs a sample of the failures, as a flood of bad records must not flood the log.
func (m *Meter) complain(epoch *task.Epoch, now time.Time) {
	counts, log := &epoch.Counts, m.settings.Log()
	m.rejected += counts.Events[task.Event{Kind: task.Dead}] + counts.Events[task.Event{Kind: task.Skipped}]
	if len(counts.Complaints) == 0 || now.Sub(m.lastComplaint) < time.Second {
		return
	}
	m.lastComplaint = now
	for _, complaint := range counts.Complaints {
		if panicked, ok := errors.AsType[*task.PanicError](complaint); ok {
			log.Debug("a handler panicked", "stack", string(panicked.Stack))
		}
		log.Warn("a record could not be processed", "error", complaint, "policy", m.settings.OnError, "soFar", m.rejected)
	}
}
