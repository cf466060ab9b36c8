package kstore

import (
	"iter"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/value"
)

// A SetDefinition describes a store with a set under each key.
type SetDefinition[K, M any] struct {
	collectionDefinition[K, struct{}]
	members codec.Codec[M]
}

// DefineSet is [Define] for sets. Each member is an entry of its own, so a set may have any
// size. A TTL clears a whole set, that long after the last Add or removal.
func DefineSet[K, M any](name string, keys codec.Codec[K], members codec.Codec[M], options ...Option) *SetDefinition[K, M] {
	return &SetDefinition[K, M]{defineCollection("set", name, keys, members, codec.None, options), members}
}

// Open returns the task's sets, as [Definition.Open] does a store.
func (d *SetDefinition[K, M]) Open(scope Scope) *Sets[K, M] {
	return &Sets[K, M]{Maps[K, M, struct{}]{d.open(scope), value.Audited(d.members)}}
}

// Sets are one task's sets.
type Sets[K, M any] struct{ maps Maps[K, M, struct{}] }

// Of returns a key's set, which is empty until something is added.
func (s *Sets[K, M]) Of(key K) Set[M] { return Set[M]{s.maps.Of(key)} }

// A Set stands for one key's set. It is a [Map] with no values.
type Set[M any] struct{ m Map[M, struct{}] }

// Len returns the number of members.
func (s Set[M]) Len() int { return s.m.Len() }

// Has reports whether a member is there.
func (s Set[M]) Has(member M) bool {
	_, ok := s.m.Get(member)
	return ok
}

// Add adds a member, and reports whether it is new.
func (s Set[M]) Add(member M) bool { return s.m.put(member, struct{}{}) }

// Delete removes a member, and reports whether it was there.
func (s Set[M]) Delete(member M) bool { return s.m.Delete(member) }

// Clear removes all the members at once. Later steps delete them from the store.
func (s Set[M]) Clear() { s.m.Clear() }

// All yields the members in order.
func (s Set[M]) All() iter.Seq[M] { return s.each(false) }

// Backward is [Set.All] from the last member to the first.
func (s Set[M]) Backward() iter.Seq[M] { return s.each(true) }

func (s Set[M]) each(backward bool) iter.Seq[M] {
	return func(yield func(M) bool) {
		s.m.each(backward)(func(member M, _ struct{}) bool { return yield(member) })
	}
}
