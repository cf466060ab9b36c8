package processortest

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/kstore"
)

// ListOf returns the items of a key's list.
func ListOf[K, V any](d *Driver, lists *kstore.ListDefinition[K, V], key K) (items []V) {
	d.t.Helper()
	d.eachPartition(lists.Name(), func(scope kstore.Scope) {
		for _, item := range lists.Open(scope).Of(key).All() {
			items = append(items, item)
		}
	})
	return items
}

// MapOf returns the members of a key's map, in order, each with its value.
func MapOf[K, M, V any](d *Driver, maps *kstore.MapDefinition[K, M, V], key K) (entries []codec.Pair[M, V]) {
	d.t.Helper()
	d.eachPartition(maps.Name(), func(scope kstore.Scope) {
		for member, value := range maps.Open(scope).Of(key).All() {
			entries = append(entries, codec.Pair[M, V]{First: member, Second: value})
		}
	})
	return entries
}

// SetOf returns the members of a key's set, in order.
func SetOf[K, M any](d *Driver, sets *kstore.SetDefinition[K, M], key K) (members []M) {
	d.t.Helper()
	d.eachPartition(sets.Name(), func(scope kstore.Scope) {
		members = slices.AppendSeq(members, sets.Open(scope).Of(key).All())
	})
	return members
}

// eachPartition gives read the committed state of each task that has a store.
func (d *Driver) eachPartition(store string, read func(kstore.Scope)) {
	d.t.Helper()
	declared := d.env.Graph.Store(store)
	if declared == nil {
		d.check(fmt.Errorf("the topology has no store %q", store))
		return
	}
	for _, t := range d.tasks {
		_, err := t.WriteBack()
		d.check(err)
	}
	for partition := range declared.Partitions() {
		read(state.Stores(func(name string) *state.Store {
			c, err := d.env.DB.Copy(name, partition)
			d.check(err)
			opened := state.NewStore(c, &state.Owner{Fail: d.check})
			opened.ReadOnly, opened.Uncached = true, true
			return opened
		}))
	}
}
