package physical

import (
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

var sideNames = [...]string{"-left", "-right"}

// A pairing is what all joins have in common: the rows that they keep, and those that they give.
type pairing struct {
	*logical.Join
	node *logical.Node
	name string
	keys codec.Codec[types.Key]
	// kept has each side's columns that are stored, and sides the types of those rows.
	kept  [2][]int
	sides [2]*types.Type
	// conditions and exprs are over both stored rows. The exprs give the columns that are needed.
	conditions, exprs []*scalar.Expr
	columns           []int
	row               *types.Type
}

func (b *builder) join(n *logical.Node, j *logical.Join) (out flow) {
	p := &pairing{Join: j, node: n, name: b.facts[n].name, keys: format.KeyCodec(n.Input().RowType(j.Side(join.Left)))}
	both, first, offset := flow{columns: make([]*scalar.Expr, n.Inputs[join.Left].Width()+n.Inputs[join.Right].Width())}, 0, 0
	for side, in := range n.Inputs {
		p.kept[side] = b.kept(n, side)
		p.sides[side] = in.RowType(p.kept[side])
		for i, column := range p.kept[side] {
			both.columns[offset+column] = scalar.Column(first+i, in.Columns[column].Type)
		}
		first, offset = len(p.kept[side]), in.Width()
	}
	p.conditions, p.columns = both.resolve(j.Rest...), b.needed(n, 0, n.Width())
	if j.Kind == join.Mark { // which is always last, and is no expression
		p.columns = b.needed(n, 0, n.Width()-1)
	}
	p.exprs = both.pick(p.columns)
	if j.Kind == join.Mark {
		p.columns = append(p.columns, n.Width()-1)
	}
	p.row = n.RowType(p.columns)
	switch {
	case j.Interval != nil && !p.isInnerInWindows():
		out = b.joinWithin(p)
	case j.AsOf != nil:
		out = b.joinAsOf(p)
	default:
		out = b.joinTables(p)
	}
	out.holding(0, p.columns)
	return out
}

// isInnerInWindows says that the join of tables will do, as no row has to wait to stand alone.
func (p *pairing) isInnerInWindows() bool {
	return p.Interval != nil && p.Interval.InWindows && p.Kind == join.Inner
}

// givesEvents says that no result replaces another, so that each may fail alone and come back later.
func (p *pairing) givesEvents() bool { return !p.node.Changes && len(p.Rest) == 0 }

func (b *builder) joinTables(p *pairing) flow {
	ttl, clock := b.TTL, processor.WallClock
	if p.isInnerInWindows() {
		ttl, clock = 0, processor.EventTime
	}
	j := join.Join{
		Name: p.name, Kind: p.Kind, Conditional: len(p.Rest) > 0, TTL: ttl, InWindows: p.isInnerInWindows(),
		Timers: processor.NewTimerSet(join.Expiries(p.name), format.Identities, clock),
		Open:   func(op *task.Op) join.Results { return openResults(op, p) },
	}
	for side, in := range p.node.Inputs {
		j.Topics[side], j.Sources[side] = p.send(b.flows[in], side), b.flows[in].rows.Source
		showSwaps(j.Topics[side], p.sides[side])
	}
	node := j.Add(b.graph)
	if j.Conditional {
		b.setAsideAt(node, p.name, plan.CodecOf(codec.String))
	}
	if p.givesEvents() {
		node.ResultValues, node.Pairs = plan.CodecOf(format.RowCodec(p.row)), true
	}
	b.homes[p.node] = j.Topics[:]
	from := flow{rows: Rows{Topology: b.topology}, behind: p.name}
	if p.node.Changes {
		from.rows.Source = node.Keeps.Name
	}
	return from.then(node, p.row, p.node.Width())
}

// send repartitions a side. A row that can match nothing goes, if it is shown at all, to a key of
// its own, so that such rows spread over the tasks and meet no other.
func (p *pairing) send(in flow, side int) *plan.Topic {
	const keyless = 0xF0 // begins no value's key
	layout := encoding.Compose("rows", encoding.Of(format.RowCodec(p.sides[side])))
	return relation.Swaps(in.rows, p.name+sideNames[side], p.keys, layout, func(op *task.Op) relation.Router[types.Key, types.Row] {
		r, ids := in.reader(op), newIdentities()
		keys, kept := r.pick(p.Side(side)...), r.pick(p.kept[side]...)
		var identity []byte
		return relation.Router[types.Key, types.Row]{
			To: func(dst []byte, row *relation.Row[types.Key, types.Row]) ([]byte, error) {
				identity = append(identity[:0], row.Key...)
				if in.rows.Appends() {
					identity = ids.append(identity)
				}
				r.turnTo(row.Value)
				switch key := keys.appendKey(dst); {
				case !keys.matchesNothing(p.Keys):
					return key, nil
				case p.Kind.KeepsUnmatched(side):
					return append(append(dst, keyless+byte(side)), identity...), nil
				}
				return nil, nil
			},
			Member: func(dst []byte, row *relation.Row[types.Key, types.Row]) ([]byte, error) {
				return join.AppendMember(dst, row.Version, identity), nil
			},
			Value: func(dst []byte, _ *relation.Row[types.Key, types.Row]) ([]byte, error) {
				return kept.appendRow(dst, p.sides[side]), nil
			},
		}
	})
}

// A pairer makes a join's rows in one task.
type pairer struct {
	*pairing
	*reader
	tests   []scalar.Eval
	results *tuple
	nulls   [2]types.Row
}

func (p *pairing) open(op *task.Op) *pairer {
	r := newReader(op, p.sides[:]...)
	return &pairer{p, r, r.compile(p.conditions...), r.tuple(p.exprs), [2]types.Row{nullRow(p.sides[join.Left]), nullRow(p.sides[join.Right])}}
}

func (p *pairer) matches(rows [2]types.Row) (bool, error) {
	p.Rows = rows
	return p.passes(p.tests)
}

func (p *pairer) pack(rows [2]types.Row, present [2]bool, matched bool) types.Row {
	for side, row := range rows {
		p.Rows[side] = row
		if !present[side] {
			p.Rows[side] = p.nulls[side]
		}
	}
	values := p.results.read()
	if p.Kind == join.Mark {
		values = append(slices.Clip(values), types.BoolValue(matched))
	}
	return p.row.Layout.Pack(values...)
}

// results is a join.Results. Its rows are the joiner's own bytes, so it packs copies.
type results struct {
	*pairer
	emit       func(change)
	identities [2][]byte
	was, is    [2]types.Row
	key        []byte
}

func openResults(op *task.Op, p *pairing) *results {
	if len(p.Rest) > 0 {
		op.OnResend(op.Node().RowEntry, func(*letter.Letter) { op.Fail(errRowHasMovedOn) })
	}
	r := &results{pairer: p.open(op), emit: emitter(op, "")}
	if p.givesEvents() {
		r.emit = separately(op, p.row, r.emit)
	}
	return r
}

// separately lets each event become a letter alone, and takes those back.
func separately(op *task.Op, row *types.Type, emit func(change)) func(change) {
	pass := func(c change) {
		op.PassResult("", func() { emit(c) }, func() *record.Raw { return &record.Raw{Value: []byte(c.New), Time: c.Time} })
	}
	op.OnResult("", func(l *letter.Letter) {
		event, err := format.RowCodec(row).Decode(l.Value)
		if op.Fail(err); err == nil {
			pass(change{New: event, Has: true, Time: l.Time})
		}
	})
	return pass
}

func (r *results) Load(side int, key, was, is []byte) error {
	r.identities[side], r.was[side], r.is[side] = key, types.Row(types.Borrow(was)), types.Row(types.Borrow(is))
	return nil
}

func (r *results) LoadPartner(side int, key, row []byte) error { return r.Load(side, key, row, row) }

// Match takes a pair whose condition fails for one that does not match, and gives it a letter.
func (r *results) Match(had, has bool) (was, is bool) {
	if had {
		was, _ = r.matches(r.was)
	}
	if !has {
		return was, false
	}
	is, err := r.matches(r.is)
	if err != nil {
		pair := append(format.AppendJSON([]byte("["), r.sides[join.Left], types.Value{S: string(r.is[join.Left])}), ',')
		r.op.RejectRow(append(format.AppendJSON(pair, r.sides[join.Right], types.Value{S: string(r.is[join.Right])}), ']'), err)
	}
	return was, is
}

func (r *results) Emit(result join.Result) {
	c := change{Had: result.Had, Has: result.Has, Time: result.Time}
	if r.node.Changes {
		r.key = r.key[:0]
		for side, identity := range r.identities {
			if !result.Sides[side] {
				identity = nil
			}
			r.key = wire.AppendNullable(r.key, identity)
		}
		c.Key, c.Version, c.Expired = types.Key(r.key), result.Version, result.Expired
	} else if !c.Has { // an event has expired
		return
	}
	if c.Had {
		c.Old = r.pack(r.was, result.Sides, result.WasMatched)
	}
	if c.Has {
		c.New = r.pack(r.is, result.Sides, result.IsMatched)
	}
	if c.Had != c.Has || c.Old != c.New {
		r.emit(c)
	}
}
