package plan

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Form is a store as one of the user's definitions has it.
type Form struct {
	Name         string
	Keys, Values Codec
	Layout       string
	// Collection is "list", "map" or "set", or else empty. Members tells its items apart.
	Collection string
	Members    Codec
}

// ItemsSuffix ends the name of the store that has a collection's values.
const ItemsSuffix = "-items"

// ID is the form's name, a slash, and a digest of all else that a manifest can tell it by.
func (f Form) ID() string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%v\n%v\n%s", f.Keys.Encoding, f.Values.Encoding, f.Layout))
	return fmt.Sprintf("%s/%x", f.Name, digest[:6])
}

// A Conversion returns new bytes, which are not nil, for a key's or a value's.
type Conversion func([]byte) ([]byte, error)

// A Migration leads from an earlier form to a later one.
type Migration struct {
	From Form
	// Keys and Values are nil where the bytes stay as they are.
	Keys, Values Conversion
	// NewKeys and NewValues say that a function of the user's has a part in those, and not only codecs.
	NewKeys, NewValues bool
}

// Converts reports whether any bytes change.
func (m Migration) Converts() bool { return m.Keys != nil || m.Values != nil }

// Then returns the migration that goes on from where this one ends.
func (m Migration) Then(next Migration) Migration {
	return Migration{m.From, m.Keys.then(next.Keys), m.Values.then(next.Values), m.NewKeys || next.NewKeys, m.NewValues || next.NewValues}
}

func (c Conversion) then(next Conversion) Conversion {
	switch {
	case c == nil:
		return next
	case next == nil:
		return c
	}
	return func(b []byte) ([]byte, error) {
		b, err := c(b)
		if err != nil {
			return nil, err
		}
		return next(b)
	}
}

// A History is a store's form, and the way to that from each that it may have had.
type History struct {
	Form
	Earlier []Migration
	// Wrapped means that an operator keeps the user's keys and values in a layout of its own.
	// Recode is nil unless that operator can convert the values there.
	Wrapped bool
	Recode  Recoder
}

// A Recoder returns a stored value with each of the user's values in it converted.
type Recoder func(key, stored []byte, convert func(recordKey, value []byte) ([]byte, error)) ([]byte, error)

// IsOpaque reports whether the store can only be renamed.
func (h *History) IsOpaque() bool { return h.Wrapped && h.Recode == nil }

// DeclareStore is Declare for a user's definition. History refuses any mistake in its migrations.
func DeclareStore(history func(*Graph) *History, add func(*Graph, *Node)) *Declaration {
	return &Declaration{add: add, history: history}
}

// HistoryOf returns a new one, for a definition that was declared with DeclareStore.
func (g *Graph) HistoryOf(definition Resource) *History { return definition.declaration().history(g) }

// Wrap notes that an operator will define a store of its own in the place of a user's. Recode may be nil.
func (g *Graph) Wrap(definition Resource, recode Recoder) {
	h := g.HistoryOf(definition)
	h.Wrapped, h.Recode = true, recode
	g.wrapped = append(g.wrapped, h)
}

// Wrapper is Wrap as a resource, for a store that can only be renamed.
func Wrapper(definition Resource) Resource {
	return Declare(func(g *Graph, _ *Node) { g.Wrap(definition, nil) })
}

func (g *Graph) checkHistories() {
	for _, h := range g.wrapped {
		if s := g.Store(h.Name); s != nil {
			s.History = h
		}
	}
	for _, s := range g.Stores {
		if s.History != nil {
			g.checkHistory(s.History)
		}
	}
}

func (g *Graph) checkHistory(h *History) {
	const orReplay = "or leave the migration out, and replay"
	ids := []string{h.ID()}
	for _, m := range h.Earlier {
		switch {
		case h.IsOpaque() && (m.Converts() || m.From.Name == h.Name):
			g.Refuse("the store %q has records in its operator's own layout, so it can be renamed and not converted: keep its codecs and its Layout; "+
				"or drain the version before, and give the new one a store of another name; %s", h.Name, orReplay)
		case h.Wrapped && m.Keys != nil:
			g.Refuse("the keys of the windows %q cannot be converted: keep their codec; or drain the version before, which empties the store; %s", h.Name, orReplay)
		case slices.Contains(ids, m.From.ID()):
			g.Refuse("two definitions of the store %q have the same name, encodings and Layout, so nothing would say which of them is stored: "+
				"give the later a kstore.Layout of its own; or, on the way back, leave the migrations out of the definition that is migrated from", m.From.Name)
		}
		ids = append(ids, m.From.ID())
	}
}

// IsNamed reports whether the manifest would see a change to any part of the codec.
func (c Codec) IsNamed() bool { return !strings.Contains(c.Encoding.String(), "unnamed(") }

// Equals reports whether two codecs are known to write the same bytes.
func (c Codec) Equals(other Codec) bool {
	return reflect.ValueOf(c.Typed).Comparable() && c.Typed == other.Typed || c.IsNamed() && c.Encoding.String() == other.Encoding.String()
}
