package task_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/memkafka"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

const (
	budget    = 32 << 20
	stepLimit = budget / 8
)

type (
	text   = processor.Record[string, string]
	stream = processor.Stream[string, string]
)

func topic(name string) processor.Topic[string, string] {
	return processor.NewTopic(name, codec.String, codec.String)
}

func store(name string) *kstore.Definition[string, string] {
	return kstore.Define(name, codec.String, codec.String)
}

func padded(id, size int) string { return fmt.Sprintf("%d.%s", id, strings.Repeat("x", size)) }

// A rig is one instance, which commits all its tasks at once and weighs each commit.
type rig struct {
	t        *testing.T
	now      time.Time
	cluster  *memkafka.Cluster
	settings config.Settings
	graph    *plan.Graph
	env      *task.Env
	tasks    []*task.Task

	buffer  int64 // each task's, if it is not its share
	crashes bool  // after every commit, with the loss of the disk
	largest int   // commit, in bytes
	halts   int   // commits that have left a step paused
	stopped error
}

func newRig(t *testing.T, partitions int, define func(*processor.Topology)) *rig {
	r := &rig{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), settings: config.Default("app")}
	r.settings.Partitions, r.settings.IdleTimeout, r.settings.Logger = partitions, 0, slog.New(slog.DiscardHandler)
	r.cluster = memkafka.New(func() time.Time { return r.now })
	r.check(r.admit(define))
	t.Cleanup(r.close)
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) admit(define func(*processor.Topology)) error {
	r.close()
	g, err := plan.Build(define)
	r.check(err)
	if err = r.cluster.Admit(g, &r.settings, nil); err == nil {
		r.graph = g
	}
	return err
}

func (r *rig) open() {
	r.close()
	r.env = &task.Env{Host: host.Real, Graph: r.graph, Policy: task.PolicyOf(&r.settings), DB: new(state.MemoryDisk).Open()}
	r.env.Limit(budget, 2)
	r.env.Share(budget, r.graph.Tasks())
	if r.buffer > 0 {
		r.env.BufferBytes.Store(r.buffer)
	}
	for _, id := range r.graph.Tasks() {
		opened, err := r.cluster.OpenTask(r.env, id, func() {})
		r.check(err)
		r.tasks = append(r.tasks, opened)
	}
}

func (r *rig) close() {
	for _, t := range r.tasks {
		t.Close()
	}
	r.tasks = nil
}

func (r *rig) sendTo(input string, partition int, key, value string, time int) {
	r.cluster.Append(&plan.Topic{Kafka: r.settings.Topic(input)}, int32(partition), record.Raw{Key: []byte(key), Value: []byte(value), Time: int64(time)})
}

func (r *rig) send(input, key, value string, time int) { r.sendTo(input, 0, key, value, time) }

// commit lets each task do all that it can, and reports whether there may be more to do.
func (r *rig) commit() (busy bool) {
	r.t.Helper()
	if r.tasks == nil {
		r.open()
	}
	epochs, size := map[*task.Task]*task.Epoch{}, 0
	for _, t := range r.tasks {
		status, err := r.cluster.Run(r.graph, t, task.Unlimited)
		for err == nil && !status.Full && (status.Calling || status.More) {
			runtime.Gosched()
			status, err = r.cluster.Run(r.graph, t, task.Unlimited)
		}
		r.check(err)
		r.stopped, busy = errors.Join(r.stopped, status.Stopped), busy || status.Changed || status.Behind
		epochs[t], err = t.Seal(r.now)
		r.check(err)
	}
	for _, t := range r.tasks {
		epoch := epochs[t]
		if epoch == nil {
			continue
		}
		r.check(r.cluster.Commit(epoch))
		t.Committed(epoch, r.now)
		busy = true
		for _, out := range append(epoch.Records, epoch.Changes...) {
			size += out.Size() + state.RecordOverhead/2
			if s := out.Topic.Backs; s != nil && strings.HasSuffix(s.Name, "-paused") && out.Value != nil {
				r.halts++
			}
		}
	}
	r.largest = max(r.largest, size)
	if r.crashes {
		r.close()
	}
	return busy && r.stopped == nil
}

func (r *rig) run() {
	r.t.Helper()
	for commits := 0; r.commit(); commits++ {
		if commits > 10_000 {
			r.t.Fatal("the tasks never rest")
		}
	}
}

func (r *rig) read(output string) (records []record.Raw) {
	for p := range int32(r.settings.Partitions) {
		for reader := r.cluster.Read(&plan.Topic{Kafka: r.settings.Topic(output)}, p, 0); !reader.AtEnd(); {
			raw, _ := reader.Next()
			records = append(records, *raw)
		}
	}
	return records
}

func (r *rig) values(output string) (values []string) {
	for _, raw := range r.read(output) {
		values = append(values, string(raw.Value))
	}
	return values
}

// valuesByKey leaves out the order among keys, which calls need not keep.
func (r *rig) valuesByKey(output string) (values []string) {
	records := r.read(output)
	slices.SortStableFunc(records, func(a, b record.Raw) int { return bytes.Compare(a.Key, b.Key) })
	for _, raw := range records {
		values = append(values, string(raw.Value))
	}
	return values
}

func (r *rig) reasons() (reasons []string) {
	for _, raw := range r.read("dlq") {
		_, reason := record.CutHeader(record.CloneHeaders(raw.Headers), "weir-reason")
		reasons = append(reasons, string(reason))
	}
	return reasons
}

// expect also checks that no commit has had more than the buffers, the pool and one step.
func (r *rig) expect(outputs, letters int) {
	r.t.Helper()
	r.check(r.stopped)
	if got, reasons := len(r.read("out")), r.reasons(); got != outputs || len(reasons) != letters {
		r.t.Errorf("there are %d outputs and %d letters, want %d and %d: %.300q", got, len(reasons), outputs, letters, reasons[:min(2, len(reasons))])
	}
	if most := budget*14/100 + budget/16 + stepLimit; r.largest > most {
		r.t.Errorf("one commit has %d bytes, and %d are allowed", r.largest, most)
	}
}
