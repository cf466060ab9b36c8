package state

import "github.com/weirstream/weir/internal/value"

// Weigh has an open store measure some of the values that it encodes. What they take beyond
// sizeOf's guess is then, on average, counted for each entry.
func (s *Store) Weigh() {
	if typed, ok := s.cache.values.(weighable); ok {
		s.cache.values = &weighedValues{values: typed, typed: typed, cache: &s.cache}
	}
}

type weighable interface {
	values
	footprint(e *entry) int
}

func (typedValues[V]) footprint(e *entry) int { return value.Footprint(valueIn[V](e)) }

// One value in weighingGap is measured, and the average is of about the last weighingSpan.
const weighingGap, weighingSpan = 16, 16

// weighedValues are not weighable, so a store that is opened again is not weighed twice.
type weighedValues struct {
	values
	typed   weighable
	cache   *cache
	encoded int64
	surplus int64 // its share of the cache's overhead
}

func (w *weighedValues) encode(dst []byte, e *entry) ([]byte, error) {
	out, err := w.values.encode(dst, e)
	if err == nil && (w.encoded < weighingSpan || w.encoded%weighingGap == 0) {
		surplus := int64(max(w.typed.footprint(e)-2*(len(out)-len(dst)), 0))
		change := (surplus - w.surplus) / min(w.encoded+1, weighingSpan)
		w.surplus += change
		w.cache.overhead += change
		w.cache.owner.CachedBytes += change * int64(len(w.cache.ring))
	}
	w.encoded++
	return out, err
}
