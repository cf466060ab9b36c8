package kstore

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/value"
)

// Earlier is a definition that a store or a collection had in an earlier version of the app.
// Its own migrations lead on to the definition that is migrated from it.
type Earlier[K, V any] interface {
	plan.Resource
	codecs() (codec.Codec[K], codec.Codec[V])
}

//nolint:unused // it is called through Earlier
func (d *Definition[K, V]) codecs() (codec.Codec[K], codec.Codec[V]) { return d.keys, d.values }

//nolint:unused // as above
func (d *collectionDefinition[K, V]) codecs() (codec.Codec[K], codec.Codec[V]) {
	return d.keys, d.values
}

// RenamedFrom says that the store had another name, and was otherwise as it is now.
//
// A migration applies once, when the app starts on state that has the earlier form, and no
// other instance may be running then. Its option can stay in the code for ever.
func RenamedFrom(name string) Option {
	return Option{earlier: func(_ *plan.Graph, to plan.Form) []plan.Migration {
		to.Name = name
		return []plan.Migration{{From: to}}
	}}
}

// MigrateFrom is [RenamedFrom] for a store that had the same types, and other codecs, another
// [Layout], another name, or all of those.
func MigrateFrom[K, V any](earlier Earlier[K, V]) Option {
	return migration(earlier, change[K, K]{}, change[V, V]{})
}

// MigrateValues is [MigrateFrom] with a function that converts each value. If the encoding stays
// the same, or neither codec has a name, give the new definition a [Layout] to tell it by.
//
// An aggregate's partial results are converted as its totals are, so convert and merge must
// give the same in either order.
func MigrateValues[K, Old, New any](earlier Earlier[K, Old], convert func(Old) (New, error)) Option {
	return migration(earlier, change[K, K]{}, change[Old, New]{convert, true})
}

// MigrateKeys is [MigrateValues] for keys, no two of which may become one. A key takes its time to
// live along, and those timers of the store's processors whose keys have the store's codec.
func MigrateKeys[Old, V, New any](earlier Earlier[Old, V], convert func(Old) (New, error)) Option {
	return migration(earlier, change[Old, New]{convert, true}, change[V, V]{})
}

// A change is to keys or to values. Unless it is the user's, Old is New, and convert is nil.
type change[Old, New any] struct {
	convert func(Old) (New, error)
	users   bool
}

// between returns nil if the bytes stay as they are.
func (c change[Old, New]) between(from codec.Codec[Old], to plan.Codec) (plan.Conversion, error) {
	typed, fits := to.Typed.(codec.Codec[New])
	switch {
	case from == nil, c.users && c.convert == nil:
		return nil, fmt.Errorf("lacks a codec or a function for its %v", reflect.TypeFor[Old]())
	case !fits:
		return nil, fmt.Errorf("gives it a %v, which its codec is not for: MigrateKeys and MigrateValues each change one type", reflect.TypeFor[New]())
	case !c.users && plan.CodecOf(from).Equals(to):
		return nil, nil
	case !c.users:
		c.convert = func(v Old) (New, error) {
			same, _ := any(v).(New) // a nil interface stays so
			return same, nil
		}
	}
	typed = value.Audited(typed)
	return func(stored []byte) ([]byte, error) {
		old, err := from.Decode(stored)
		if err != nil {
			return nil, fmt.Errorf("decoding with the earlier codec: %w", err)
		}
		converted, err := c.convert(old)
		if err != nil {
			return nil, err
		}
		encoded, err := typed.Append([]byte{}, converted)
		if encoded == nil { // which would be a deletion
			encoded = []byte{}
		}
		return encoded, err
	}, nil
}

func migration[K, V, NewK, NewV any](earlier Earlier[K, V], keys change[K, NewK], values change[V, NewV]) Option {
	return Option{earlier: func(g *plan.Graph, to plan.Form) []plan.Migration {
		if earlier == nil || reflect.ValueOf(earlier).IsZero() {
			g.Refuse("the store %q is migrated from a nil definition", to.Name)
			return nil
		}
		from := g.HistoryOf(earlier)
		fromKeys, fromValues := earlier.codecs()
		convertKeys, keysErr := keys.between(fromKeys, to.Keys)
		convertValues, valuesErr := values.between(fromValues, to.Values)
		switch err := cmp.Or(keysErr, valuesErr); {
		case err != nil:
			g.Refuse("a migration of the store %q %v", to.Name, err)
		case from.Collection != to.Collection || !from.Members.Equals(to.Members):
			g.Refuse("a migration cannot change what kind of store %q is, or the codec of its members: keep those, or leave the migration out and replay", to.Name)
		}
		last := plan.Migration{From: from.Form, Keys: convertKeys, Values: convertValues, NewKeys: keys.users, NewValues: values.users}
		all := []plan.Migration{last}
		for _, before := range from.Earlier {
			all = append(all, before.Then(last))
		}
		return all
	}}
}

// historyOf is given a form that has yet to get its layout.
func historyOf(g *plan.Graph, form plan.Form, options []Option) *plan.History {
	h := &plan.History{Form: form}
	for _, option := range options {
		if option.layout != nil {
			h.Layout = *option.layout
		}
	}
	for _, option := range options {
		if option.earlier != nil {
			h.Earlier = append(h.Earlier, option.earlier(g, h.Form)...)
		}
	}
	return h
}
