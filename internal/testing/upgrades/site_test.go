package upgrades

import (
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/memkafka"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

const partitions = 2

// A site runs one version after another over logs in memory, and can stop with work in flight.
type site struct {
	t        *testing.T
	now      time.Time
	cluster  *memkafka.Cluster
	settings config.Settings
	disk     state.MemoryDisk
	graph    *plan.Graph
	down     bool // the service that the relay calls
}

func newSite(t *testing.T) *site {
	s := &site{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), settings: config.Default("app")}
	s.settings.Partitions, s.settings.IdleTimeout, s.settings.Logger = partitions, 0, slog.New(slog.DiscardHandler)
	s.cluster = memkafka.New(func() time.Time { return s.now })
	return s
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) admit(v version) error {
	g, err := plan.Build(func(t *processor.Topology) { v.define(t, &s.down) })
	s.check(err)
	if err := s.cluster.Admit(g, &s.settings, nil); err != nil {
		return err
	}
	s.graph = g
	return nil
}

func (s *site) topic(name string) *plan.Topic { return &plan.Topic{Kafka: s.settings.Topic(name)} }

func (s *site) send(input string, e event) {
	value, _ := codec.Int64.Append(nil, e.id)
	s.cluster.Append(s.topic(input), partition.Of(config.Murmur2, []byte(e.key), partitions), record.Raw{Key: []byte(e.key), Value: value, Time: e.time})
}

// run lets the tasks do all that they can. Halfway, only those that read an input run, and
// no call is answered.
func (s *site) run(halfway bool) {
	s.down = halfway
	env := &task.Env{Host: host.Real, Graph: s.graph, Policy: task.PolicyOf(&s.settings), DB: s.disk.Open()}
	env.Share(s.settings.Memory, s.graph.Tasks())
	var tasks []*task.Task
	for _, id := range s.graph.Tasks() {
		if !halfway || slices.ContainsFunc(s.graph.Stage(id.Stage).Inputs, (*plan.Topic).IsInput) {
			opened, err := s.cluster.OpenTask(env, id, func() {})
			s.check(err)
			defer opened.Close()
			tasks = append(tasks, opened)
		}
	}
	for busy := true; busy; {
		busy = false
		for _, t := range tasks {
			status, err := s.cluster.Run(s.graph, t, task.Unlimited)
			s.check(errors.Join(err, status.Stopped))
			epoch, err := t.Seal(s.now)
			s.check(err)
			if epoch != nil {
				s.check(s.cluster.Commit(epoch))
				t.Committed(epoch, s.now)
			}
			busy = busy || epoch != nil || status.Calling
			runtime.Gosched()
		}
	}
}

func (s *site) read(output string) (results []event) {
	for p := range int32(partitions) {
		for reader := s.cluster.Read(s.topic(output), p, 0); !reader.AtEnd(); {
			raw, _ := reader.Next()
			value, err := codec.Int64.Decode(raw.Value)
			s.check(err)
			results = append(results, event{key: string(raw.Key), id: value})
		}
	}
	return results
}
