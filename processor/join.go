package processor

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
)

// An Optional is one side of a join that may have nothing to offer.
type Optional[V any] struct {
	Value   V // the zero value unless Present
	Present bool
}

// A joiner is any join's function in one form, with the sides that it needs.
type joiner[K, L, R, O any] struct {
	needsLeft, needsRight bool
	join                  func(K, Optional[L], Optional[R]) (O, error)
}

func innerJoiner[K, L, R, O any](join func(K, L, R) (O, error)) joiner[K, L, R, O] {
	return joiner[K, L, R, O]{true, true, func(key K, l Optional[L], r Optional[R]) (O, error) { return join(key, l.Value, r.Value) }}
}

func leftJoiner[K, L, R, O any](join func(K, L, Optional[R]) (O, error)) joiner[K, L, R, O] {
	return joiner[K, L, R, O]{true, false, func(key K, l Optional[L], r Optional[R]) (O, error) { return join(key, l.Value, r) }}
}

func (j joiner[K, L, R, O]) kind() string {
	switch {
	case j.needsRight:
		return "inner-join"
	case j.needsLeft:
		return "left-join"
	}
	return "outer-join"
}

// hasResult reports whether the join gives anything for the sides that are present.
func (j joiner[K, L, R, O]) hasResult(left, right bool) bool {
	return (left || right) && (left || !j.needsLeft) && (right || !j.needsRight)
}

// emit joins the two sides into the value of a record, and passes that on.
func (j joiner[K, L, R, O]) emit(next Emit[K, O], r Record[K, O], left Optional[L], right Optional[R]) (err error) {
	if r.Value, err = j.join(r.Key, left, right); err == nil {
		r.NullValue = false
		next(r)
	}
	return err
}

// JoinTable joins each record of a stream to the row that a table has for its key
// at that moment. The result has the record's time and headers. A record with no
// row or a null key is ignored, and so is a tombstone unless a table follows.
//
// Where both have a backlog the oldest record goes first, and the table's on a tie. A record
// waits for older changes that are on their way to the table, and the table for older
// records. If the stream's key has changed, it must be repartitioned first.
func JoinTable[K, L, R, O any](s Stream[K, L], table Table[K, R], join func(K, L, R) (O, error)) Stream[K, O] {
	return joinTable(s, table, innerJoiner(join))
}

// LeftJoinTable is [JoinTable] that also gives a result for a record with no row
// or a null key.
func LeftJoinTable[K, L, R, O any](s Stream[K, L], table Table[K, R], join func(K, L, Optional[R]) (O, error)) Stream[K, O] {
	return joinTable(s, table, leftJoiner(join))
}

func joinTable[K, L, R, O any](s Stream[K, L], table Table[K, R], j joiner[K, L, R, O]) Stream[K, O] {
	rows := table.stored().Rows
	open := func(c *Context) func(K) (R, bool) { return rows.Open(c.op).Get }
	return lookUp(s, rows.Name, open, rows.Store, j, func(r Record[K, L]) (K, bool) { return r.Key, !r.NullKey })
}

// JoinGlobal joins each record to the entry of a global store that the key function
// names, if it names one. The stream need not be partitioned. The result has the
// record's key, time and headers. A record with no entry is ignored, and so is a
// tombstone unless a table follows.
func JoinGlobal[K, L, GK, R, O any](s Stream[K, L], global *GlobalStore[GK, R], key func(K, L) (GK, bool), join func(K, L, R) (O, error)) Stream[K, O] {
	return joinGlobal(s, global, key, innerJoiner(join))
}

// LeftJoinGlobal is [JoinGlobal] that also gives a result for a record with no entry.
func LeftJoinGlobal[K, L, GK, R, O any](s Stream[K, L], global *GlobalStore[GK, R], key func(K, L) (GK, bool), join func(K, L, Optional[R]) (O, error)) Stream[K, O] {
	return joinGlobal(s, global, key, leftJoiner(join))
}

func joinGlobal[K, L, GK, R, O any](s Stream[K, L], global *GlobalStore[GK, R], key func(K, L) (GK, bool), j joiner[K, L, R, O]) Stream[K, O] {
	open := func(c *Context) func(GK) (R, bool) { return global.store.Open(c).Get }
	return lookUp(s, global.store.Name(), open, global, j, func(r Record[K, L]) (GK, bool) { return key(r.Key, r.Value) })
}

// lookUp joins a stream to a store, which the resource declares.
func lookUp[K, L, SK, R, O any](
	s Stream[K, L], store string, open func(*Context) (get func(SK) (R, bool)), resource Resource,
	j joiner[K, L, R, O], keyOf func(Record[K, L]) (SK, bool),
) Stream[K, O] {
	return Process(s, "join "+store, func(c *Context, emit Emit[K, O]) (Handler[K, L], error) {
		get := open(c)
		return func(r Record[K, L]) error {
			if r.NullValue && c.op.Node().FeedsTable {
				emit(Tombstone[O](r))
				return nil
			}
			if ignoreNulls(c.op, false, r.NullValue) {
				return nil
			}
			var row Optional[R]
			key, hasKey := keyOf(r)
			if hasKey {
				row.Value, row.Present = get(key)
			}
			switch {
			case j.hasResult(true, row.Present):
				return j.emit(emit, Tombstone[O](r), Optional[L]{r.Value, true}, row)
			case hasKey:
				c.Ignore(reasonNoMatch)
			default:
				c.Ignore(reasonNullKey)
			}
			return nil
		}, nil
	}, resource, plan.LookingUp, plan.PassingRevisions, KeepsKey)
}

// JoinTables joins the rows of two tables that have the same key. Each change to
// either gives the key's new result or, if that ends it, a tombstone. The time is
// the later of the change's and the other row's.
//
// [Stream.ToTable] makes the results a table.
func JoinTables[K, L, R, O any](left Table[K, L], right Table[K, R], join func(K, L, R) (O, error)) Stream[K, O] {
	return joinTables(left, right, innerJoiner(join))
}

// LeftJoinTables is [JoinTables] with a result for every row of the left table.
func LeftJoinTables[K, L, R, O any](left Table[K, L], right Table[K, R], join func(K, L, Optional[R]) (O, error)) Stream[K, O] {
	return joinTables(left, right, leftJoiner(join))
}

// OuterJoinTables is [JoinTables] with a result for every row of either table.
func OuterJoinTables[K, L, R, O any](left Table[K, L], right Table[K, R], join func(K, Optional[L], Optional[R]) (O, error)) Stream[K, O] {
	return joinTables(left, right, joiner[K, L, R, O]{join: join})
}

func joinTables[K, L, R, O any](leftTable Table[K, L], rightTable Table[K, R], j joiner[K, L, R, O]) Stream[K, O] {
	type change = Either[rowChange[L], rowChange[R]]
	left, right := leftTable.stored(), rightTable.stored()
	var changes Stream[K, change]
	same, leftChanges := relation.IsSame(left, right), follow(left)
	if same {
		changes = side(leftChanges, func(c rowChange[L]) change { return change{Left: c} })
	} else {
		rightChanges := follow(right)
		relation.HearInTurn(left, right, leftChanges.node, rightChanges.node)
		changes = Connect(leftChanges, rightChanges)
	}
	name := "join " + left.Rows.Name + " " + right.Rows.Name
	return Process(changes, name, func(c *Context, emit Emit[K, O]) (Handler[K, change], error) {
		lefts, rights := left.Rows.Open(c.op), right.Rows.Open(c.op)
		return func(r Record[K, change]) error {
			var (
				out       = Tombstone[O](r)
				leftRow   = Optional[L]{r.Value.Left.value, !r.NullValue}
				rightRow  = Optional[R]{r.Value.Right.value, !r.NullValue}
				hadResult bool
			)
			if r.Value.IsRight {
				leftRow, out.Time = rowAt(lefts, r.Key, r.Time)
				hadResult = r.Value.Right.deleted && j.hasResult(leftRow.Present, true)
			} else {
				rightRow, out.Time = rowAt(rights, r.Key, r.Time)
				hadResult = r.Value.Left.deleted && j.hasResult(true, rightRow.Present || same)
			}
			if j.hasResult(leftRow.Present, rightRow.Present) {
				return j.emit(emit, out, leftRow, rightRow)
			}
			if hadResult {
				emit(out)
			}
			return nil
		}, nil
	}, left.Rows.Store, left.KeepTimes(), right.Rows.Store, right.KeepTimes(), plan.Following(0, plan.Pairs), plan.Revising, plan.Shaping(j.kind()), KeepsKey)
}
