package sim

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/memkafka"
)

var (
	errInjected = errors.New("an injected failure")
	errFenced   = errors.New("fenced")
)

// An instance plays the engine's part for the tasks that it has open.
type instance struct {
	*world
	name  int
	disk  vfs.FS
	env   *task.Env
	calls *service
	tasks []*task.Task
	// zombie means that the group has dropped the instance, which does not know yet.
	zombie bool

	producer *memkafka.Producer
	// fenced means that another instance has aborted the producer's transaction.
	fenced bool
	// proceed, while a commit is in flight, makes its next request.
	proceed func() (struct{}, bool)
	abandon func()
}

func (w *world) newInstance(name int) *instance {
	in := &instance{world: w, name: name, disk: vfs.NewMem(), calls: &service{waiting: map[int64]chan error{}}, producer: w.cluster.Producer()}
	in.env = &task.Env{Graph: w.build(in.calls), Policy: task.PolicyOf(&w.settings)}
	in.env.Share(w.settings.Memory, in.env.Graph.Tasks())
	in.openDisk()
	return in
}

func (in *instance) openDisk() {
	db, err := state.Open("", state.Options{FS: in.disk, Memory: 1 << 20, Log: in.settings.Log()})
	in.must(err)
	in.env.DB = db
}

func (in *instance) has(id plan.TaskID) bool {
	return slices.ContainsFunc(in.tasks, func(t *task.Task) bool { return t.ID == id })
}

// adopt opens a task that no member has, once no former member can commit for it.
func (in *instance) adopt(id plan.TaskID) {
	if in.zombie || slices.ContainsFunc(in.instances, func(other *instance) bool { return !other.zombie && other.has(id) }) {
		return
	}
	for _, other := range in.instances {
		if other.zombie && other.producer.Abort() {
			other.fenced = true
		}
	}
	in.note("instance %d opens %s", in.name, id)
	t, err := in.cluster.OpenTask(in.env, id, func() {})
	in.must(err)
	in.tasks = append(in.tasks, t)
}

func (in *instance) process(t *task.Task, quota int64) task.Status {
	status, err := t.Run(&task.Slice{Now: in.now, Yield: new(atomic.Bool), Quota: quota})
	in.must(err)
	return status
}

// seal begins a commit of some tasks, unless they have nothing for one.
func (in *instance) seal(tasks []*task.Task) {
	var (
		sealed []*task.Task
		epochs []*task.Epoch
	)
	for _, t := range tasks {
		epoch, err := t.Seal(in.now)
		if in.must(err); epoch != nil {
			in.note("instance %d seals %s: %d records, %d changes", in.name, t.ID, len(epoch.Records), len(epoch.Changes))
			sealed, epochs = append(sealed, t), append(epochs, epoch)
		}
	}
	if len(epochs) == 0 {
		return
	}
	began := in.now
	acknowledge := func() {
		for i, t := range sealed {
			t.Committed(epochs[i], began)
		}
	}
	if in.sabotage.acknowledgeEarly {
		acknowledge()
	}
	in.proceed, in.abandon = iter.Pull(func(yield func(struct{}) bool) {
		err := commit.Epochs(context.Background(), &faultyLog{in, func() bool { return yield(struct{}{}) }}, in.settings.Guarantee, epochs)
		if err == nil {
			acknowledge()
		} else {
			in.note("instance %d fails to commit: %v", in.name, err)
			in.recover()
		}
	})
}

func (in *instance) stepCommit() {
	if _, more := in.proceed(); !more {
		in.proceed, in.abandon = nil, nil
	}
}

// recover gives up all uncommitted work, and joins the group again with a new producer.
func (in *instance) recover() {
	for _, t := range in.tasks {
		t.Close()
	}
	in.producer.Abort()
	in.tasks, in.zombie, in.fenced = nil, false, false
	clear(in.calls.waiting)
}

// halt loses all that is not flushed.
func (in *instance) halt() {
	if in.abandon != nil {
		in.abandon()
	}
	in.proceed, in.abandon = nil, nil
	in.recover()
	in.must(in.env.DB.Close())
}

func (in *instance) writeBack(t *task.Task) {
	if t.Settled() {
		_, err := t.WriteBack()
		in.must(err)
	}
}

// A faultyLog lets anything else happen before each request. A request that fails
// may have been carried out in whole, in part or not at all.
type faultyLog struct {
	*instance
	pause func() (alive bool)
}

func (l *faultyLog) request(name string, do func() error) error {
	if !l.pause() {
		return errors.New("the process died")
	}
	if l.note("instance %d: %s", l.name, name); l.fenced {
		return errFenced
	}
	if l.fails("a refused request") {
		return errInjected
	}
	if err := do(); err != nil || !l.fails("a lost answer to "+name) {
		return err
	}
	return errInjected
}

func (l *faultyLog) Begin() error { return l.request("begin", l.producer.Begin) }

func (l *faultyLog) Write(ctx context.Context, batches [][]plan.Out) error {
	for i := range batches {
		if len(batches[i]) == 0 {
			continue
		}
		if err := l.request("write", func() error { return l.producer.Write(ctx, batches[i:i+1]) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *faultyLog) Offsets(ctx context.Context, epochs []*task.Epoch) error {
	return l.request("offsets", func() error {
		if l.zombie && !l.sabotage.noFencing {
			return errFenced
		}
		if l.sabotage.offsetsOutside {
			return l.cluster.Producer().Offsets(ctx, epochs)
		}
		return l.producer.Offsets(ctx, epochs)
	})
}

func (l *faultyLog) End(ctx context.Context) error {
	return l.request("end", func() error { return l.producer.End(ctx) })
}
