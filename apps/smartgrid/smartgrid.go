// Package smartgrid answers both queries of the DEBS 2014 Grand Challenge on the
// readings of smart plugs: a forecast of load, and the houses with outlying plugs.
// It is the example of windows built by hand, on timers and stores.
//
// The input is keyed by house, so forecasts and each plug's median need no
// repartition. Only the median of all readings does; outliers.go tells how.
package smartgrid

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
)

// A result is one row of the output. Its type says which fields it has.
type result struct {
	Type      string   `json:"type"`
	Start     int64    `json:"start"`
	End       *int64   `json:"end,omitempty"`
	House     uint64   `json:"house"`
	Household *uint64  `json:"household,omitempty"`
	Plug      *uint64  `json:"plug,omitempty"`
	Load      *float64 `json:"load,omitempty"`
	Percent   *float64 `json:"percent,omitempty"`
}

var (
	readings = processor.NewTopic("input", houseKeys, codec.Func(appendReading, decodeReading)).
			WithCheck(checkRecord).
			WithEventTime(func(_ uint64, r reading) int64 { return r.seconds * 1000 })
	results = processor.NewTopic("output", houseKeys, codec.JSON[result]())
)

func (s *settings) topology(t *processor.Topology) {
	loads := processor.Process(readings.Read(t), "loads", keepLoads, processor.KeepsKey)
	s.forecasts(loads).To(results)
	s.outliers(loads).To(results)
}

func checkRecord(r processor.Record[uint64, reading]) error {
	switch {
	case r.NullValue:
		return errors.New("the record has no value")
	case r.NullKey || r.Key != r.Value.house:
		return fmt.Errorf("the key must be the house, %d", r.Value.house)
	}
	return nil
}

func keepLoads(c *processor.Context, emit processor.Emit[uint64, reading]) (processor.Handler[uint64, reading], error) {
	return func(r processor.Record[uint64, reading]) error {
		if r.Value.property == propertyLoad {
			emit(r)
		} else {
			c.Ignore("not a load")
		}
		return nil
	}, nil
}
