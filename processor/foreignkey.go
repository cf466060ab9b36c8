package processor

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
)

// JoinForeignKey joins each row of the left table to the row of the right table
// that the foreignKey function names, if it names one. A change to either row gives
// the left key's new result or, if that ends it, a tombstone. The time is the later
// of the two rows'. Headers are not kept.
//
// The name is for the join's own stores
// and topics. Results follow changes by two commits, so a row that changes faster
// may skip or repeat some; its last result is always that of the last changes.
func JoinForeignKey[K, L, FK, R, O any](name string, left Table[K, L], right Table[FK, R], foreignKey func(K, L) (FK, bool), join func(K, L, R) (O, error)) Stream[K, O] {
	return joinForeignKey(name, left, right, foreignKey, innerJoiner(join))
}

// LeftJoinForeignKey is [JoinForeignKey] with a result for every row of the left table.
func LeftJoinForeignKey[K, L, FK, R, O any](name string, left Table[K, L], right Table[FK, R], foreignKey func(K, L) (FK, bool), join func(K, L, Optional[R]) (O, error)) Stream[K, O] {
	return joinForeignKey(name, left, right, foreignKey, leftJoiner(join))
}

// A foreignKeyJoin has three steps. Each left row subscribes at the task that has
// its right row. That task answers each subscription, and answers again whenever
// the right row changes. Back at the left row, an answer becomes a result.
//
// Answers from different tasks can overtake each other, so one for a foreign key
// that the row no longer has is dropped. Those for one foreign key stay in order,
// and every subscription is answered, so the last to arrive is the right one.
//
// The way back leads a stage to itself but no operator to itself. So watermarks
// take it as they do any repartition, and no result is late for a window.
type foreignKeyJoin[K, L, FK, R, O any] struct {
	joiner[K, L, R, O]
	left       relation.Table[K, L]
	right      relation.Table[FK, R]
	foreignKey func(K, L) (FK, bool)

	links       *kstore.Definition[K, link]
	subscribers *kstore.Definition[subscriber, int64] // each with its left row's time
	fanOuts     *TimerSet[fanOut]
	unlinked    *Output[K, answer[R]] // for a row that is gone or has no foreign key
}

// The join's own records and entries. Keys in them are encoded, so that they can
// be compared and scanned.
type (
	// A link is a left row's foreign key, and whether the row has a result.
	link = codec.Pair[bool, Optional[string]]
	// A subscription, keyed by the foreign key, is false to end one; then the left key.
	subscription = codec.Pair[bool, string]
	// A subscriber is a foreign key and a left key.
	subscriber = codec.Pair[string, string]
	// A fanOut is the time of a right row's change, and the next subscriber to tell.
	fanOut = codec.Pair[int64, subscriber]
	// An answer, keyed by the left key, is a foreign key and its row.
	answer[R any] = codec.Pair[Optional[string], Optional[R]]
)

// One step answers no more subscribers than this, and fewer if the row is large. The rest wait
// behind a timer that is already due, so that commits can come between and memory stays bounded.
const fanOutStep = 64

func joinForeignKey[K, L, FK, R, O any](name string, leftTable Table[K, L], rightTable Table[FK, R], foreignKey func(K, L) (FK, bool), how joiner[K, L, R, O]) Stream[K, O] {
	left, right := leftTable.stored(), rightTable.stored()
	relation.RequireHomes(name, left, right)
	subscriberCodec, keyCodec := codec.PairOf(codec.String, codec.String), relation.OptionalOf[Optional[string]](codec.String)
	j := &foreignKeyJoin[K, L, FK, R, O]{
		joiner: how, left: left, right: right, foreignKey: foreignKey,
		links:       kstore.Define(name+"-links", left.Keys, codec.PairOf(flag, keyCodec)),
		subscribers: kstore.Define(name+"-subscribers", subscriberCodec, codec.Varint),
		fanOuts:     NewTimerSet(name+"-fan-out", codec.PairOf(codec.Int64, subscriberCodec), WallClock),
		unlinked:    NewOutput[K, answer[R]]("unlinked"),
	}
	subscribing := Process(follow(left), "subscribe "+name, j.subscribe, j.links, keyedByRecord(j.links.Name(), plan.Rows), j.unlinked, plan.Following(0, plan.Relays))
	subscriptions := subscribing.Repartition(name+"-subscriptions", right.Keys, codec.PairOf(flag, codec.String))
	answers := Process(Connect(subscriptions, follow(right)), "answer "+name, j.answer, j.subscribers, byForeignKey(j.subscribers.Name()), j.fanOuts, plan.Ownerless(j.fanOuts.name),
		dealtByForeignKey(j.subscribers.Name(), j.fanOuts, plan.CodecOf(right.Keys)), right.Rows.Store, right.KeepTimes(), plan.Following(0, plan.Relays)).
		Repartition(name+"-answers", left.Keys, codec.PairOf(keyCodec, relation.OptionalOf[Optional[R]](right.Values)))
	answers.node.Topic.Feedback = true
	subscriptions.node.Topic.Owners, answers.node.Topic.Owners = new(plan.Owners), new(plan.Owners) // an erased row's tombstone follows
	unlinked := OutputOf(subscribing, j.unlinked)
	unlinked.placement = placement{origins: left.Origins}
	return Process(answers.Merge(unlinked), "join "+name, j.resolve, j.links, left.Rows.Store, relation.InOrder(j.links.Name()), plan.Following(0, plan.Settles), plan.Revising, plan.Shaping(how.kind()+"-by-foreign-key"), KeepsKey)
}

func byForeignKey(store string) Resource {
	return plan.About(store, func(s *plan.Store) { s.Kind, s.Split = plan.Upkeep, plan.ByFirst })
}

// dealtByForeignKey has the subscribers, and the timers that tell them, move with their right rows.
func dealtByForeignKey(subscribers string, fanOuts *TimerSet[fanOut], keys plan.Codec) Resource {
	subscriberCodec := codec.PairOf(codec.String, codec.String)
	return plan.Declare(func(g *plan.Graph, n *plan.Node) {
		g.Use(n, plan.Dealt(subscribers, plan.Dealing{Keys: keys, Owner: func(key []byte) ([]byte, bool, error) {
			to, err := subscriberCodec.Decode(key)
			return []byte(to.First), true, err
		}}))
		g.Use(n, plan.Dealt(fanOuts.name, plan.Dealing{Keys: keys, Owner: func(key []byte) ([]byte, bool, error) {
			rest, err := fanOuts.keys.Decode(key)
			return []byte(rest.Second.First), true, err
		}}))
	})
}

func (j *foreignKeyJoin[K, L, FK, R, O]) subscribe(c *Context, emit Emit[FK, subscription]) (Handler[K, rowChange[L]], error) {
	links, unlinked, foreignKeys := j.links.Open(c), j.unlinked.Open(c), j.right.Keys
	var buffer []byte
	return func(r Record[K, rowChange[L]]) error {
		var (
			foreign FK
			current Optional[string]
		)
		if !r.NullValue {
			if foreign, current.Present = j.foreignKey(r.Key, r.Value.value); current.Present {
				current.Value = string(appendOrFail(c.op, &buffer, foreignKeys, foreign))
			}
		}
		leftKey := string(appendOrFail(c.op, &buffer, j.left.Keys, r.Key))
		was, _ := links.Get(r.Key)
		if was.Second.Present && was.Second != current {
			former, err := foreignKeys.Decode([]byte(was.Second.Value))
			if err != nil {
				return err
			}
			emit(Record[FK, subscription]{Key: former, Value: subscription{First: false, Second: leftKey}, Time: r.Time})
		}
		links.Put(r.Key, link{First: was.First, Second: current})
		if current.Present {
			emit(Record[FK, subscription]{Key: foreign, Value: subscription{First: true, Second: leftKey}, Time: r.Time})
		} else {
			unlinked(Record[K, answer[R]]{Key: r.Key, Time: r.Time})
		}
		return nil
	}, nil
}

// An answerer is the step at the right table, in one task.
type answerer[K, FK, R any] struct {
	op          *task.Op
	emit        Emit[K, answer[R]]
	leftKeys    codec.Codec[K]
	rights      relation.Reader[FK, R]
	subscribers *kstore.Store[subscriber, int64]
	fanOuts     *Timers[fanOut]
}

func (j *foreignKeyJoin[K, L, FK, R, O]) answer(c *Context, emit Emit[K, answer[R]]) (Handler[FK, Either[subscription, rowChange[R]]], error) {
	a := &answerer[K, FK, R]{op: c.op, emit: emit, leftKeys: j.left.Keys, rights: j.right.Rows.Open(c.op), subscribers: j.subscribers.Open(c)}
	foreignKeys := j.right.Keys
	a.fanOuts = j.fanOuts.Open(c, func(rest fanOut, _ int64) error {
		foreign, err := foreignKeys.Decode([]byte(rest.Second.First))
		if err != nil {
			return err
		}
		return a.tellAll(foreign, rest.Second, rest.First)
	})
	a.fanOuts.timers.Awaited = true
	var buffer []byte
	handle := func(r Record[FK, Either[subscription, rowChange[R]]]) error {
		to := subscriber{First: string(appendOrFail(c.op, &buffer, foreignKeys, r.Key)), Second: r.Value.Left.Second}
		switch {
		case r.Value.IsRight && r.NullValue && !r.Value.Right.deleted:
		case r.Value.IsRight:
			return a.tellAll(r.Key, to, r.Time)
		case r.Value.Left.First:
			a.subscribers.Put(to, r.Time)
			row, time := rowAt(a.rights, r.Key, r.Time)
			return a.tell(to, row, time)
		default:
			a.subscribers.Delete(to)
		}
		return nil
	}
	// An answer has the right row as it is now, whenever its cause was read.
	return func(r Record[FK, Either[subscription, rowChange[R]]]) error {
		return c.op.Unordered(func() error { return handle(r) })
	}, nil
}

// tellAll answers a right row's subscribers, from one of them on.
func (a *answerer[K, FK, R]) tellAll(foreign FK, from subscriber, changed int64) error {
	row, changed := rowAt(a.rights, foreign, changed)
	told := 0
	for to, leftTime := range a.subscribers.Range(from, subscriber{First: from.First + "\x00"}) {
		told++
		if told > fanOutStep || told > 1 && a.op.StepIsFull() {
			a.fanOuts.Set(fanOut{First: changed, Second: to}, 0)
			break
		}
		if err := a.tell(to, row, max(changed, leftTime)); err != nil {
			return err
		}
	}
	return nil
}

func (a *answerer[K, FK, R]) tell(to subscriber, row Optional[R], time int64) error {
	key, err := a.leftKeys.Decode([]byte(to.Second))
	if err == nil {
		a.emit(Record[K, answer[R]]{Key: key, Value: answer[R]{First: Optional[string]{to.First, true}, Second: row}, Time: time})
	}
	return err
}

func (j *foreignKeyJoin[K, L, FK, R, O]) resolve(c *Context, emit Emit[K, O]) (Handler[K, answer[R]], error) {
	links, lefts := j.links.Open(c), j.left.Rows.Open(c.op)
	return relation.Ordered[K, answer[R]](c.op, j.links.Name(), j.left.Keys, func(r Record[K, answer[R]]) error {
		current, ok := links.Get(r.Key)
		if !ok || current.Second != r.Value.First {
			return nil
		}
		var left Optional[L]
		left.Value, left.Present = lefts.Get(r.Key)
		hadResult, hasResult := current.First, j.hasResult(left.Present, r.Value.Second.Present)
		current.First = hasResult
		if hasResult || current.Second.Present {
			links.Put(r.Key, current)
		} else {
			links.Delete(r.Key)
		}
		if hasResult {
			return j.emit(emit, Tombstone[O](r), left, r.Value.Second)
		}
		if hadResult {
			emit(Tombstone[O](r))
		}
		return nil
	}), nil
}
