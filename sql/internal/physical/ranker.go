package physical

import (
	"bytes"
	"encoding/binary"
	"hash/crc64"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/shown"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/members"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/sql/internal/types"
)

// rankEvents keeps only the lists, as an event that has left one can never come back. Each task
// sends on only its own first rows.
func (b *builder) rankEvents(t *topN, store *kstore.Definition[types.Key, list]) relation.Table[types.Key, list] {
	inlet, kept := b.gather(t.node, t.Partition, t.shape, t.openThinner), relation.Keep(store)
	showEntries(b.graph.Topic(plan.Repartition, t.shape.Name), func(entry []byte) any { return shown.Encoded(store.Values(), entry) })
	node := relation.Step(b.graph, "rank "+t.shape.Name, func(op *task.Op) func(relation.Entry) {
		lists := kept.Open(op)
		expire := func(key types.Key, time int64) {
			lists.Set(relation.Change[types.Key, list]{Key: key, Time: time, Expired: true})
		}
		lists.OnExpiry(expire)
		var merged []byte
		return func(e relation.Entry) {
			key := types.Key(e.Key)
			if lists.HasExpired(e.Key) {
				expire(key, e.Time)
			}
			old, had := lists.Get(key)
			merged = t.merge(merged[:0], old, list(types.Borrow(e.Value)))
			if had && string(merged) == string(old) {
				lists.Renew(e.Key)
				return
			}
			lists.Replace(relation.Change[types.Key, list]{Key: key, Old: old, Had: had, New: list(merged), Has: true, Time: e.Time})
		}
	}, inlet.Outlet)
	kept.Declare(b.graph, node, t.shape.Meaning)
	b.graph.Use(node, relation.Netting)
	b.graph.Use(node, plan.Folding)
	node.Keyed(inlet.Origins)
	return kept.At(b.topology, node, inlet.Origins)
}

// A contest is one task's first rows of a partition, since the last flush.
type contest struct {
	rows []byte
	time int64
}

func (t *topN) openThinner(op *task.Op, write func(relation.Entry)) func(change) {
	r := t.in.reader(op)
	keys, kept, orderer := r.pick(t.Partition...), r.pick(t.kept...), t.orderer(r)
	held := task.NewBuffer(op, func(key []byte, c *contest) { write(relation.Entry{Key: key, Value: c.rows, Time: c.time}) })
	var key, order, row, one, merged []byte
	alone := func() list {
		row = kept.appendRow(row[:0], t.row)
		one = ranked{types.Borrow(order), types.Row(types.Borrow(row))}.append(one[:0])
		return list(types.Borrow(one))
	}
	return func(event change) {
		r.turnTo(event.New)
		key, order = keys.appendKey(key[:0]), orderer(order[:0])
		if op.Node().Eager {
			write(relation.Entry{Key: key, Value: []byte(alone()), Time: event.Time})
			return
		}
		c, added := held.Find(key)
		if len(c.rows) > bytesPerEntry && !t.excludes(list(types.Borrow(c.rows)), order) {
			write(relation.Entry{Key: key, Value: c.rows, Time: c.time})
			c.rows = c.rows[:0]
		}
		if added > 0 || event.Time > c.time {
			c.time = event.Time
		}
		if first := list(types.Borrow(c.rows)); !t.excludes(first, order) {
			merged = t.merge(merged[:0], first, alone())
			op.Reserve(added + max(len(merged)-len(c.rows), 0))
			c.rows = append(c.rows[:0], merged...)
		}
	}
}

var checksums = crc64.MakeTable(crc64.ECMA)

// rankChanges keeps every row, in order. A checksum of the row breaks ties before its identity
// does, as that of an event is not the same in a replay.
func (b *builder) rankChanges(t *topN, store *kstore.Definition[types.Key, list]) relation.Table[types.Key, list] {
	shape := t.shape
	shape.Split, shape.Pauses = plan.ByGroup, b.TTL > 0
	topic := relation.Swaps(t.in.rows, shape.Name, shape.Keys, shape.Layout, func(op *task.Op) relation.Router[types.Key, types.Row] {
		r := t.in.reader(op)
		keys, kept, order := r.pick(t.Partition...), r.pick(t.kept...), t.orderer(r)
		var stored []byte
		return relation.Router[types.Key, types.Row]{
			To: func(dst []byte, row *relation.Row[types.Key, types.Row]) ([]byte, error) {
				r.turnTo(row.Value)
				stored = kept.appendRow(stored[:0], t.row)
				return keys.appendKey(dst), nil
			},
			Member: func(dst []byte, row *relation.Row[types.Key, types.Row]) ([]byte, error) {
				dst = binary.BigEndian.AppendUint64(order(dst), crc64.Checksum(stored, checksums))
				return append(binary.AppendUvarint(dst, row.Version), row.Key...), nil
			},
			Value: func(dst []byte, _ *relation.Row[types.Key, types.Row]) ([]byte, error) {
				return append(dst, stored...), nil
			},
		}
	})
	showSwaps(topic, t.row)
	b.homes[t.node] = []*plan.Topic{topic}
	return relation.Reduce(t.in.rows, store, shape, relation.InletOf(topic), func(_ *task.Op, groups *state.Store) relation.Reducer[list] {
		return ranker{t.ranking, members.Open(groups)}
	})
}

// A ranker is a relation.Reducer. A partition's rows are its first set. Those that have expired
// still count, so the first few of them are its second.
type ranker struct {
	ranking
	group *members.Group
}

func (r ranker) Add(e relation.Entry) (int64, relation.Effect, error) {
	swap, err := relation.SwapOf(e.Value)
	if err != nil {
		return 0, 0, err
	}
	r.group.Load(e.Key)
	if r.group.IsNew() || r.group.Time < e.Time {
		r.group.Time = e.Time
	}
	live, expired := &r.group.Sets[0], &r.group.Sets[1]
	if swap.Out != nil {
		row, found := live.Get(swap.Out)
		if !found {
			return 0, 0, relation.ErrNeverAsserted
		}
		live.Remove(swap.Out)
		if _, known := expired.Get(swap.Out); swap.IsExpiry() && !known {
			expired.Add(swap.Out, bytes.Clone(row))
		}
		if expired.Len() > int64(r.limit) {
			expired.Remove(expired.Last())
		}
	}
	if swap.In != nil {
		live.Add(swap.In, swap.Value)
	}
	r.group.Save()
	if live.Len() == 0 && expired.Len() > 0 {
		return r.group.Time, relation.Spent, nil
	}
	return r.group.Time, relation.MayDiffer, nil
}

func (r ranker) Result(group []byte) (_ list, hasRows bool, _ error) {
	r.group.Load(group)
	var firsts [2][]byte
	for i := range firsts {
		count := 0
		for member, row := range r.group.Sets[i].From(nil) {
			firsts[i], count = ranked{types.Borrow(member), types.Row(types.Borrow(row))}.append(firsts[i]), count+1
			if count == r.limit {
				break
			}
		}
	}
	merged := list(types.Borrow(r.merge(nil, list(types.Borrow(firsts[0])), list(types.Borrow(firsts[1])))))
	return merged, merged != "", nil
}

func (r ranker) Forget(group []byte) bool { return r.group.ClearSome(group) }
