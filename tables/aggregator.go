package tables

import (
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// An aggregate is what all kinds have in common while they are being built.
type aggregate[G any] struct {
	name string
	keys codec.Codec[G]
	// meaning tells the kinds apart in the manifest, and layout has the encodings of the
	// repartition's entries and of the groups.
	meaning string
	layout  encoding.Name
	split   plan.Split
}

func newAggregate[G, R any](store *kstore.Definition[G, R], meaning string, split plan.Split, parts ...encoding.Name) aggregate[G] {
	return aggregate[G]{name: store.Name(), keys: store.Keys(), meaning: meaning, layout: encoding.Compose(meaning, parts...), split: split}
}

// A reducer keeps one task's groups, in a store of its own.
type reducer[R any] interface {
	// add returns the latest time of the group's entries, and whether its result may be another.
	add(e relation.Entry) (time int64, matters bool, err error)
	result(group []byte) (_ R, hasRows bool, _ error)
	// forget deletes a group, or some of a large one.
	forget(group []byte) (done bool)
}

// aggregateOf adds the step behind an aggregate's repartition.
func aggregateOf[G, K, V, R any](
	g Groups[G, K, V], store *kstore.Definition[G, R], a aggregate[G], topic *plan.Topic, open func(*state.Store) reducer[R],
) processor.Table[G, R] {
	graph, results := g.rows.Graph(), relation.Keep(store)
	groups := relation.Notes{Name: a.name + "-groups", Split: a.split, Keys: topic.Keys, Values: a.layout, Settings: a.meaning}
	if !g.rows.Appends() {
		groups.MadeFrom = []string{g.rows.Source}
	}
	var paused string
	node := relation.Step(graph, "aggregate "+a.name, func(op *task.Op) func(relation.Entry) {
		return openAggregator(op, a.keys, open(op.Store(groups.Name)), results.Open(op), paused).take
	}, relation.Outlet{Node: topic.Reader})
	groups.Declare(graph, node)
	kept, asks := results.Declare(graph, node, a.meaning), plan.Needs(0)
	if g.rows.Appends() { // any other group is erased with its rows
		graph.Use(node, plan.KeyedAt(groups.Name, a.split, topic.Keys))
		graph.Use(node, plan.KeyedAt(a.name, plan.ByKey, kept.Keys))
	}
	switch {
	case kept.Expiry == nil:
	case !g.rows.Appends():
		relation.RefuseTTL(graph, a.name)
	case a.split == plan.ByGroup:
		paused = pausedStore(a.name)
		graph.Use(node, plan.Pausing(paused, false))
	}
	if kept.ExpiresOnEvents { // which events begin a group afresh then hangs on their order
		asks = plan.Versions
	}
	graph.Use(node, plan.Asking(asks, plan.Nets))
	graph.Use(node, plan.Folding)
	node.Keyed([]*plan.Topic{topic})
	return public(results.At(g.rows.Topology, node, []*plan.Topic{topic}))
}

func pausedStore(name string) string { return name + "-paused" }

// An aggregator is that step in one task.
type aggregator[G, R any] struct {
	op      *task.Op
	keys    codec.Codec[G]
	groups  reducer[R]
	results *relation.Keeper[G, R]
	// changed has the time of each group whose result is due. It is nil if they go at once.
	changed *task.Buffer[int64]
	pauser  *task.Pauser
	key     []byte
}

func openAggregator[G, R any](op *task.Op, keys codec.Codec[G], groups reducer[R], results *relation.Keeper[G, R], paused string) *aggregator[G, R] {
	a := &aggregator[G, R]{op: op, keys: keys, groups: groups, results: results}
	if paused != "" {
		a.pauser = op.Pauser(paused, a.resume)
	}
	results.OnExpiry(func(key G, time int64) {
		var err error
		a.key, err = keys.Append(a.key[:0], key)
		op.Fail(err)
		a.expire(relation.Entry{Key: a.key, Time: time})
	})
	if !results.Expires() && !op.Node().Eager {
		a.changed = new(task.NewBuffer(op, func(group []byte, time *int64) { a.publish(group, *time, true) }))
	}
	return a
}

func (a *aggregator[G, R]) take(e relation.Entry) {
	if a.results.HasExpired(e.Key) {
		a.expire(e)
	} else {
		a.add(e)
	}
}

func (a *aggregator[G, R]) add(e relation.Entry) {
	time, matters, err := a.groups.add(e)
	switch {
	case err != nil:
		a.fail(e.Key, err)
	case !matters:
		a.results.Renew(e.Key)
	case a.changed == nil:
		a.publish(e.Key, time, true)
	default:
		latest, added := a.changed.Find(e.Key)
		if added > 0 {
			*latest = time
			a.op.Reserve(added)
			a.op.ReserveAbout(2*state.RecordOverhead + a.results.TypicalBytes())
		}
		*latest = max(*latest, time)
	}
}

func (a *aggregator[G, R]) publish(group []byte, time int64, alive bool) {
	var err error
	c := relation.Change[G, R]{Time: time}
	c.Key, err = a.keys.Decode(group)
	if err == nil && alive {
		c.New, c.Has, err = a.groups.result(group)
	}
	if err != nil {
		a.fail(group, err)
	} else if !a.op.Failed() {
		a.results.Set(c)
	}
}

func (a *aggregator[G, R]) fail(group []byte, cause error) {
	key, _ := a.keys.Decode(group)
	a.op.Fail(fmt.Errorf("group %.100s: %w", fmt.Sprint(key), cause))
}

// expire deletes the entry's group. If the entry has a value, that then begins it afresh.
func (a *aggregator[G, R]) expire(e relation.Entry) {
	a.publish(e.Key, e.Time, false)
	a.forget(e)
}

func (a *aggregator[G, R]) forget(e relation.Entry) {
	for !a.op.Failed() && !a.groups.forget(e.Key) {
		if a.pauser.Due() {
			a.pauser.Leave(append(wire.AppendNullable(wire.AppendVarints(nil, e.Time), e.Value), e.Key...))
			return
		}
	}
	if e.Value != nil {
		a.add(e)
	}
}

func (a *aggregator[G, R]) resume(rest []byte) error {
	var e relation.Entry
	c := wire.Cursor{Rest: rest}
	e.Time = c.Varint()
	e.Value = c.Nullable()
	e.Key = c.Rest
	if !c.Broken {
		a.forget(e)
	}
	return c.Err()
}
