package processor

import (
	"cmp"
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

const (
	sinkBatch   = 500
	sinkTimeout = 3 * time.Second
	// sinkFlush bounds the batches that a commit has to wait for.
	sinkFlush = 8
)

// Commit writes a topic to an outside store exactly once. The stream must come
// straight from [Topic.Read]: only a committed record has an offset that means the
// same after a crash. The topic may be one that the app itself writes.
//
// Prepare turns a record into its write. It must have no effects, as it also sees
// records that the store has already. It is given tombstones and null keys too. If it
// fails, the error policy applies.
//
// The name is part of each [Cursor], and of the changelog topic in which the app
// notes how far the store has acknowledged, so as to notice if the store loses writes.
func Commit[K, V, W any](s Stream[K, V], name string, to Committer[W], prepare func(Record[K, V]) (W, error)) {
	if s.node.Kind != plan.Source || s.node.Topic.Role != plan.External {
		s.topology.graph().Refuse("the sink %q must take a topic's records as they are read: write the stream To a topic, and Commit that topic's Read", name)
		return
	}
	var limits Limits
	if limiter, ok := to.(Limiter); ok {
		limits = limiter.Limits()
	}
	if limits.Writes < 0 || limits.Timeout < 0 {
		s.topology.graph().Refuse("the sink %q has a negative limit, in %+v", name, limits)
		return
	}
	source, most := s.node.Topic, cmp.Or(limits.Writes, sinkBatch)
	rejecter, _ := to.(Rejecter)
	acknowledged, hang := kstore.Define(name, codec.String, codec.Int64), &hang{timeout: cmp.Or(limits.Timeout, sinkTimeout)}
	byTask := plan.About(name, func(s *plan.Store) { s.Kind, s.Split = plan.Upkeep, plan.ByTask })
	Process(s, name, func(c *Context, _ Emit[K, V]) (Handler[K, V], error) {
		// A dead letter comes back by another topic, whose offsets need a cursor of their own.
		var sinks []*sink[W]
		store := acknowledged.Open(c)
		sinkFor := func(topic *plan.Topic) *sink[W] {
			i := slices.IndexFunc(sinks, func(k *sink[W]) bool { return k.cursor.TopicID == topic.ID })
			if i < 0 {
				i, sinks = len(sinks), append(sinks, &sink[W]{
					op: c.op, store: to, rejecter: rejecter, hang: hang, acknowledged: store,
					topic: topic, cursor: cursorOf(c.op, name, topic), most: most, span: most,
				})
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
			id, _ := c.MessageID()
			held := heldRecord{offset: offset, origin: Origin{source.ID, id.Partition, id.Offset, c.op.WrittenAt()}}
			switch {
			case topic == source || id.Partition != c.op.Partition():
			case !c.op.HasRead(source, id.Offset):
				// It is a letter of a topic that has been made again. Its offset would move
				// the store past records of the new one, and pass for newer than they are.
				held.origin.TopicID = [16]byte{}
			default:
				// Or a replay would give the store this record again, or make its letter anew.
				first := sinkFor(source)
				first.through, first.settles = id.Offset+1, rejecter != nil
			}
			if rejecter != nil {
				held.letter = c.op.SinkLetter()
				c.op.ReserveAbout(size)
			}
			sinkFor(topic).add(held, write)
			c.op.Reserve(max(size, int(c.op.BufferBytes()/sinkFlush)/most))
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
	rejecter     Rejecter // the store, if it is one
	hang         *hang
	topic        *plan.Topic
	cursor       Cursor
	acknowledged *kstore.Store[string, int64]

	known   bool  // stored has been read
	stored  int64 // the store's offset, when it was last heard of
	through int64 // the offset that the next flush must reach, if any
	settles bool  // that flush must tell the store what is settled, if only by an empty batch
	held    []heldRecord
	writes  []W // one for each that is held

	// A batch covers up to span records. That shrinks at a rejection and doubles, up to most,
	// at a success, so the writes that are sent in vain are in proportion to the rest.
	span, most int
	shrunk     bool // since the last success
}

// add keeps a write for the flush, as its record may become a dead letter until then.
func (k *sink[W]) add(held heldRecord, write W) {
	k.held, k.writes = append(k.held, held), append(k.writes, write)
	k.through = held.offset + 1
}

func (k *sink[W]) flush() error {
	if k.through == 0 {
		return nil
	}
	if !k.known {
		expected, _ := k.acknowledged.Get(k.cursor.String())
		if err := k.locate(expected); err != nil {
			return Retry(err)
		}
	}
	for {
		passed, _ := slices.BinarySearchFunc(k.held, k.stored, func(h heldRecord, offset int64) int { return cmp.Compare(h.offset, offset) })
		if err := k.recall(k.held[:passed]); err != nil {
			return Retry(err)
		}
		k.release(passed)
		if k.stored >= k.through && !k.settles {
			break
		}
		if err := k.send(); err != nil {
			return err
		}
	}
	k.acknowledged.Put(k.cursor.String(), k.stored)
	k.through = 0
	return nil
}

// send offers the store one batch. Unless it fails, the store has moved or rejected something.
func (k *sink[W]) send() error {
	n := min(k.span, len(k.held))
	batch, places := k.batch(n)
	err := k.call(func(ctx context.Context) error { return k.store.Commit(ctx, batch) })
	if err == nil {
		k.stored, k.settles = batch.To, false
		k.span, k.shrunk = k.span+min(k.span, k.most-k.span), false
		k.release(n)
		return nil
	}
	if rejected := rejectedWrites(err); len(rejected) > 0 {
		k.span, err = k.propose(rejected, places)
		if k.shrunk { // the store does not name the first bad write first
			k.span = min(k.span, (n+1)/2)
		}
		k.shrunk = true
		return err
	}
	// The call may have worked all the same, or another instance's may have.
	if k.locate(batch.From) != nil || k.stored == batch.From {
		return Retry(err)
	}
	k.op.Policy().Log.Warn("a sink goes on from its store's offset after an error", "cursor", k.cursor.String(), "offset", k.stored, "error", err)
	return nil
}

// batch returns that of the first n records, and the place of each write among them.
func (k *sink[W]) batch(n int) (_ Batch[W], places []int) {
	batch := Batch[W]{
		Cursor: k.cursor, From: k.stored, To: max(k.through, k.stored), Settled: k.op.CommittedOffset(k.topic),
		Writes: make([]W, 0, n), Origins: make([]Origin, 0, n),
	}
	if n < len(k.held) {
		batch.To = k.held[n].offset
	}
	for i, held := range k.held[:n] {
		if held.rejected != "" {
			batch.Rejected = append(batch.Rejected, Rejection{held.offset, held.rejected})
			continue
		}
		batch.Writes, batch.Origins, places = append(batch.Writes, k.writes[i]), append(batch.Origins, held.origin), append(places, i)
	}
	return batch, places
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
	ctx, cancel := context.WithTimeout(context.Background(), k.hang.timeout)
	defer cancel()
	err := f(ctx)
	if err != nil && time.Since(began) >= k.hang.timeout {
		store, cursor := k.store, k.cursor
		k.hang.begin(func(ctx context.Context) { _, _ = store.Offset(ctx, cursor) })
	}
	return err
}
