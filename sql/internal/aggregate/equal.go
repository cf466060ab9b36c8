package aggregate

import "maps"

// Equal reports whether two cells of one function have the same contents, however those are
// laid out. The audit of codecs finds it by its name.
func (c *Cell) Equal(other *Cell) bool {
	a, b := c.view(), other.view()
	return c.count == other.count && c.total == other.total && c.text == other.text && a.stamp == b.stamp && a.nonFinite == b.nonFinite &&
		a.floats.equal(&b.floats) && a.squares.equal(&b.squares) && maps.Equal(a.list.weights(), b.list.weights())
}

func (d *dyadic) equal(other *dyadic) bool { return d.float().Cmp(other.float()) == 0 }

func (l *list) weights() map[item]int64 {
	weights := map[item]int64{}
	for _, e := range l.entries {
		weights[e.item] += e.weight
	}
	maps.DeleteFunc(weights, func(_ item, weight int64) bool { return weight == 0 })
	return weights
}
