// Package bargainindex finds quotes that ask less than the day's volume-weighted
// average price (VWAP) of their symbol. It is the example of keyed state: the input
// is already keyed by symbol, so nothing is repartitioned.
package bargainindex

import (
	"fmt"
	"math"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

type bargain struct {
	Symbol string  `json:"symbol"`
	Time   int64   `json:"ts"`
	VWAP   float64 `json:"vwap"`
	Ask    float64 `json:"ask"`
	Size   int64   `json:"size"`
	Index  float64 `json:"index"`
}

// maxDiscount keeps the index finite.
const maxDiscount = 600

var (
	ticks = processor.NewTopic("input", codec.String, codec.JSON[tick]()).
		WithCheck(checkRecord).
		WithEventTime(func(_ string, t tick) int64 { return t.Time.Value })
	bargains = processor.NewTopic("output", codec.String, codec.JSON[bargain]())
	days     = kstore.Define("vwap", codec.String, codec.Func(appendDay, decodeDay))
)

func topology(t *processor.Topology) {
	processor.Process(ticks.Read(t), "find-bargains", findBargains, days, processor.ReportsLate).To(bargains)
}

func checkRecord(r processor.Record[string, tick]) error {
	if err := r.Value.check(); err != nil {
		return err
	}
	if r.Key != r.Value.Symbol {
		return fmt.Errorf("the key is %.40q, but must be the symbol, %.40q", r.Key, r.Value.Symbol)
	}
	return nil
}

func findBargains(c *processor.Context, emit processor.Emit[string, bargain]) (processor.Handler[string, tick], error) {
	latest := days.Open(c)
	return func(r processor.Record[string, tick]) error {
		price, size := r.Value.priceUnits(), r.Value.Size.Value
		if price <= 0 || size <= 0 {
			c.Ignore("no price or size")
			return nil
		}
		day, known := latest.Get(r.Key)
		switch start := startOfDay(r.Time); {
		case !known || start > day.Start:
			day = tradingDay{Start: start}
			latest.Put(r.Key, day)
		case start < day.Start:
			c.Late()
			return nil
		}
		if r.Value.Type == trade {
			if err := day.add(price, size); err != nil {
				return err
			}
			latest.Put(r.Key, day)
		} else if day.vwapExceeds(price) {
			vwap, ask := day.vwap(), float64(price)/unitsPerPrice
			index := math.Exp(min(vwap-ask, maxDiscount)) * float64(size)
			emit(processor.WithValue(r, bargain{r.Key, r.Time, vwap, ask, size, index}))
		}
		return nil
	}, nil
}

func startOfDay(at int64) int64 {
	const day = int64(24 * time.Hour / time.Millisecond)
	return at - (at%day+day)%day
}
