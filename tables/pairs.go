package tables

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/join"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/processor"
)

// pairs are a join's results.
type pairs[LK, L, RK, R, K, O any] struct {
	op    *task.Op
	left  typedSide[LK, L]
	right typedSide[RK, R]
	key   func(processor.Optional[LK], processor.Optional[RK]) K
	join  func(processor.Optional[L], processor.Optional[R]) (O, error)
	next  func(relation.Change[K, O])

	conditions []func(L, R) bool
	// unfiltered is set for an inner join, which emits each pair with no call of Match.
	unfiltered bool
}

func (p *pairs[LK, L, RK, R, K, O]) Load(side int, key, was, is []byte) error {
	if side == join.Left {
		return p.left.load(key, was, is)
	}
	return p.right.load(key, was, is)
}

func (p *pairs[LK, L, RK, R, K, O]) LoadPartner(side int, key, row []byte) error {
	err := p.Load(side, key, nil, row)
	if side == join.Left {
		p.left.was = p.left.is
	} else {
		p.right.was = p.right.is
	}
	return err
}

func (p *pairs[LK, L, RK, R, K, O]) Match(had, has bool) (was, is bool) {
	return had && p.arePartners(p.left.was, p.right.was), has && p.arePartners(p.left.is, p.right.is)
}

func (p *pairs[LK, L, RK, R, K, O]) arePartners(left L, right R) bool {
	for _, holds := range p.conditions {
		if !holds(p.left.lend(left, true).Value, p.right.lend(right, true).Value) {
			return false
		}
	}
	return true
}

func (p *pairs[LK, L, RK, R, K, O]) Emit(r join.Result) {
	if p.unfiltered {
		r.Had, r.Has = p.Match(r.Had, r.Has)
	}
	if !r.Had && !r.Has {
		return
	}
	left, right := r.Sides[join.Left], r.Sides[join.Right]
	c := relation.Change[K, O]{Key: p.key(optional(p.left.key, left), optional(p.right.key, right)), Had: r.Had, Has: r.Has, Version: r.Version, Time: r.Time}
	var oldErr, newErr error
	if r.Had {
		c.Old, oldErr = p.join(p.left.lend(p.left.was, left), p.right.lend(p.right.was, right))
	}
	if r.Has {
		c.New, newErr = p.join(p.left.lend(p.left.is, left), p.right.lend(p.right.is, right))
	}
	if err := cmp.Or(oldErr, newErr); err != nil {
		p.op.Fail(fmt.Errorf("row %.200s: %w", fmt.Sprint(c.Key), err))
	}
	p.op.Out++
	p.next(c)
}

func optional[V any](v V, present bool) (o processor.Optional[V]) {
	if present {
		o.Value, o.Present = v, true
	}
	return o
}

// A typedSide has one side's row in hand, before its change and after.
type typedSide[K, V any] struct {
	keys    codec.Codec[K]
	values  codec.Codec[V]
	clone   func(V) V
	key     K
	was, is V
}

func typedSideOf[K, V any](t relation.Table[K, V]) typedSide[K, V] {
	return typedSide[K, V]{keys: t.Keys, values: t.Values, clone: value.Cloner[V]()}
}

func (s *typedSide[K, V]) load(key, was, is []byte) (err error) {
	s.key, err = s.keys.Decode(key)
	if err == nil && was != nil {
		s.was, err = s.values.Decode(was)
	}
	if err == nil && is != nil {
		s.is, err = s.values.Decode(is)
	}
	return err
}

// lend returns a row for the join's function, which may change it.
func (s *typedSide[K, V]) lend(row V, present bool) processor.Optional[V] {
	if present && s.clone != nil {
		row = s.clone(row)
	}
	return optional(row, present)
}
