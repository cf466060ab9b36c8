package connector

import (
	"errors"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

var errNoSuchRow = errors.New("the change withdraws a row that the table does not have, as when an event is repeated, or `before` has only the key: " +
	"declare a PRIMARY KEY, or " + sendWholeRows)

// numberCopies gives keys to the rows of a table that has none. They come under their contents,
// which are counted. The nth copy of a row has the number n, and the last copy is the first to go.
func (t *Table) numberCopies(rows processor.Stream[types.Key, types.Row], row *types.Type) processor.Stream[types.Key, types.Row] {
	name, contents := t.ownName+"-copies", format.KeyCodec(t.rowOf(t.identity()))
	copies := kstore.Define(name, contents, codec.Varint)
	gathered := rows.Repartition(name, contents, format.RowCodec(row))
	plan.GraphOf(rows.Topology()).Topic(plan.Repartition, name).Withdraws = true

	return processor.Process(gathered, "count "+name, func(c *processor.Context, emit processor.Emit[types.Key, types.Row]) (processor.Handler[types.Key, types.Row], error) {
		counts, op := copies.Open(c), task.OpOf(c)
		var key []byte
		return func(r keyedRow) error {
			count, _ := counts.Get(r.Key)
			switch {
			case !r.NullValue:
				count++
				counts.Put(r.Key, count)
			case count == 0:
				return errNoSuchRow
			case count == 1:
				counts.Delete(r.Key)
			default:
				counts.Put(r.Key, count-1)
			}
			key = types.BigIntType.AppendKey(append(key[:0], r.Key...), types.Value{N: count})
			r.Key = types.Key(key)
			// A resent change has just been counted, so the table must not take it for an old one.
			return op.Unordered(func() error {
				emit(r)
				return nil
			})
		}, nil
	},
		copies, plan.About(name, func(s *plan.Store) { s.Split, s.Whole = plan.ByKey, true }), plan.KeepsTime,
		plan.Asking(plan.KeyOrder|plan.Versions, plan.Relays),
		plan.Declare(func(_ *plan.Graph, n *plan.Node) { n.Table = true })) // so its topic is read from the start
}
