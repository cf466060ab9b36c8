package bargainindex

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// A tradingDay sums one symbol's trades on one UTC day. Its fields are exported
// so that a query of the store can show them.
type tradingDay struct {
	Start  int64  `json:"start"`
	Volume uint64 `json:"volume"`
	// The turnover is Σ price · size, in 128 bits. It is below the highest price
	// times the volume, so it cannot overflow unless the volume does.
	TurnoverHigh uint64 `json:"turnoverHigh"`
	TurnoverLow  uint64 `json:"turnoverLow"`
}

func (d *tradingDay) add(price, size int64) error {
	volume, carry := bits.Add64(d.Volume, uint64(size), 0)
	if carry != 0 {
		return errors.New("the trade would take the day's volume past 64 bits")
	}
	high, low := bits.Mul64(uint64(price), uint64(size))
	d.TurnoverLow, carry = bits.Add64(d.TurnoverLow, low, 0)
	d.TurnoverHigh, d.Volume = d.TurnoverHigh+high+carry, volume
	return nil
}

// vwapExceeds is exact, and false before the first trade.
func (d *tradingDay) vwapExceeds(price int64) bool {
	high, low := bits.Mul64(uint64(price), d.Volume)
	return high < d.TurnoverHigh || high == d.TurnoverHigh && low < d.TurnoverLow
}

func (d *tradingDay) vwap() float64 {
	whole, rest := bits.Div64(d.TurnoverHigh, d.TurnoverLow, d.Volume)
	return (float64(whole) + float64(rest)/float64(d.Volume)) / unitsPerPrice
}

func appendDay(dst []byte, d tradingDay) ([]byte, error) {
	for _, n := range [...]uint64{uint64(d.Start), d.Volume, d.TurnoverHigh, d.TurnoverLow} {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst, nil
}

func decodeDay(src []byte) (tradingDay, error) {
	var n [4]uint64
	for i := range n {
		var width int
		if n[i], width = binary.Uvarint(src); width <= 0 {
			return tradingDay{}, errors.New("the bytes are not a trading day")
		}
		src = src[width:]
	}
	return tradingDay{int64(n[0]), n[1], n[2], n[3]}, nil
}
