package wire

import (
	"maps"
	"slices"
)

// An Erasure is one key, as each place that may have it encodes it. Those are stores, by their
// names, and repartitions, by their entries'.
type Erasure map[string][]byte

// Append writes each place and its key, in order.
func (e Erasure) Append(dst []byte) []byte {
	for _, place := range slices.Sorted(maps.Keys(e)) {
		dst = AppendNullable(AppendNullable(dst, []byte(place)), e[place])
	}
	return dst
}

// ParseErasure reads what Append wrote, into memory of its own.
func ParseErasure(src []byte) (Erasure, error) {
	e, c := Erasure{}, Cursor{Rest: slices.Clone(src)}
	for len(c.Rest) > 0 {
		place := c.Nullable()
		e[string(place)] = c.Nullable()
	}
	return e, c.Err()
}
