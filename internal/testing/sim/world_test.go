package sim

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/memkafka"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

const (
	partitions = 2
	inputSize  = 30
)

// A sabotage is a mistake made on purpose, which the simulator should catch.
type sabotage struct {
	guarantee        config.Guarantee // its order of steps takes the place of a transaction
	offsetsOutside   bool
	acknowledgeEarly bool
	noFencing        bool
}

// A world is one run: a cluster, two instances, and an outside store.
type world struct {
	t         *testing.T
	random    *rand.Rand
	sabotage  sabotage
	faulty    bool
	settings  config.Settings
	now       time.Time
	cluster   *memkafka.Cluster
	sink      *journal
	instances []*instance
	unsent    []record.Raw

	transcript []string
	faults     map[string]int
}

func newWorld(t *testing.T, seed uint64, mistake sabotage) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), sabotage: mistake, settings: config.Default("sim"),
		now: time.Unix(1_000_000, 0), unsent: inputOf(seed), faults: map[string]int{},
	}
	w.settings.Partitions, w.settings.IdleTimeout, w.settings.Logger = partitions, 0, slog.New(slog.DiscardHandler)
	w.settings.Guarantee = mistake.guarantee
	w.cluster = memkafka.New(func() time.Time { return w.now })
	w.sink = &journal{offsets: map[processor.Cursor]int64{}, fails: func() bool { return w.fails("a failure of the sink") }}
	w.instances = []*instance{w.newInstance(0), w.newInstance(1)}
	return w
}

// Seeds share this many inputs, and so their fault-free runs.
const inputs = 20

// inputOf is out of order, and ends with records that close all its windows.
func inputOf(seed uint64) (input []record.Raw) {
	random := rand.New(rand.NewPCG(seed%inputs, 1))
	for n := int64(1); n <= inputSize; n++ {
		key, at := random.IntN(6), 100+3*n-random.Int64N(30)
		if n > inputSize-partitions {
			key, at = int(n%partitions), 1000
		}
		value, _ := codec.Int64.Append(nil, n)
		input = append(input, record.Raw{Key: []byte{'0' + byte(key)}, Value: value, Time: at})
	}
	return input
}

func (w *world) must(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) note(format string, args ...any) {
	w.transcript = append(w.transcript, fmt.Sprintf(format, args...))
}

func (w *world) fails(fault string) bool {
	if !w.faulty || w.random.IntN(60) != 0 {
		return false
	}
	w.note("%s", fault)
	w.faults[fault]++
	return true
}

func (w *world) build(calls *service) *plan.Graph {
	graph, err := plan.Build(app(calls, w.sink))
	w.must(err)
	w.must(memkafka.Fit(graph, &w.settings, nil))
	return graph
}

func (w *world) topic(name string) *plan.Topic {
	return w.instances[0].env.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Kafka == "sim-"+name })[0]
}

func (w *world) feed() {
	if len(w.unsent) > 0 {
		w.cluster.Append(w.topic("input"), int32(w.unsent[0].Key[0]%partitions), w.unsent[0])
		w.unsent = w.unsent[1:]
	}
}

// stumble takes actions by lot, faults among them.
func (w *world) stumble(steps int) {
	var lots []*action
	for i := range actions {
		for range actions[i].weight {
			lots = append(lots, &actions[i])
		}
	}
	for w.faulty = true; steps > 0; steps-- {
		a, in := lots[w.random.IntN(len(lots))], w.instances[w.random.IntN(len(w.instances))]
		if a.fault {
			w.note("instance %d: %s", in.name, a.name)
			w.faults[a.name]++
		}
		a.do(in)
		w.now = w.now.Add(10 * time.Millisecond)
		synctest.Wait()
	}
	w.faulty = false
}

// finish does all that is left, with no faults.
func (w *world) finish() {
	for len(w.unsent) > 0 {
		w.feed()
	}
	for _, in := range w.instances {
		if in.finishCommit(); in.zombie {
			in.recover()
		}
	}
	for _, id := range w.instances[0].env.Graph.Tasks() {
		w.instances[w.random.IntN(len(w.instances))].adopt(id)
	}
	for busy := true; busy; {
		busy, w.now = false, w.now.Add(time.Minute) // past any backoff
		for _, in := range w.instances {
			busy = in.round() || busy
		}
	}
	for _, in := range w.instances {
		in.halt()
	}
}

func (in *instance) finishCommit() {
	for in.proceed != nil {
		in.stepCommit()
	}
}

func (in *instance) round() (busy bool) {
	for _, t := range in.tasks {
		busy = in.process(t, task.Unlimited).Changed || busy
	}
	in.seal(in.tasks)
	in.finishCommit()
	for synctest.Wait(); in.calls.answer(in.random, nil); synctest.Wait() {
		busy = true
	}
	return busy
}

// results has a line for each key of each output, with what it was given in order.
type results map[string]string

func (w *world) results() results {
	found := results{}
	for _, name := range []string{"chains", "totals", "windows", "answers", "late", "dlq"} {
		for partition := range w.topic(name).Partitions {
			reader := w.cluster.Read(w.topic(name), partition, 0)
			for r, _ := reader.Next(); r != nil; r, _ = reader.Next() {
				line := name + " " + string(r.Key)
				if name == "totals" { // the steps on the way depend on when commits fall
					found[line] = ""
				}
				value, _ := codec.Int64.Decode(r.Value)
				found[line] += fmt.Sprint(" ", value)
			}
		}
	}
	for _, entry := range w.sink.entries {
		found["journal "+entry.Key] += fmt.Sprint(" ", entry.Value)
	}
	return found
}
