package aggregate

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

var errFraction = errors.New("the second argument must be a constant from 0 to 1, such as 0.95")

func definePercentile(r *resolution) error {
	if !r.Input.IsNumber() {
		return r.needs("a number")
	}
	if len(r.args) < 2 || !r.args[1].Type.IsNumber() {
		return errFraction
	}
	input, err := r.scope.Assign(r.input, types.DoubleType)
	if err != nil {
		return err
	}
	given, err := r.scope.Assign(r.args[1], types.DoubleType)
	if err != nil {
		return err
	}
	fraction := given.Value.Float()
	if given.Op != scalar.ConstantOp || given.Value.Null || math.IsNaN(fraction) || fraction < 0 || fraction > 1 {
		return errFraction
	}
	r.take(input)
	r.Detail = fmt.Sprint(fraction)
	r.list(types.DoubleType, func(entries []entry) (types.Value, error) { return percentile(entries, fraction), nil })
	return nil
}

// percentile lies on the line between the two nearest values.
func percentile(entries []entry, fraction float64) types.Value {
	if len(entries) == 0 {
		return types.Null
	}
	sorted := slices.SortedFunc(slices.Values(entries), func(a, b entry) int { return types.DoubleType.Compare(a.value, b.value) })
	var count int64
	for _, e := range sorted {
		count += e.weight
	}
	nth := func(n float64) float64 {
		i := 0
		for left := int64(n); left >= sorted[i].weight; i++ {
			left -= sorted[i].weight
		}
		return sorted[i].value.Float()
	}
	place := float64(count-1) * fraction
	below, above := math.Floor(place), math.Ceil(place)
	low, high := nth(below), nth(above)
	if low == high {
		return types.FloatValue(low)
	}
	return types.FloatValue(float64((above-place)*low) + float64((place-below)*high)) // the casts forbid a fused multiply-add
}
