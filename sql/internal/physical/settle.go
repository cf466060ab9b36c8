package physical

import (
	"encoding/binary"
	"hash/fnv"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

func (b *builder) settle(n *logical.Node, s *logical.Settle) flow {
	in, kept := b.flows[n.Input()], b.kept(n, 0)
	row := n.RowType(kept)
	node := step(in.rows, "key", func(op *task.Op, emit func(change)) func(change) {
		r := in.reader(op)
		keys, columns := r.pick(s.Keys...), r.pick(kept...)
		return Rekey(func(of types.Row) types.Key {
			r.turnTo(of)
			return keys.key()
		}, func(c change) {
			columns.narrow(&c, row)
			emit(c)
		})
	})
	node.Rekeys = true
	keyed := in.then(node, row, 0).rows
	keyed.Keys = format.KeyCodec(n.RowType(s.Keys))
	name := b.facts[n].name
	out := flow{rows: relation.Store(keyed, kstore.Define(name, keyed.Keys, keyed.Values)), row: row, columns: make([]*scalar.Expr, n.Width()), behind: name}
	out.holding(0, kept)
	return out
}

// Rekey returns, for one task, what gives changes the keys of their rows. What identified a row
// becomes its version, as relation.Store needs.
func Rekey(keyOf func(types.Row) types.Key, emit func(change)) func(change) {
	hash := fnv.New64a()
	var identity []byte
	return func(c change) {
		identity = append(binary.BigEndian.AppendUint64(identity[:0], c.Version), c.Key...)
		hash.Reset()
		_, _ = hash.Write(identity)
		c.Version = hash.Sum64()
		old := c
		old.Has = false
		if c.Had {
			old.Key = keyOf(c.Old)
		}
		if c.Has {
			c.Key = keyOf(c.New)
			c.Had = c.Had && c.Key == old.Key
			old.Had = old.Had && !c.Had
			emit(c)
		}
		if old.Had {
			emit(old)
		}
	}
}
