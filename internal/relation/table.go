// Package relation is a table while it is being built, and the parts that its operators share.
//
// A table is a flow of changes, each of which withdraws a key's old row, asserts its new one,
// or both. Functions on tables are pure, so a row's withdrawal goes wherever its assertion
// went, and a repartition keeps one writer's entries in order. So nothing is withdrawn before
// it has come, and one that finds nothing to withdraw proves that a function has changed.
//
// What can overtake is one version of a row and the next, where they are made in different
// tasks, as when both sides of a pair move to another join key. So each change has a version
// that names the way it came, and a key with a version is one chain of changes. Groups and
// joins take each such chain as a row. Only where a key may have just one row, in a store or a
// topic, are the versions brought together and settled.
//
// Weights that may be negative were turned down. They cancel only if a row is encoded to the
// same bytes twice, which not every codec promises, and no upgrade of a stored struct does.
package relation

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Change is to one row. The old row and the new may be equal.
type Change[K, V any] struct {
	Key      K
	Old, New V
	Had, Has bool
	// Expired marks a withdrawal that only bounds the state: the row was right, and an output may keep it.
	Expired bool
	// NullKey is for events on their way to a stream.
	NullKey bool
	Version uint64
	Time    int64
	Headers []record.Header
}

// A Table is what the public type holds.
type Table[K, V any] struct {
	Topology plan.Topology
	// Outlet gives its changes.
	Outlet
	Keys   codec.Codec[K]
	Values codec.Codec[V]
	// Source names the store that changes whenever the table does. It is empty for events, which only append.
	Source string

	// Rows is nil if the table is scattered: its changes have versions, and lie in any task.
	Rows *Rows[K, V]
	// Origins are the topics that place a stored table's keys. It has none if it is local.
	Origins []*plan.Topic
	// InOrder is set on a scattered table whose keys each have one chain of changes, so that those
	// can be written as they come.
	InOrder bool
	// TimesMayFall is set where only KeepTimes keeps a row's time from going back.
	TimesMayFall bool
	// settled returns a scattered table as a stored one, which it adds to the topology just once.
	settled func() Table[K, V]
}

// A Handle is embedded in the public type. That lets Weir's packages reach the table, while
// users see no method for it.
type Handle[K, V any] struct{ table Table[K, V] } //nolint:unused // Of reaches it through a generic interface

func (h *Handle[K, V]) unwrap() *Table[K, V] { return &h.table } //nolint:unused // as above

// Of returns what a public table holds.
func Of[K, V any](public interface{ unwrap() *Table[K, V] }) *Table[K, V] { return public.unwrap() }

// Graph returns the graph that the table is part of.
func (t Table[K, V]) Graph() *plan.Graph { return plan.GraphOf(t.Topology) }

// Appends reports whether no row is ever withdrawn.
func (t Table[K, V]) Appends() bool { return t.Source == "" }

// IsScattered reports whether the table's changes have versions.
func (t Table[K, V]) IsScattered() bool { return t.Rows == nil }

// Stored returns the table with Rows.
func (t Table[K, V]) Stored() Table[K, V] {
	if t.IsScattered() {
		return t.settled()
	}
	return t
}

// KeepTimes makes a stored table keep its rows' times, and returns their store. It is one
// apart, so that the rows can be opened and queried as they were defined.
func (t Table[K, V]) KeepTimes() plan.Resource {
	keeper, times := t.Rows.keeper, t.Rows.times
	t.Graph().Use(keeper, times)
	keeper.Keeps.Times = t.Graph().Store(times.Name())
	t.Graph().Use(keeper, plan.About(times.Name(), func(s *plan.Store) { s.Kind, s.Split = plan.Upkeep, plan.ByKey }))
	return times
}

func (t Table[K, V]) isLocal() bool { return !t.IsScattered() && len(t.Origins) == 0 }

// RequireHomes refuses a join of tables that may have a key in several tasks.
func RequireHomes[LK, L, RK, R any](join string, left Table[LK, L], right Table[RK, R]) {
	if left.isLocal() || right.isLocal() {
		left.Graph().Refuse("the join %q must find each row by its key, so both tables must be partitioned by key: "+
			"make them from a topic or a Repartition, not from Local or another grouping", join)
	}
}

// ErrNeverAsserted is for a withdrawal that does not match what was asserted.
var ErrNeverAsserted = task.Stop("a row is withdrawn that was never added, so a function on the way here has changed, or gives different results for one row: " +
	"make it pure, and run `replay --from earliest`")
