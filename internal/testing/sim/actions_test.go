package sim

import (
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// An action is one thing that can happen next to an instance. It does nothing if
// its moment is wrong.
type action struct {
	name   string
	weight int
	fault  bool
	do     func(*instance)
}

var actions = []action{
	{name: "input", weight: 12, do: func(in *instance) { in.feed() }},
	{name: "adopt", weight: 25, do: func(in *instance) { in.adopt(in.anyTaskID()) }},
	{name: "process", weight: 60, do: onAnyTask(func(in *instance, t *task.Task) { in.process(t, 1+in.random.Int64N(4)) })},
	{name: "commit", weight: 90, do: (*instance).commitSome},
	{name: "answer", weight: 15, do: func(in *instance) { in.calls.answer(in.random, nil) }},
	{name: "write back", weight: 10, do: onAnyTask((*instance).writeBack)},
	{name: "evict", weight: 5, do: onAnyTask((*instance).evict)},
	{name: "flush", weight: 2, do: func(in *instance) { in.must(in.env.DB.Flush()) }},
	{name: "stand by", weight: 4, do: (*instance).standBy},
	{name: "hand over", weight: 6, do: onAnyTask((*instance).handOver)},
	{name: "failed call", weight: 3, fault: true, do: func(in *instance) { in.calls.answer(in.random, errInjected) }},
	{name: "expulsion", weight: 2, fault: true, do: func(in *instance) { in.zombie = true }},
	{name: "crash", weight: 1, fault: true, do: func(in *instance) { in.restartOn(in.disk) }},
	{name: "lost disk", weight: 1, fault: true, do: func(in *instance) { in.restartOn(vfs.NewMem()) }},
}

func onAnyTask(do func(*instance, *task.Task)) func(*instance) {
	return func(in *instance) {
		if len(in.tasks) > 0 {
			do(in, in.tasks[in.random.IntN(len(in.tasks))])
		}
	}
}

func (in *instance) anyTaskID() plan.TaskID {
	ids := in.env.Graph.Tasks()
	return ids[in.random.IntN(len(ids))]
}

// commitSome leaves some tasks out, as the engine does those that are slow to seal.
func (in *instance) commitSome() {
	switch {
	case in.proceed != nil:
		in.stepCommit()
	case in.zombie && len(in.tasks) == 0:
		in.recover()
	default:
		in.seal(slices.DeleteFunc(slices.Clone(in.tasks), func(*task.Task) bool { return in.random.IntN(4) == 0 }))
	}
}

// evict empties the caches. A part of them would be picked by chance, and not by the seed.
func (in *instance) evict(t *task.Task) {
	defer in.env.CacheBytes.Store(in.env.CacheBytes.Swap(0))
	in.process(t, 0)
}

func (in *instance) standBy() {
	if id := in.anyTaskID(); !in.has(id) {
		for _, store := range in.env.Graph.Stage(id.Stage).Stores {
			in.must(in.cluster.Restore(in.env, store, id.Partition))
		}
	}
}

// handOver gives up a task once no commit is in flight for it.
func (in *instance) handOver(t *task.Task) {
	if in.proceed == nil {
		in.writeBack(t)
		t.Close()
		in.tasks = slices.DeleteFunc(in.tasks, func(other *task.Task) bool { return other == t })
	}
}

func (in *instance) restartOn(disk vfs.FS) {
	in.halt()
	in.disk = disk
	in.openDisk()
}
