package logical

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/sql/internal/scalar"
)

// AsOf makes a join's right rows the versions of a table. Each holds from its time until its
// key's next, and is a deletion unless it is present.
type AsOf struct {
	// Time is the left column. If that is a processing time, the row is the one of the moment.
	Time int
	// Version and Present are right columns. There is no version with a processing time.
	Version, Present int
}

func (a *AsOf) columns(left *Node) []Column {
	columns := unwindowed(left.Columns)
	for i, c := range columns {
		if c.Role == EventTime && i != a.Time && left.Columns[a.Time].Role == EventTime {
			columns[i].Role = Plain
		}
	}
	return columns
}

var (
	errNotVersioned = errors.New("FOR SYSTEM_TIME AS OF needs a table with versions: one with a PRIMARY KEY in upsert-kafka or a Debezium format, " +
		"or a view that keeps each key's last row with ROW_NUMBER() OVER (PARTITION BY key ORDER BY its event time DESC)")
	errNoVersionTime = errors.New("to be joined as of an event time, a table needs one of its own: give it a WATERMARK")
	errNotOnKey      = errors.New("a join FOR SYSTEM_TIME AS OF finds one row by its key, so ON must set each column of the table's key equal to something of the left side")
)

// JoinAsOf is an inner or left join with the row that a table had at each left row's time.
func (p *Planner) JoinAsOf(kind join.Kind, left, table *Node, time int, on ...*scalar.Expr) (*Node, error) {
	right, timed := p.versionsOf(table)
	switch {
	case right == nil || table.Key == nil:
		return nil, errNotVersioned
	case !timed && left.Columns[time].Role == EventTime:
		return nil, errNoVersionTime
	}
	of := Join{Kind: kind, AsOf: &AsOf{Time: time, Version: table.Width(), Present: table.Width() + 1}}
	unkeyed := &joining{Join: of, widths: [2]int{left.Width(), right.Width()}}
	var covered []int
	keys, rest := Split(Conjuncts(on...), func(e *scalar.Expr) bool {
		pair, _, isKey := unkeyed.asKey(e)
		if !isKey {
			return false
		}
		column := ColumnOf(uncast(pair[join.Right])) - left.Width()
		if !slices.Contains(table.Key, column) || slices.Contains(covered, column) {
			return false
		}
		covered = append(covered, column)
		return true
	})
	if len(covered) < len(table.Key) {
		return nil, errNotOnKey
	}
	j := p.findKeys(of, left, right, keys)
	moved := left.All()
	for _, e := range right.All() {
		moved = append(moved, Shift(e, j.sides[join.Left].Width()))
	}
	j.Rest, j.widths[join.Right] = inline(rest, moved), table.Width()
	return p.finishJoin(j), nil
}

// uncast sees through the cast that a comparison has made of a number, which keeps keys apart.
func uncast(e *scalar.Expr) *scalar.Expr {
	if e.Op == "CAST" && e.Type.IsNumber() && e.Args[0].Type.IsNumber() && e.Type.Kind >= e.Args[0].Type.Kind && e.Type.Scale >= e.Args[0].Type.Scale {
		return e.Args[0]
	}
	return e
}

// versionsOf returns a table's columns, and then each version's time and whether it is
// present. It returns nil if the node is no table with versions.
func (p *Planner) versionsOf(n *Node) (_ *Node, timed bool) {
	switch op := n.Op.(type) {
	case *Scan:
		if !n.Changes {
			return nil, false
		}
		versions, time := p.add(&Scan{Table: op.Table, Versions: true}), True
		if op.Table.Time != nil {
			time = versions.Ref(n.Width() - 1)
		}
		return p.Project(versions, append(versions.Refs(0, n.Width()), time, versions.Ref(n.Width()))...), op.Table.Time != nil
	case *Rank:
		in := n.Input()
		if op.Limit != 1 || op.Clock(in) == Plain || op.First || op.Closes {
			return nil, false
		}
		one := scalar.Constant(True.Value, n.Columns[in.Width()].Type)
		return p.Extend(in, one, in.Ref(op.Order[0].Column), True), op.Clock(in) == EventTime
	case *Calc:
		in, timed := p.versionsOf(n.Input())
		if in == nil {
			return nil, false
		}
		present := p.Apply("IS TRUE", p.AllOf(append([]*scalar.Expr{in.Ref(in.Width() - 1)}, op.Filter...)))
		exprs := slices.Clone(op.Exprs)
		for i, e := range exprs {
			if e.Has(scalar.MayFail) {
				exprs[i] = p.Apply("CASE", present, e, NullOf(e.Type))
			}
		}
		return p.Project(in, append(exprs, in.Ref(in.Width()-2), present)...), timed
	}
	return nil, false
}
