package kstore

import (
	"fmt"
	"iter"

	"github.com/weirstream/weir/codec"
)

// A ListDefinition describes a store with a list under each key.
type ListDefinition[K, V any] struct{ collectionDefinition[K, V] }

// DefineList is [Define] for lists. Each item is an entry of its own, so a list may have any
// length. A TTL clears a whole list, that long after it was last changed.
func DefineList[K, V any](name string, keys codec.Codec[K], values codec.Codec[V], options ...Option) *ListDefinition[K, V] {
	return &ListDefinition[K, V]{defineCollection("list", name, keys, codec.Int64, values, options)}
}

// Open returns the task's lists, as [Definition.Open] does a store.
func (d *ListDefinition[K, V]) Open(scope Scope) *Lists[K, V] { return &Lists[K, V]{d.open(scope)} }

// Lists are one task's lists.
type Lists[K, V any] struct{ all collections[K, V] }

// Of returns a key's list, which is empty until something is appended.
func (l *Lists[K, V]) Of(key K) List[V] { return List[V]{l.all.of(key), l.all.items} }

// A List stands for one key's list. It fails, and copies its values, as a [Store] does.
//
// It may be changed during an iteration, which passes over the items that have gone and
// does not reach those that were appended since it began.
type List[V any] struct {
	c     collection
	items *Store[[]byte, V]
}

func (l List[V]) keyOf(h head, number int64) []byte { return appendNumber(l.c.start(h), number) }

// Len returns the number of items.
func (l List[V]) Len() int { return int(l.c.head().length) }

// Append adds an item at the end.
func (l List[V]) Append(value V) {
	h := l.c.headToGrow()
	l.items.Put(l.keyOf(h, h.added), value)
	h.added, h.length = h.added+1, h.length+1
	l.c.save(h)
}

// Get returns the item at an index, where 0 is the front, and whether there is one.
func (l List[V]) Get(index int) (value V, ok bool) {
	h := l.c.head()
	if index < 0 || int64(index) >= h.length {
		return value, false
	}
	return l.items.Get(l.keyOf(h, h.front()+int64(index)))
}

// Set replaces the item at an index. If there is none, the record fails.
func (l List[V]) Set(index int, value V) {
	h := l.c.head()
	if index < 0 || int64(index) >= h.length {
		l.c.heads.Fail(fmt.Errorf("a list of %d items has no index %d", h.length, index))
		return
	}
	l.items.Put(l.keyOf(h, h.front()+int64(index)), value)
	l.c.save(h)
}

// PopFront removes the first item and returns it, if there is one.
func (l List[V]) PopFront() (value V, ok bool) {
	h := l.c.head()
	if h.length == 0 {
		return value, false
	}
	key := l.keyOf(h, h.front())
	value, ok = l.items.cache.Get(key) // no copy, as the store lets go of it
	l.items.Delete(key)
	h.length--
	l.c.save(h)
	return value, ok
}

// Clear removes all the items at once. Later steps delete them from the store.
func (l List[V]) Clear() { l.c.clear(l.c.head()) }

// All yields the items from the front, each with the index that it has then.
func (l List[V]) All() iter.Seq2[int, V] { return l.each(false) }

// Backward is [List.All] from the end.
func (l List[V]) Backward() iter.Seq2[int, V] { return l.each(true) }

// each reads items by their numbers. A scan would have to cross deletions.
func (l List[V]) each(backward bool) iter.Seq2[int, V] {
	return func(yield func(int, V) bool) {
		began := l.c.head()
		number, stride := began.front(), int64(1)
		if backward {
			number, stride = began.added-1, -1
		}
		for h := began; h.generation == began.generation; h, number = l.c.head(), number+stride {
			if !backward {
				number = max(number, h.front())
			}
			if number < h.front() || number >= began.added {
				return
			}
			value, ok := l.items.cache.Get(l.keyOf(h, number))
			value, err := l.items.copier.Copy(value)
			if !ok || !l.items.passes(err) || !yield(int(number-h.front()), value) {
				return
			}
		}
	}
}
