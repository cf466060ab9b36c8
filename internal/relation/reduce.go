package relation

import (
	"encoding/json"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/kstore"
)

// An Aggregate is what all kinds have in common while they are being built.
type Aggregate[G any] struct {
	Name string
	Keys codec.Codec[G]
	// Meaning tells the kinds apart in the manifest, and Layout has the encodings of the
	// repartition's entries and of the groups.
	Meaning string
	Layout  encoding.Name
	Split   plan.Split
	// Pauses is set if a group may be Spent or expire, and may take many steps to forget.
	Pauses bool
}

// A Reducer keeps one task's groups, in a store of its own.
type Reducer[R any] interface {
	// Add returns the latest time of the group's entries.
	Add(e Entry) (time int64, _ Effect, _ error)
	Result(group []byte) (_ R, hasRows bool, _ error)
	// Forget deletes a group, or some of a large one.
	Forget(group []byte) (done bool)
}

// An Effect is what an entry has done to its group's result.
type Effect int

// The effects.
const (
	Unchanged Effect = iota
	MayDiffer
	// Spent means that all of the group's rows have expired, so its result is its last.
	Spent
)

// Reduce adds the step that takes an aggregate's entries, and keeps its results.
func Reduce[G, K, V, R any](
	rows Table[K, V], store *kstore.Definition[G, R], a Aggregate[G], from Inlet, open func(*task.Op, *state.Store) Reducer[R],
) Table[G, R] {
	graph, results := rows.Graph(), Keep(store)
	groups := Notes{Name: a.Name + "-groups", Split: a.Split, Keys: plan.CodecOf(a.Keys), Values: a.Layout, Settings: a.Meaning}
	if !rows.Appends() {
		groups.MadeFrom = []string{rows.Source}
	}
	node := Step(graph, "aggregate "+a.Name, func(op *task.Op) func(Entry) {
		return openAggregator(op, a, open(op, op.Store(groups.Name)), results.Open(op)).take
	}, from.Outlet)
	groups.Declare(graph, node)
	kept, asks := results.Declare(graph, node, a.Meaning), plan.Needs(0)
	if rows.Appends() { // any other group is erased with its rows
		graph.Use(node, plan.KeyedAt(groups.Name, a.Split, groups.Keys))
		graph.Use(node, plan.KeyedAt(a.Name, plan.ByKey, kept.Keys))
	} else if kept.Expiry != nil {
		RefuseTTL(graph, a.Name)
	}
	a.Pauses = a.Pauses || kept.Expiry != nil && a.Split == plan.ByGroup
	if a.Pauses {
		graph.Use(node, plan.Pausing(PausedStore(a.Name), false))
	}
	if kept.ExpiresOnEvents { // which events begin a group afresh then hangs on their order
		asks = plan.Versions
	}
	graph.Use(node, plan.Asking(asks, plan.Nets))
	graph.Use(node, plan.Folding)
	node.Keyed(from.Origins)
	return results.At(rows.Topology, node, from.Origins)
}

// PausedStore names the store of an operator's paused steps.
func PausedStore(name string) string { return name + "-paused" }

// An aggregator is that step in one task.
type aggregator[G, R any] struct {
	op      *task.Op
	keys    codec.Codec[G]
	groups  Reducer[R]
	results *Keeper[G, R]
	// changed has the time of each group whose result is due. It is nil if they go at once.
	changed *task.Buffer[int64]
	pauser  *task.Pauser
	key     []byte
}

func openAggregator[G, R any](op *task.Op, of Aggregate[G], groups Reducer[R], results *Keeper[G, R]) *aggregator[G, R] {
	a := &aggregator[G, R]{op: op, keys: of.Keys, groups: groups, results: results}
	if of.Pauses {
		a.pauser = op.Pauser(PausedStore(of.Name), a.resume)
	}
	results.OnExpiry(func(key G, time int64) {
		var err error
		a.key, err = a.keys.Append(a.key[:0], key)
		op.Fail(err)
		a.expire(Entry{Key: a.key, Time: time})
	})
	if !results.Expires() && !op.Node().Eager {
		a.changed = new(task.NewBuffer(op, func(group []byte, time *int64) { a.publish(group, *time, true) }))
	}
	return a
}

func (a *aggregator[G, R]) take(e Entry) {
	if a.results.HasExpired(e.Key) {
		a.expire(e)
	} else {
		a.add(e)
	}
}

func (a *aggregator[G, R]) add(e Entry) {
	time, effect, err := a.groups.Add(e)
	switch {
	case err != nil:
		a.fail(e.Key, err)
	case effect == Unchanged:
		a.results.Renew(e.Key)
	case effect == Spent:
		a.publish(e.Key, time, true)
		a.expire(Entry{Key: e.Key, Time: time})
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
	c := Change[G, R]{Time: time, Expired: !alive}
	c.Key, err = a.keys.Decode(group)
	if err == nil && alive {
		c.New, c.Has, err = a.groups.Result(group)
	}
	if err != nil {
		a.fail(group, err)
	} else if !a.op.Failed() {
		a.results.Set(c)
	}
}

func (a *aggregator[G, R]) fail(group []byte, cause error) {
	key, _ := plan.CodecOf(a.keys).Decode(group)
	if text, isJSON := key.(json.RawMessage); isJSON {
		key = string(text)
	}
	a.op.Fail(fmt.Errorf("group %.100s: %w", fmt.Sprint(key), cause))
}

// expire deletes the entry's group. If the entry has a value, that then begins it afresh.
func (a *aggregator[G, R]) expire(e Entry) {
	a.publish(e.Key, e.Time, false)
	a.forget(e)
}

func (a *aggregator[G, R]) forget(e Entry) {
	for !a.op.Failed() && !a.groups.Forget(e.Key) {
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
	var e Entry
	c := wire.Cursor{Rest: rest}
	e.Time = c.Varint()
	e.Value = c.Nullable()
	e.Key = c.Rest
	if !c.Broken {
		a.forget(e)
	}
	return c.Err()
}
