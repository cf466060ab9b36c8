package windows

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/shown"
	"github.com/weirstream/weir/processor"
)

// showing has an aggregate's letters show the user's keys and totals. It must follow the
// resources that give the node its codecs.
func (a *aggregation[K, V, A]) showing() processor.Resource {
	return plan.Declare(func(g *plan.Graph, n *plan.Node) {
		window := func(k Key[K]) any { return Key[any]{shown.Value(a.keys, k.Key), k.Start, k.End} }
		shown.As(&n.ResultKeys, window)
		shown.As(&g.Store(a.name+"-timers").Keys, window)
		if a.shuffled {
			topic := n.Parents[0].Topic
			shown.As(&topic.Keys, func(k paneKey[K]) any { return shown.Value(a.keys, k.key) })
			shown.As(&topic.Values, func(x interface{ state() A }) any { return shown.Value(a.values, x.state()) })
		}
	})
}

// showingJoin does so for a join's letters, and for the stores in which its sides wait.
func showingJoin[K, L, R any](keys codec.Codec[K], sides pairCodec[L, R], leftStore, rightStore string) processor.Resource {
	return plan.Declare(func(g *plan.Graph, n *plan.Node) {
		timed := func(p place) any { return shown.Timed{Key: shown.Encoded(keys, []byte(p.key)), Time: p.time} }
		left, right := g.Store(leftStore), g.Store(rightStore)
		for _, s := range []*plan.Store{left, right} {
			shown.As(&s.Keys, timed)
			shown.OnlyListed(s)
		}
		shown.As(&left.Values, func(c cell[L]) any { return shownIf(c.filled, sides.lefts, c.value) })
		shown.As(&right.Values, func(c cell[R]) any { return shownIf(c.filled, sides.rights, c.value) })
		shown.As(&g.Store(leftStore+"-timers").Keys, func(t joinTimer) any { return timed(t.place) })
		shown.As(&n.ResultValues, func(p pair[L, R]) any {
			return pair[any, any]{
				processor.Optional[any]{Value: shownIf(p.Left.Present, sides.lefts, p.Left.Value), Present: p.Left.Present},
				processor.Optional[any]{Value: shownIf(p.Right.Present, sides.rights, p.Right.Value), Present: p.Right.Present},
			}
		})
	})
}

func showingVersions[V any](store string, values codec.Codec[V]) processor.Resource {
	return plan.About(store, func(s *plan.Store) {
		shown.As(&s.Values, func(v version[V]) any { return version[any]{shown.Value(values, v.Value), v.Time} })
	})
}

func shownIf[V any](present bool, values codec.Codec[V], value V) any {
	if !present {
		return nil
	}
	return shown.Value(values, value)
}
