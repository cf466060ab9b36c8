package formats

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/instance/slot"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/memkafka"
	"github.com/weirstream/weir/internal/wire/record"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A site is an app's real tasks and state directory, over logs in memory. A broker
// would not do, as stored data names topics by IDs that a broker cannot be given.
type site struct {
	task.Env
	Settings *config.Settings
	t        *testing.T
	cluster  *memkafka.Cluster
	app      cli.App
	slot     *slot.Slot
}

func newSite(t *testing.T, app cli.App) *site {
	settings := config.Default(app.Name)
	settings.Partitions, settings.IdleTimeout, settings.StateDir, settings.Logger = 2, 0, t.TempDir(), slog.New(slog.DiscardHandler)
	s := &site{t: t, cluster: memkafka.New(func() time.Time { return now }), app: app}
	s.Host, s.Settings, s.Policy = host.Real, &settings, task.PolicyOf(&settings)
	s.check(s.admitAnew())
	return s
}

// admitAnew builds the topology and its codecs again, as a new process would.
func (s *site) admitAnew() error {
	graph, err := plan.Build(s.app.Topology)
	s.check(err)
	if err := s.cluster.Admit(graph, s.Settings, nil); err != nil {
		return err
	}
	s.Graph = graph
	s.Share(s.Settings.Memory, graph.Tasks())
	return nil
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) send(records []feed.Record) {
	for i, r := range records {
		topic := s.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && t.Name == cmp.Or(r.Topic, feed.Input) })[0]
		to := int32(i) % topic.Partitions
		if r.Key != nil {
			to = partition.Of(topic.Partitioner, r.Key, topic.Partitions)
		}
		s.cluster.Append(topic, to, record.Raw{Key: r.Key, Value: r.Value, Time: record.NoTime})
	}
}

// withDisk opens the state directory for a while.
func (s *site) withDisk(use func()) {
	var err error
	s.slot, err = slot.Lock(s.Settings.StateDir, s.Settings.AppID)
	s.check(err)
	defer s.slot.Unlock()
	s.DB, err = state.Open(s.slot.DataDir(), state.Options{Memory: 1 << 20, Log: s.Settings.Logger})
	s.check(err)
	use()
	s.check(s.DB.Flush())
	s.check(s.DB.Close())
}

func everyTask(plan.TaskID) bool { return true }

// run starts the app, lets some of its tasks do all that they can, and stops it.
func (s *site) run(which func(plan.TaskID) bool) {
	s.withDisk(func() {
		loaders, err := s.cluster.OpenGlobals(&s.Env)
		s.check(err)
		for _, loader := range loaders {
			_, err := loader.Load()
			s.check(err)
		}
		var tasks []*task.Task
		for _, id := range s.Graph.Tasks() {
			if which(id) {
				opened, err := s.cluster.OpenTask(&s.Env, id, func() {})
				s.check(err)
				tasks = append(tasks, opened)
			}
		}
		for busy := true; busy; {
			busy = false
			for _, t := range tasks {
				busy = s.epoch(t) || busy
			}
		}
		for _, t := range tasks {
			_, err := t.WriteBack()
			s.check(err)
			t.Close()
		}
	})
}

func (s *site) epoch(t *task.Task) (busy bool) {
	status, err := s.cluster.Run(s.Graph, t, task.Unlimited)
	s.check(err)
	epoch, err := t.Seal(now)
	s.check(err)
	if epoch != nil {
		s.check(s.cluster.Commit(epoch))
		t.Committed(epoch, now)
	}
	return epoch != nil || status.Calling
}

func (s *site) log(topic *plan.Topic, partition int32) (records []record.Raw) {
	for reader := s.cluster.Read(topic, partition, 0); !reader.AtEnd(); {
		r, err := reader.Next()
		s.check(err)
		records = append(records, *r)
	}
	return records
}

// results returns all that the app has written for its users, dead letters included.
func (s *site) results() []string {
	rows := map[string]string{}
	for _, topic := range s.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External && !t.IsInput() && t.Feeds == nil }) {
		for p := range topic.Partitions {
			for _, r := range s.log(topic, p) {
				place := fmt.Sprint(len(rows))
				if s.app.LastPerKey {
					place = topic.Name + string(r.Key)
				}
				rows[place] = fmt.Sprintf("%s %q %q", topic.Name, r.Key, r.Value)
			}
		}
	}
	return slices.Sorted(maps.Values(rows))
}
