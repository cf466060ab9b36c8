package aggregate

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/types"
)

// A list has every value. Changes are appended as they come, and are sorted in once they are
// half of it. So one costs a logarithm on average, and what is withdrawn does not pile up.
type list struct {
	entries []entry
	// The first so many are in order, have no item twice, and no weight of zero.
	settled int
	bytes   int
}

type entry struct {
	item
	weight int64
}

func (l *list) append(t *types.Type, e entry) {
	const entryBytes = 56
	n := len(l.entries)
	if l.settled == n && (n == 0 || compare(t, l.entries[n-1].item, e.item) < 0) {
		l.settled++
	}
	l.entries, l.bytes = append(l.entries, e), l.bytes+entryBytes+len(e.stamp)+len(e.value.S)
	if len(l.entries) > 2*l.settled {
		entries := l.inOrder(t)
		*l = list{entries: entries[:0]}
		for _, e := range entries {
			l.append(t, e)
		}
	}
}

// inOrder returns the entries as if all were settled. They must not be changed.
func (l *list) inOrder(t *types.Type) []entry {
	if l.settled == len(l.entries) {
		return l.entries
	}
	older, newer := l.entries[:l.settled], slices.Clone(l.entries[l.settled:])
	slices.SortFunc(newer, func(a, b entry) int { return compare(t, a.item, b.item) })
	merged := make([]entry, 0, len(l.entries))
	for len(older)+len(newer) > 0 {
		var next entry
		if len(newer) == 0 || len(older) > 0 && compare(t, older[0].item, newer[0].item) < 0 {
			next, older = older[0], older[1:]
		} else {
			next, newer = newer[0], newer[1:]
		}
		if last := len(merged) - 1; last >= 0 && merged[last].item == next.item {
			next.weight, merged = next.weight+merged[last].weight, merged[:last]
		}
		if next.weight != 0 {
			merged = append(merged, next)
		}
	}
	return merged
}

// A lister is the method of a function that needs all of its values.
type lister struct {
	input *types.Type
	// finish is given them in order. Weights are above zero.
	finish func([]entry) (types.Value, error)
}

func (l lister) add(c *Cell, v types.Value, stamp string, weight int64) {
	v.S = strings.Clone(v.S)
	c.extended().list.append(l.input, entry{item{strings.Clone(stamp), v}, weight})
}

func (l lister) merge(into, from *Cell) {
	for _, e := range from.view().list.entries {
		into.extended().list.append(l.input, e)
	}
}

func (l lister) result(c *Cell) (types.Value, error) {
	entries := c.view().list.inOrder(l.input)
	if early := func(e entry) bool { return e.weight < 0 }; slices.ContainsFunc(entries, early) {
		entries = slices.DeleteFunc(slices.Clone(entries), early)
	}
	return l.finish(entries)
}

func (l lister) write(dst []byte, c *Cell) []byte {
	entries := c.view().list.inOrder(l.input)
	dst = binary.AppendUvarint(dst, uint64(len(entries)))
	for _, e := range entries {
		dst = binary.AppendVarint(e.write(dst), e.weight)
	}
	return dst
}

func (l lister) read(in *wire.Cursor, into *Cell) {
	for n := in.Uvarint(); n > 0; n-- {
		it, weight := readItem(in), in.Varint()
		if in.Broken {
			return
		}
		l.add(into, it.value, it.stamp, weight)
	}
}

// repeated returns each value as often as it was added.
func repeated(entries []entry) []types.Value {
	values := make([]types.Value, 0, len(entries))
	for _, e := range entries {
		for range e.weight {
			values = append(values, e.value)
		}
	}
	return values
}

func joined(entries []entry, separator string) string {
	var text strings.Builder
	for i, v := range repeated(entries) {
		if i > 0 {
			text.WriteString(separator)
		}
		text.WriteString(jsonOrNull(v))
	}
	return text.String()
}

func jsonOrNull(v types.Value) string {
	if v.Null {
		return "null"
	}
	return v.S
}

func multiset(t *types.Type, entries []entry) (types.Value, error) {
	var counts []types.Entry
	for _, e := range entries {
		if len(counts) == 0 || t.Key.Compare(counts[len(counts)-1].Key, e.value) != 0 {
			counts = append(counts, types.Entry{Key: e.value})
		}
		count := &counts[len(counts)-1].Value
		count.N += e.weight
		if !t.Element.Holds(count.N) {
			return types.Null, types.OverflowError{Type: t.Element}
		}
	}
	return t.MapValue(counts), nil
}

// member is the type of a key, and a value as JSON.
var member = types.RowOf(types.Field{Name: "key", Type: types.StringType}, types.Field{Name: "value", Type: types.StringType})

func jsonObject(members []entry) (types.Value, error) {
	text := bytes.NewBufferString("{")
	keys := json.NewEncoder(text)
	keys.SetEscapeHTML(false)
	for i, m := range members {
		key := member.Field(m.value, 0)
		if m.weight > 1 || i > 0 && key == member.Field(members[i-1].value, 0) {
			return types.Null, fmt.Errorf("the key %q occurs twice: group by it first", key.S)
		}
		if i > 0 {
			text.WriteByte(',')
		}
		if err := keys.Encode(key.S); err != nil {
			return types.Null, err
		}
		text.Truncate(text.Len() - len("\n"))
		text.WriteString(":" + jsonOrNull(member.Field(m.value, 1)))
	}
	return types.Value{S: text.String() + "}"}, nil
}
