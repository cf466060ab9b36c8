package relation

import (
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

func orderStore(table string) string { return table + "-change-ids" }

// InOrder is a resource that makes a processor a table: each record that reaches it
// replaces the last of its key.
func InOrder(table string) plan.Resource {
	var d *plan.Declaration
	d = plan.Declare(func(g *plan.Graph, n *plan.Node) {
		store := g.UseStore(n, orderStore(table), d)
		store.Kind, store.Split, n.Table = plan.Upkeep, plan.ByTaggedKey, true
		store.Dealing = task.OrderDealing(g.Store(table))
	})
	return d
}

// Ordered keeps from such a processor's handler each resent or carried record that has been replaced.
func Ordered[K, V any, R ~task.Record[K, V]](op *task.Op, table string, keys codec.Codec[K], handle func(R) error) func(R) error {
	var scratch []byte
	order := op.Order(orderStore(table))
	encode := func(key K) []byte {
		var err error
		scratch, err = keys.Append(scratch[:0], key)
		if err != nil {
			op.Fail(fmt.Errorf("encoding: %w", err))
		}
		return scratch
	}
	apply := func(typed R) (err error) {
		r := task.Record[K, V](typed)
		order.Apply(encode(r.Key), r.Time, func() { err = handle(typed) })
		return err
	}
	return func(typed R) error {
		switch r := task.Record[K, V](typed); {
		case r.NullKey:
		case order.Guards() && !order.IsNewest(encode(r.Key), r.NullValue):
			return nil
		case order.Matters():
			return apply(typed)
		}
		return handle(typed)
	}
}
