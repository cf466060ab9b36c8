package metrics

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/plugin/kprom"

	"github.com/weirstream/weir/internal/wire/record"
)

// Client returns the option that measures a Kafka client, in place of the last one
// with that role.
func (m *Meter) Client(role string) kgo.Opt {
	registry := prometheus.NewRegistry()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clients[role] = registry
	return kgo.WithHooks(kprom.NewMetrics("weir", kprom.Subsystem("kafka"), kprom.Registry(registry), kprom.WithStaticLabel(prometheus.Labels{"client": role})))
}

// Gather returns the instance's metrics, and those of Prometheus's default registry.
func (m *Meter) Gather() ([]*dto.MetricFamily, error) {
	all := prometheus.Gatherers{m.registry, prometheus.DefaultGatherer}
	m.mu.Lock()
	for _, registry := range m.clients {
		all = append(all, registry)
	}
	m.mu.Unlock()
	families, err := all.Gather()
	// The buffers are Weir's own, so the clients' say nothing.
	return slices.DeleteFunc(families, func(f *dto.MetricFamily) bool { return strings.HasPrefix(f.GetName(), "weir_kafka_buffered_") }), err
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	ready             = gauge("weir_ready", "Whether the instance is in the group, with no restore or warm-up pending, and nothing failing.")
	failures          = gauge("weir_failures", "Things that have been failing for 10 seconds or more, and are tried again.")
	failing           = gauge("weir_failing_seconds", "How long something has been failing that is tried again, from 10 seconds on.", "action", "topic", "partition")
	tasks             = gauge("weir_tasks", "Tasks on the instance.", "role")
	lag               = gauge("weir_lag_records", "Offsets after the committed one, in each partition that the instance reads.", "topic", "partition")
	watermark         = gauge("weir_watermark_timestamp_seconds", "The committed watermark of each partition that the instance reads.", "topic", "partition")
	restoreLeft       = gauge("weir_restore_remaining_records", "Changelog offsets that the instance's tasks have still to replay.", "role")
	storeBytes        = gauge("weir_store_bytes", "A store's size on the instance's disk.", "store")
	checkpointAge     = gauge("weir_checkpoint_age_seconds", "Time since the last local checkpoint.")
	savepointAt       = gauge("weir_savepoint_timestamp_seconds", "When the newest scheduled savepoint was taken, or 0. Only the instance that takes them has it.")
	savepointFailures = gauge("weir_savepoint_failures", "Tries in a row to take or prune savepoints that have failed.")
	redisCalls        = gauge("weir_redis_checkpoints_total", "Uploads of checkpoints, to Redis or another storage, and restores from them.", "operation", "result")
	redisBytes        = gauge("weir_redis_bytes_total", "Bytes of checkpoints sent and read.", "operation")
)

// gauges describes nothing in advance, as its series come and go with the tasks.
type gauges struct{ *Meter }

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (m gauges) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	s, survey := m.Standing(), m.Survey()
	if s.Unready == "" {
		set(ready, 1)
	} else {
		set(ready, 0)
	}
	lasting := m.Troubles.Lasting(time.Now())
	set(failures, float64(len(lasting)))
	for _, t := range lasting {
		var partition string
		if t.Topic != "" {
			partition = strconv.Itoa(int(t.Partition))
		}
		set(failing, time.Since(t.Since).Seconds(), t.Action, t.Topic, partition)
	}
	held, left := map[bool]float64{}, map[bool]float64{}
	for _, t := range s.Tasks {
		held[t.Standby], left[t.Standby] = held[t.Standby]+1, left[t.Standby]+float64(t.Left)
		for _, in := range survey.Inputs[t.ID] {
			if t.Standby {
				break
			}
			partition := strconv.Itoa(int(t.ID.Partition))
			set(lag, float64(in.Lag), in.Topic, partition)
			if in.Watermark != record.NoTime {
				set(watermark, float64(in.Watermark)/1000, in.Topic, partition)
			}
		}
	}
	for standby, role := range map[bool]string{false: "active", true: "standby"} {
		set(tasks, held[standby], role)
		set(restoreLeft, left[standby], role)
	}
	if !s.LastFlush.IsZero() {
		set(checkpointAge, time.Since(s.LastFlush).Seconds())
	}
	if s.Saving != nil {
		set(savepointAt, float64(max(s.Saving.Newest.UnixMilli(), 0))/1000)
		set(savepointFailures, float64(s.Saving.Failures))
	}
	for store, bytes := range survey.StoreBytes {
		set(storeBytes, float64(bytes), store)
	}
	if m.settings.Redis.Given() || m.settings.Checkpoints.Given() {
		m.collectRedis(out)
	}
}

func (m *Meter) collectRedis(out chan<- prometheus.Metric) {
	count := func(desc *prometheus.Desc, n *atomic.Int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n.Load()), labels...)
	}
	count(redisCalls, &m.Redis.Bases, "upload", "base")
	count(redisCalls, &m.Redis.Deltas, "upload", "delta")
	count(redisCalls, &m.Redis.UploadFailures, "upload", "failed")
	count(redisCalls, &m.Redis.Restores, "restore", "done")
	count(redisCalls, &m.Redis.RestoreFailures, "restore", "failed")
	count(redisBytes, &m.Redis.UploadedBytes, "upload")
	count(redisBytes, &m.Redis.RestoredBytes, "restore")
}
