package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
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
// again has another ID, and so starts from offset 0.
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
// in order. Writes is valid only during the call.
type Batch[W any] struct {
	Cursor   Cursor
	From, To int64
	Writes   []W
}

const (
	sinkBatch   = 500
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
	topic := s.node.Topic
	if s.node.Kind != plan.Source || topic.Role != plan.External {
		s.topology.graph().Refuse("the sink %q must take a topic's records as they are read: write the stream To a topic, and Commit that topic's Read", name)
		return
	}
	acknowledged, hang := kstore.Define(name, codec.String, codec.Int64), new(hang)
	Process(s, name, func(c *Context, _ Emit[K, V]) (Handler[K, V], error) {
		k := &sink[W]{
			op: c.op, store: to, hang: hang, acknowledged: acknowledged.Open(c),
			cursor: Cursor{App: c.op.Policy().AppID, Sink: name, TopicID: topic.ID, Partition: c.op.Partition()},
		}
		c.OnFlush(k.flush)
		return func(r Record[K, V]) error {
			// Even for a record that is stored by now: its dead letter may have been aborted.
			write, err := prepare(r)
			if err != nil {
				return err
			}
			id, _ := c.MessageID()
			return k.add(id.Offset, write)
		}, nil
	}, acknowledged)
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
	offsets []int64
	writes  []W
}

func (k *sink[W]) add(offset int64, write W) error {
	// Before the record is added, since its step may yet fail.
	if len(k.writes) >= sinkBatch {
		if err := k.flush(); err != nil {
			return err
		}
	}
	k.offsets, k.writes = append(k.offsets, offset), append(k.writes, write)
	return nil
}

func (k *sink[W]) flush() error {
	if len(k.writes) == 0 {
		return nil
	}
	if err := k.send(); err != nil {
		return Retry(err)
	}
	k.acknowledged.Put(k.cursor.String(), k.stored)
	k.op.Out += int64(len(k.writes))
	clear(k.writes)
	k.offsets, k.writes = k.offsets[:0], k.writes[:0]
	return nil
}

func (k *sink[W]) send() error {
	if !k.known {
		expected, _ := k.acknowledged.Get(k.cursor.String())
		if err := k.locate(expected); err != nil {
			return err
		}
	}
	for end := k.offsets[len(k.offsets)-1] + 1; k.stored < end; {
		first, _ := slices.BinarySearch(k.offsets, k.stored)
		batch := Batch[W]{Cursor: k.cursor, From: k.stored, To: end, Writes: k.writes[first:]}
		err := k.call(func(ctx context.Context) error { return k.store.Commit(ctx, batch) })
		if err == nil {
			k.stored = end
			break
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

// A hang is a store's not answering. A task that waits for it holds a thread and the
// instance's next commit, so after one timeout only a probe waits.
type hang struct {
	mu      sync.Mutex
	probe   func(context.Context) // nil while the store answers
	probing bool
}

var errHung = errors.New("the store does not answer within " + sinkTimeout.String())

func (h *hang) begin(probe func(context.Context)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.probe = probe
}

func (h *hang) check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.probe == nil {
		return nil
	}
	if !h.probing {
		h.probing = true
		go h.try(h.probe)
	}
	return errHung
}

func (h *hang) try(probe func(context.Context)) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), sinkTimeout)
	defer cancel()
	probe(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.probing = false
	if time.Since(began) < sinkTimeout {
		h.probe = nil
	}
}
