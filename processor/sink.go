package processor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
)

// A Committer is a store outside Kafka that can change data and an offset together.
// All of an instance's tasks call it at once. Its calls must end with their context.
//
// Any error holds the partition, and is tried again for as long as it takes.
type Committer[W any] interface {
	// Offset returns the cursor's offset, or 0 if the store has none.
	Offset(ctx context.Context, cursor Cursor) (int64, error)
	// Commit does three things atomically: it fails unless the cursor's offset is
	// batch.From, it applies the writes, and it sets the offset to batch.To. The
	// check is what stops a zombie, and a call that arrives late or twice.
	Commit(ctx context.Context, batch Batch[W]) error
}

// A Cursor names one sink's place in one partition. A topic that is deleted and made
// again has another ID, and so starts from offset 0. After `replay --sinks cleared`,
// Sink has a suffix.
type Cursor struct {
	App, Sink string
	TopicID   [16]byte
	Partition int32
}

// String returns a key for the cursor, which no release will change.
func (c Cursor) String() string {
	return fmt.Sprintf("%s:%s:%x:%d", c.App, c.Sink, c.TopicID, c.Partition)
}

// A Batch is the writes of the records from offset From up to but not including To,
// in order. Writes may be empty, and is valid only during the call.
type Batch[W any] struct {
	Cursor   Cursor
	From, To int64
	Writes   []W
}

const (
	sinkBatch = 500
	// sinkFlush bounds the writes that a commit has to wait for.
	sinkFlush   = 8 * sinkBatch
	sinkTimeout = 3 * time.Second
)

// Commit writes a topic to an outside store exactly once. The stream must come
// straight from [Topic.Read]: only a committed record has an offset that means the
// same after a crash. The topic may be one that the app itself writes.
//
// Prepare turns a record into its write. It must have no effects, as it also sees
// records that the store has already. If it fails, the error policy applies.
//
// The name is part of each [Cursor], and of the changelog topic in which the app
// notes how far the store has acknowledged, so as to notice if the store loses writes.
func Commit[K, V, W any](s Stream[K, V], name string, to Committer[W], prepare func(Record[K, V]) (W, error)) {
	if s.node.Kind != plan.Source || s.node.Topic.Role != plan.External {
		s.topology.graph().Refuse("the sink %q must take a topic's records as they are read: write the stream To a topic, and Commit that topic's Read", name)
		return
	}
	source := s.node.Topic
	acknowledged, hang := kstore.Define(name, codec.String, codec.Int64), new(hang)
	byTask := plan.About(name, func(s *plan.Store) { s.Kind, s.Split = plan.Upkeep, plan.ByTask })
	Process(s, name, func(c *Context, _ Emit[K, V]) (Handler[K, V], error) {
		// A dead letter comes back by another topic, whose offsets need a cursor of their own.
		var sinks []*sink[W]
		store := acknowledged.Open(c)
		sinkFor := func(topic *plan.Topic) *sink[W] {
			i := slices.IndexFunc(sinks, func(k *sink[W]) bool { return k.cursor.TopicID == topic.ID })
			if i < 0 {
				i, sinks = len(sinks), append(sinks, &sink[W]{op: c.op, store: to, hang: hang, acknowledged: store, cursor: cursorOf(c.op, name, topic)})
			}
			return sinks[i]
		}
		c.OnFlush(func() error {
			for _, k := range sinks {
				if err := k.flush(); err != nil {
					return err
				}
			}
			return nil
		})
		return func(r Record[K, V]) error {
			// Even for a record that is stored by now: its dead letter may have been aborted.
			write, err := prepare(r)
			if err != nil {
				return err
			}
			topic, offset, size := c.op.Input()
			if id, _ := c.MessageID(); topic != source && id.Partition == c.op.Partition() {
				sinkFor(source).through = id.Offset + 1 // or a replay would give the store this record again
			}
			sinkFor(topic).add(offset, write)
			c.op.Reserve(max(size, int(c.op.BufferBytes()/sinkFlush)))
			return nil
		}, nil
	}, acknowledged, byTask, AnyOrder).node.Commits = true
}

func cursorOf(op *task.Op, name string, topic *plan.Topic) Cursor {
	if generation := op.App().SinkGeneration; generation > 0 {
		name += "/" + strconv.Itoa(generation)
	}
	return Cursor{App: op.App().ID, Sink: name, TopicID: topic.ID, Partition: op.Partition()}
}

// A sink is one task's side of a Committer. It flushes before every commit, so the
// group's offset never passes the store's; what is read again is skipped.
type sink[W any] struct {
	op           *task.Op
	store        Committer[W]
	hang         *hang
	cursor       Cursor
	acknowledged *kstore.Store[string, int64]

	known   bool  // stored has been read
	stored  int64 // the store's offset, when it was last heard of
	through int64 // the offset that the next flush must reach, if any
	offsets []int64
	writes  []W
}

// add keeps a write for the flush, as its record may become a dead letter until then.
func (k *sink[W]) add(offset int64, write W) {
	k.offsets, k.writes = append(k.offsets, offset), append(k.writes, write)
	k.through = offset + 1
}

func (k *sink[W]) flush() error {
	if k.through == 0 {
		return nil
	}
	if err := k.send(); err != nil {
		return Retry(err)
	}
	k.acknowledged.Put(k.cursor.String(), k.stored)
	k.op.Out += int64(len(k.writes))
	clear(k.writes)
	k.through, k.offsets, k.writes = 0, k.offsets[:0], k.writes[:0]
	return nil
}

func (k *sink[W]) send() error {
	if !k.known {
		expected, _ := k.acknowledged.Get(k.cursor.String())
		if err := k.locate(expected); err != nil {
			return err
		}
	}
	for k.stored < k.through {
		first, _ := slices.BinarySearch(k.offsets, k.stored)
		batch := Batch[W]{Cursor: k.cursor, From: k.stored, To: k.through, Writes: k.writes[first:]}
		if len(batch.Writes) > sinkBatch {
			batch.To, batch.Writes = k.offsets[first+sinkBatch], batch.Writes[:sinkBatch]
		}
		err := k.call(func(ctx context.Context) error { return k.store.Commit(ctx, batch) })
		if err == nil {
			k.stored = batch.To
			continue
		}
		// The call may have worked all the same, or another instance's may have.
		if k.locate(batch.From) != nil || k.stored == batch.From {
			return err
		}
		k.op.Policy().Log.Warn("a sink goes on from its store's offset after an error", "cursor", k.cursor.String(), "offset", k.stored, "error", err)
	}
	return nil
}

// locate reads the store's offset, which is at least expected unless it has lost writes.
func (k *sink[W]) locate(expected int64) error {
	err := k.call(func(ctx context.Context) (err error) {
		k.stored, err = k.store.Offset(ctx, k.cursor)
		return err
	})
	k.known = err == nil
	if err != nil || k.stored >= expected {
		return err
	}
	gap := fmt.Sprintf("the store of the sink %q has lost offsets %d to %d of partition %d, which it had acknowledged", k.cursor.Sink, k.stored, expected-1, k.cursor.Partition)
	if k.op.Policy().OnGap == config.StopOnGap {
		panic(task.Mistake(gap + ": restore the store, or run with --on-gap skip to go on without them"))
	}
	k.op.Policy().Log.Warn("skipping a gap in a sink", "gap", gap)
	return nil
}

func (k *sink[W]) call(f func(context.Context) error) error {
	if err := k.hang.check(); err != nil {
		return err
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), sinkTimeout)
	defer cancel()
	err := f(ctx)
	if err != nil && time.Since(began) >= sinkTimeout {
		store, cursor := k.store, k.cursor
		k.hang.begin(func(ctx context.Context) { _, _ = store.Offset(ctx, cursor) })
	}
	return err
}
