package deal_test

import (
	"bytes"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/move/deal"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/memkafka"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

// A site is an app on logs in memory, whose one input is named "input".
type site struct {
	*memkafka.Cluster
	t        *testing.T
	define   func(*processor.Topology)
	settings config.Settings
	graph    *plan.Graph
	input    *plan.Topic
	env      *task.Env
	tasks    []*task.Task
	woken    chan struct{}
	// stalled says that calls will not be answered.
	stalled bool
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t *testing.T, define func(*processor.Topology), partitions int) *site {
	t.Helper()
	s := &site{t: t, define: define, settings: config.Default("test"), woken: make(chan struct{}, 1)}
	s.settings.Partitions, s.settings.IdleTimeout, s.settings.Logger = partitions, 0, slog.New(slog.DiscardHandler)
	s.settings.Topics, s.settings.Partitioners = map[string]string{"input": "input"}, map[string]config.Partitioner{"input": config.Murmur2}
	s.Cluster = memkafka.New(func() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) })
	var err error
	s.graph, err = plan.Build(define)
	check(t, err)
	check(t, s.Admit(s.graph, &s.settings, nil))
	s.input = s.graph.Topic(plan.External, "input")
	return s
}

func (s *site) open() {
	db, err := state.Open("", state.Options{FS: vfs.NewMem(), Memory: 1 << 20, Log: s.settings.Log()})
	check(s.t, err)
	s.env = &task.Env{Host: host.Real, Graph: s.graph, Policy: task.PolicyOf(&s.settings), DB: db}
	s.env.Trials.Exchange(nil)
	s.env.Limit(s.settings.Memory, 1)
	s.env.Share(s.settings.Memory, s.graph.Tasks())
	for _, id := range s.graph.Tasks() {
		opened, err := s.OpenTask(s.env, id, func() {
			select {
			case s.woken <- struct{}{}:
			default:
			}
		})
		check(s.t, err)
		s.tasks = append(s.tasks, opened)
	}
	s.t.Cleanup(func() {
		for _, t := range s.tasks {
			t.Close()
		}
		check(s.t, db.Close())
	})
}

func (s *site) home(key []byte) int32 { return partition.Of(config.Murmur2, key, s.input.Partitions) }

func (s *site) send(records []record.Raw) {
	for _, r := range records {
		s.Append(s.input, s.home(r.Key), r)
	}
}

// round has each task commit once.
func (s *site) round() (progress bool) {
	if s.env == nil {
		s.open()
	}
	calling := false
	for _, t := range s.tasks {
		status, err := s.Run(s.graph, t, task.Unlimited)
		check(s.t, err)
		check(s.t, status.Stopped)
		calling = calling || status.Calling
		if !status.Changed {
			continue
		}
		epoch, err := t.Seal(s.Now())
		check(s.t, err)
		if progress = true; epoch != nil {
			check(s.t, s.Commit(epoch))
			t.Committed(epoch, s.Now())
		}
	}
	if !progress && !s.stalled && (calling || len(s.woken) > 0) {
		<-s.woken
		return true
	}
	return progress
}

func (s *site) settle() {
	for s.round() {
	}
}

func (s *site) records(topic *plan.Topic, partition int32, from int64) (records []record.Raw) {
	for reader := s.Read(topic, partition, from); !reader.AtEnd(); {
		r, err := reader.Next()
		check(s.t, err)
		records = append(records, *r)
	}
	return records
}

func (s *site) written(topic *plan.Topic) (records []record.Raw) {
	for partition := range topic.Partitions {
		records = append(records, s.records(topic, partition, 0)...)
	}
	return records
}

// output wants no record to have been late, or to have failed.
func (s *site) output() []record.Raw {
	if letters := len(s.written(s.graph.DeadLetters)); letters > 0 || s.graph.Late != nil && len(s.written(s.graph.Late)) > 0 {
		s.t.Errorf("there are late records, or %d dead letters", letters)
	}
	return s.written(s.graph.Topic(plan.External, "output"))
}

// entries returns those of a store, as a dealer is given them.
func (s *site) entries(name string) (entries []deal.Entry) {
	store := s.graph.Store(name)
	for partition := range store.Partitions() {
		last := map[string][]byte{}
		for _, r := range s.records(store.Changelog, partition, 0) {
			last[string(r.Key)] = r.Value
		}
		for _, key := range slices.Sorted(maps.Keys(last)) {
			if last[key] != nil {
				entries = append(entries, deal.Entry{From: partition, Key: []byte(key), Value: last[key][1:]})
			}
		}
	}
	return entries
}

// changeTo returns the change to another site of the same app.
func (s *site) changeTo(next *site) deal.Change {
	change := deal.Change{Graph: next.graph, Was: map[*plan.Topic]deal.Placement{}}
	for _, t := range s.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil && t.Carries == nil }) {
		was := deal.Placement{Width: t.Partitions}
		if t.Home != nil {
			was.Rules = t.Home.Rules()
		}
		change.Was[next.graph.Topic(t.Role, t.Name)] = was
	}
	return change
}

// dealt returns the entries that each task ends with. Their From is that task.
func dealt(dealer deal.Dealer, entries []deal.Entry) (result []deal.Entry, _ error) {
	if dealer == nil {
		return entries, nil
	}
	hands := map[int32][]deal.Entry{}
	for _, e := range entries {
		err := dealer.Deal(e, func(to int32, key, value []byte) {
			hands[to] = append(hands[to], deal.Entry{From: e.From, Key: bytes.Clone(key), Value: bytes.Clone(value)})
		})
		if err != nil {
			return nil, err
		}
	}
	for _, to := range slices.Sorted(maps.Keys(hands)) {
		slices.SortStableFunc(hands[to], func(a, b deal.Entry) int { return bytes.Compare(a.Key, b.Key) })
		err := dealer.Gather(to, slices.Values(hands[to]), func(key, value []byte) {
			result = append(result, deal.Entry{From: to, Key: bytes.Clone(key), Value: bytes.Clone(value)})
		})
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

// rescale returns a site with this one's state and watermarks, and the input that it has not read.
// Its repartitions must be empty.
func (s *site) rescale(partitions int) (next *site, unread []record.Raw) {
	next = newSite(s.t, s.define, partitions)
	next.graph.App.Moved = 1
	change := s.changeTo(next)
	for _, store := range slices.SortedStableFunc(slices.Values(next.graph.Stores), deal.Compare) {
		entries, err := dealt(change.Store(store, s.graph.Store(store.Name).Partitions(), false), s.entries(store.Name))
		if err != nil {
			s.t.Fatalf("%s: %v", store.Name, err)
		}
		for _, e := range entries {
			next.Append(store.Changelog, e.From, record.Raw{Key: e.Key, Value: append(wire.BeginChange(nil), e.Value...)})
		}
	}
	former := plan.Former{Rules: partition.Only(config.Murmur2)}
	for partition := range s.input.Partitions {
		position, err := s.Position(s.input, partition)
		check(s.t, err)
		former.Watermarks, unread = append(former.Watermarks, position.Watermark), append(unread, s.records(s.input, partition, position.Offset)...)
	}
	next.input.Formers, next.input.Floors = plan.Formers{former}, slices.Repeat([]int64{slices.Min(former.Watermarks)}, partitions)
	return next, unread
}
