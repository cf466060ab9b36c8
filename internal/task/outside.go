package task

import (
	"context"

	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/wire/record"
)

// WithLookups returns a context for an asynchronous call, whose lookups use the instance's
// caches. Any goroutine may call it.
func (op *Op) WithLookups(ctx context.Context) context.Context {
	env := op.task.env
	return env.Lookups.Within(ctx, env.Host)
}

// WriteTo is Write for a node whose topic is a family. It places the record too.
func (op *Op) WriteTo(name string, r *record.Raw) {
	t := op.task
	topic, err := t.env.Chosen.Find(t.env.Graph, op.node.Topic, name)
	if err == nil {
		err = t.check(topic, r, r.Size())
	}
	if err != nil {
		op.Fail(err)
		return
	}
	in := op.Partition() % topic.Partitions
	if r.Key != nil {
		in = partition.Of(topic.Partitioner, r.Key, topic.Partitions)
	}
	op.Out++
	t.step.effects++
	t.work.out.add(topic, in, r)
}
