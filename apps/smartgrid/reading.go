package smartgrid

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/weirstream/weir/codec"
)

// A plugID is unique only as a whole.
type plugID struct{ house, household, plug uint64 }

type reading struct {
	id      uint64
	seconds int64
	// value is in thousandths: milliwatts, for a load.
	value    int64
	property uint64
	plugID
}

const (
	propertyWork = 0
	propertyLoad = 1

	// maxSeconds is far in the future, and far in the past as milliseconds.
	maxSeconds = 100_000_000_000
	maxValue   = 1e12
)

var columns = [...]string{"id", "timestamp", "value", "property", "plug", "household", "house"}

const valueColumn = 2

// newReading takes the cells in the order of columns, all but the value.
func newReading(cells [len(columns)]uint64, value float64) (reading, error) {
	if cells[1] > maxSeconds {
		return reading{}, fmt.Errorf("timestamp %d is not in seconds", cells[1])
	}
	if math.IsNaN(value) || math.Abs(value) > maxValue {
		return reading{}, fmt.Errorf("value %g is not within ±%g", value, maxValue)
	}
	return reading{
		id: cells[0], seconds: int64(cells[1]), value: int64(math.Round(value * 1000)), property: cells[3],
		plugID: plugID{plug: cells[4], household: cells[5], house: cells[6]},
	}, nil
}

func decodeReading(line []byte) (reading, error) {
	if n := bytes.Count(line, []byte(",")) + 1; n != len(columns) {
		return reading{}, fmt.Errorf("the line has %d cells, not the %d of %v", n, len(columns), columns)
	}
	var (
		cells [len(columns)]uint64
		value float64
		err   error
	)
	for i := range cells {
		var cell []byte
		cell, line, _ = bytes.Cut(line, []byte(","))
		cell = bytes.TrimSpace(cell)
		if i == valueColumn {
			value, err = strconv.ParseFloat(string(cell), 64)
		} else {
			cells[i], err = strconv.ParseUint(string(cell), 10, 64)
		}
		if err != nil {
			return reading{}, fmt.Errorf("%s %.40q cannot be read: %w", columns[i], cell, cmp.Or(errors.Unwrap(err), err))
		}
	}
	return newReading(cells, value)
}

func appendReading(dst []byte, r reading) ([]byte, error) {
	dst = append(strconv.AppendUint(dst, r.id, 10), ',')
	dst = append(strconv.AppendInt(dst, r.seconds, 10), ',')
	dst = strconv.AppendFloat(dst, float64(r.value)/1000, 'f', 3, 64)
	for _, n := range [...]uint64{r.property, r.plug, r.household, r.house} {
		dst = strconv.AppendUint(append(dst, ','), n, 10)
	}
	return dst, nil
}

// houseKeys takes one spelling of each number, since "07" and "7" could be in
// different partitions.
var houseKeys = codec.Func(
	func(dst []byte, house uint64) ([]byte, error) { return strconv.AppendUint(dst, house, 10), nil },
	func(src []byte) (uint64, error) {
		house, err := strconv.ParseUint(string(src), 10, 64)
		if err != nil || len(src) > 1 && src[0] == '0' {
			return 0, fmt.Errorf("%.40q is not a house's number in plain digits", src)
		}
		return house, nil
	},
)
