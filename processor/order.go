package processor

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
)

func orderStore(table string) string { return table + "-change-ids" }

// inOrder is a resource that makes a processor a table: each record that reaches it
// replaces the last of its key.
func inOrder(table string) Resource {
	var d *declaration
	d = plan.Declare(func(g *plan.Graph, n *plan.Node) {
		store := g.UseStore(n, orderStore(table), d)
		store.Kind, store.Split, n.Table = plan.Upkeep, plan.ByTaggedKey, true
	})
	return d
}

// ordered keeps from such a processor's handler each resent or carried record that has been replaced.
func ordered[K, V any](c *Context, table string, keys codec.Codec[K], handle Handler[K, V]) Handler[K, V] {
	var key []byte
	order := c.op.Order(orderStore(table))
	apply := func(r Record[K, V]) (err error) {
		order.Apply(appendOrFail(c.op, &key, keys, r.Key), r.Time, func() { err = handle(r) })
		return err
	}
	return func(r Record[K, V]) error {
		switch {
		case r.NullKey:
		case order.Guards() && !order.IsNewest(appendOrFail(c.op, &key, keys, r.Key), r.NullValue):
			return nil
		case order.Matters():
			return apply(r)
		}
		return handle(r)
	}
}
