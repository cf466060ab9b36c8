package smartgrid

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Slices are numbered from the epoch.
type plugSlice struct {
	slice int64
	plugID
}

// A total's milliwatts are a float64 so that they cannot wrap. The sum is exact up
// to 2⁵³.
type total struct{ Milliwatts, Count float64 }

// A meter is what has a forecast: a plug, or a whole house.
type meter struct {
	plugID
	wholeHouse bool
}

// A meterSlot is a meter at one time of day, counted in slices.
type meterSlot struct {
	slot int64
	meter
}

type average struct {
	Slice int64
	Watts float64
}

type forecaster struct {
	slice, grace int64 // milliseconds
	day, history int64 // slices

	totals   *kstore.Store[plugSlice, total]
	averages *kstore.Store[meterSlot, []average]
	emit     processor.Emit[uint64, result]
}

func (s *settings) forecasts(loads processor.Stream[uint64, reading]) processor.Stream[uint64, result] {
	layout := kstore.Layout(fmt.Sprintf("slice %v, day %v, grace %v", s.slice, s.day, s.grace))
	totals := kstore.Define("slice-totals", plugSlices, fixed[total](), layout)
	averages := kstore.Define("slice-averages", meterSlots, fixedList[average](), layout)
	closings := processor.NewTimerSet("slice-timers", codec.Uint64, processor.EventTime)

	return processor.Process(loads, "forecast", func(c *processor.Context, emit processor.Emit[uint64, result]) (processor.Handler[uint64, reading], error) {
		day := int64(s.day / s.slice)
		f := &forecaster{
			slice: s.slice.Milliseconds(), grace: s.grace.Milliseconds(), day: day, history: int64(s.history) * day,
			totals: totals.Open(c), averages: averages.Open(c), emit: emit,
		}
		timers := closings.Open(c, f.closeSlice)
		c.Hold(func(watermark int64) int64 { return watermark - f.grace })
		return func(r processor.Record[uint64, reading]) error {
			key := plugSlice{r.Time / f.slice, r.Value.plugID}
			closes := (key.slice+1)*f.slice + f.grace
			if closes <= c.RecordWatermark() {
				c.Late()
				return nil
			}
			sum, open := f.totals.Get(key)
			f.totals.Put(key, total{sum.Milliwatts + float64(r.Value.value), sum.Count + 1})
			if !open {
				timers.Set(key.house, closes)
			}
			return nil
		}, nil
	}, closings,
		processor.Owned(totals, houseKeys, func(key plugSlice) uint64 { return key.house }),
		processor.Owned(averages, houseKeys, func(key meterSlot) uint64 { return key.house }))
}

func (f *forecaster) closeSlice(house uint64, at int64) error {
	slice := (at-f.grace)/f.slice - 1
	var houseWatts float64
	for key, sum := range f.totals.From(plugSlice{slice, plugID{house: house}}) {
		if key.slice != slice || key.house != house {
			break
		}
		watts := sum.Milliwatts / sum.Count / 1000
		houseWatts += watts
		f.forecast(meter{plugID: key.plugID}, average{slice, watts})
		f.totals.Delete(key)
	}
	f.forecast(meter{plugID{house: house}, true}, average{slice, houseWatts})
	return nil
}

// forecast notes a slice's average, and emits the forecast for the slice after next.
func (f *forecaster) forecast(m meter, latest average) {
	if f.history > 0 {
		// Tomorrow's forecast is the next to read these.
		kept := f.earlierDays(m, latest.Slice+f.day)
		f.averages.Put(meterSlot{latest.Slice % f.day, m}, append(slices.Clip(kept), latest))
	}
	target, load := latest.Slice+2, latest.Watts
	if earlier := f.earlierDays(m, target); len(earlier) > 0 {
		watts := make([]float64, len(earlier))
		for i, a := range earlier {
			watts[i] = a.Watts
		}
		load = (load + twiceMedian(watts)/2) / 2
	}
	row := result{Type: "house-forecast", Start: target * f.slice, House: m.house, Load: &load}
	if !m.wholeHouse {
		row.Type, row.Household, row.Plug = "plug-forecast", &m.household, &m.plug
	}
	f.emit(processor.Record[uint64, result]{Key: m.house, Value: row, Time: (latest.Slice+1)*f.slice - 1})
}

// earlierDays returns the averages at a slice's time of day, as far back as the
// history goes, oldest first.
func (f *forecaster) earlierDays(m meter, slice int64) []average {
	averages, _ := f.averages.Get(meterSlot{slice % f.day, m})
	for len(averages) > 0 && averages[0].Slice < slice-f.history {
		averages = averages[1:]
	}
	return averages
}
