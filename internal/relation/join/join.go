// Package join is the join of two tables on equal keys, without their types. Each join key is a
// group, with a set for each side. A member is a row's version and key, and its value the row.
package join

import (
	"encoding/binary"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/sweep"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// The sides.
const (
	Left = iota
	Right
)

// A Kind says which results a join has: the pairs or not, and when each side's rows stand alone.
type Kind struct {
	name  string
	pairs bool
	alone [2]condition
}

type condition uint8

const (
	ifUnmatched condition = 1 << iota
	ifMatched
	never condition = 0
)

func (c condition) holds(matched bool) bool {
	if matched {
		return c&ifMatched != 0
	}
	return c&ifUnmatched != 0
}

// The kinds. Mark has every left row, and tells whether it has a partner.
var (
	Inner     = Kind{name: "inner", pairs: true}
	LeftOuter = Kind{name: "left", pairs: true, alone: [2]condition{ifUnmatched, never}}
	FullOuter = Kind{name: "full", pairs: true, alone: [2]condition{ifUnmatched, ifUnmatched}}
	Semi      = Kind{name: "semi", alone: [2]condition{ifMatched, never}}
	Anti      = Kind{name: "anti", alone: [2]condition{ifUnmatched, never}}
	Mark      = Kind{name: "mark", alone: [2]condition{ifMatched | ifUnmatched, never}}
)

func (k Kind) String() string { return k.name }

// HasPairs reports whether the right rows are part of the results.
func (k Kind) HasPairs() bool { return k.pairs }

// KeepsUnmatched reports whether a side's rows have results though they have no partner.
func (k Kind) KeepsUnmatched(side int) bool { return k.alone[side].holds(false) }

// AppendMember writes what a side's swaps must have as their members.
func AppendMember(dst []byte, version uint64, key []byte) []byte {
	return append(binary.AppendUvarint(dst, version), key...)
}

// Results makes changes of the two rows that were last loaded.
type Results interface {
	// Load takes nil for a half that the row lacks.
	Load(side int, key, was, is []byte) error
	LoadPartner(side int, key, row []byte) error
	// Match tries the join's condition on each half of the row that has changed.
	Match(had, has bool) (was, is bool)
	Emit(Result)
}

// A Result is a change to a pair, or to a row that stands alone.
type Result struct {
	Sides    [2]bool
	Had, Has bool
	// WasMatched and IsMatched are for a row alone.
	WasMatched, IsMatched bool
	Expired               bool
	Version               uint64
	Time                  int64
}

// A Join is one while it is being built.
type Join struct {
	Name string
	Kind Kind
	// Topics are the sides' repartitions of swaps, and Sources their relation.Table.Source.
	Topics  [2]*plan.Topic
	Sources [2]string
	// Conditional says that rows with one key may yet not match. An inner join has no need of it.
	Conditional bool
	// TTL, unless zero, is how long events are kept.
	TTL time.Duration
	// InWindows is for an inner join of events whose key tells their time, and has no TTL. A key is
	// forgotten when the watermark has passed that.
	InWindows bool
	// Timers has the name that Expiries gives. They are on the wall clock, but InWindows on event time.
	Timers plan.Resource
	Open   func(*task.Op) Results
}

// Expiries returns the name of a join's timers.
func Expiries(join string) string { return join + "-timers" }

func (j Join) hasEvents(side int) bool { return j.Sources[side] == "" }

// Add adds the join's step. Its node keeps the sides.
func (j Join) Add(g *plan.Graph) *plan.Node {
	sides := relation.Notes{
		Name: j.Name + "-sides", Split: plan.ByGroup, Settings: j.Kind.name + " join", Keys: j.Topics[Left].Keys,
		Values: encoding.Compose("sides", j.Topics[Left].Values.Encoding, j.Topics[Right].Values.Encoding),
	}
	if !j.hasEvents(Left) && !j.hasEvents(Right) {
		sides.MadeFrom = j.Sources[:]
	}
	paused := relation.PausedStore(j.Name)
	node := relation.Step(g, "join "+j.Name, func(op *task.Op) func(relation.Entry) {
		joiner := openJoiner(op, j, sides.Name, paused)
		return func(e relation.Entry) {
			side := Left
			if e.Via != j.Topics[Left] {
				side = Right
			}
			op.Fail(joiner.take(side, e))
		}
	}, relation.Outlet{Node: j.Topics[Left].Reader}, relation.Outlet{Node: j.Topics[Right].Reader})
	node.Keeps = sides.Declare(g, node)
	if j.expires() || j.InWindows {
		g.Use(node, j.Timers)
		g.Use(node, plan.Dealt(Expiries(j.Name), plan.Dealing{Keys: sides.Keys, Owner: sweep.SizedOwner}))
	}
	node.Keyed(j.Topics[:])
	node.Rekeys, node.Expands = true, true
	g.Use(node, plan.Pausing(paused, false))
	g.Use(node, relation.Netting)
	return node
}

func (j Join) expires() bool { return j.TTL > 0 && (j.hasEvents(Left) || j.hasEvents(Right)) }

// counts reports whether each row keeps the number of its matches. Otherwise the size of the
// other side's set tells it.
func (j Join) counts() bool { return j.Kind != Inner && (j.Conditional || j.TTL > 0) }
