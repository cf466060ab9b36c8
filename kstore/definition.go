// Package kstore gives processors typed, ordered, fault-tolerant state.
//
// A store has one partition for each task. Values are kept decoded in a
// write-back cache over Pebble, and every change goes to a changelog topic in the
// transaction that commits the input.
package kstore

import (
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

type declaration = plan.Declaration

// A Definition describes a store. It holds no data, so it can be a package
// variable. Processors that list the same Definition share the store.
type Definition[K, V any] struct {
	*declaration
	name   string
	keys   codec.Codec[K]
	values codec.Codec[V]
}

// Define describes a store. Its name is part of its changelog topic's, and is
// how the state is found again, however the topology around it changes.
func Define[K, V any](name string, keys codec.Codec[K], values codec.Codec[V], options ...Option) *Definition[K, V] {
	d := &Definition[K, V]{name: name, keys: keys, values: values}
	history := func(g *plan.Graph) *plan.History {
		return historyOf(g, plan.Form{Name: name, Keys: plan.CodecOf(keys), Values: plan.CodecOf(values)}, options)
	}
	d.declaration = plan.DeclareStore(history, func(g *plan.Graph, n *plan.Node) {
		if keys == nil || values == nil {
			g.Refuse("store %q needs a codec for its keys and one for its values", name)
		}
		store := g.UseStore(n, name, d)
		store.Keys, store.Values = plan.CodecOf(keys), plan.CodecOf(values)
		store.Open = func(s *state.Store) { open(s, keys, values) }
		apply(g, n, store, d, options)
	})
	return d
}

// Name returns the store's name.
func (d *Definition[K, V]) Name() string { return d.name }

// Keys returns the codec of the store's keys.
func (d *Definition[K, V]) Keys() codec.Codec[K] { return d.keys }

// Values returns the codec of the store's values.
func (d *Definition[K, V]) Values() codec.Codec[V] { return d.values }

// A Scope is where a store is opened: the context of a processor.
type Scope interface{ state.Scope }

// Open returns the task's partition of the store. The processor must have listed
// the definition among the resources that it uses.
func (d *Definition[K, V]) Open(scope Scope) *Store[K, V] {
	return open(state.StoreIn(scope, d.name), d.keys, d.values)
}

// An Option changes how a store is kept.
type Option struct {
	apply   func(*plan.Graph, *plan.Node, *plan.Store)
	layout  *string
	earlier func(g *plan.Graph, to plan.Form) []plan.Migration
}

func apply(g *plan.Graph, n *plan.Node, s *plan.Store, definition plan.Resource, options []Option) {
	if s.History == nil {
		s.History = g.HistoryOf(definition)
	}
	for _, option := range options {
		if option.apply != nil {
			option.apply(g, n, s)
		}
	}
}

// Layout records the settings that give the stored data its meaning, such as a
// window's size. An app refuses to start over state that has another layout, unless it
// declares a migration from that.
func Layout(settings string) Option {
	return Option{layout: &settings, apply: func(_ *plan.Graph, _ *plan.Node, s *plan.Store) { s.Settings = settings }}
}

// TTL deletes each key once that long has passed on the wall clock since it was
// last put.
func TTL(d time.Duration) Option { return expiry(d, false) }

// EventTTL deletes each key once the watermark is that far past the latest
// record that put it. Unlike [TTL], it gives the same result in a replay.
func EventTTL(d time.Duration) Option { return expiry(d, true) }

func expiry(ttl time.Duration, onEvents bool) Option {
	return Option{apply: func(g *plan.Graph, n *plan.Node, s *plan.Store) {
		if ttl < time.Millisecond {
			g.Refuse("store %q has a TTL of %v: it must be at least 1ms", s.Name, ttl)
		}
		s.TTL, s.FirstTTL, s.ExpiresOnEvents = ttl, ttl, onEvents
		s.Expiry = g.UseStore(n, s.Name+"-expiry", s.Definition)
		s.Expiry.Kind, s.Expiry.Split, s.Expiry.Settings = plan.Upkeep, plan.ByDeadline, "wall clock"
		if onEvents {
			s.Expiry.Settings, n.UsesTime = "event time", true
		}
	}}
}
