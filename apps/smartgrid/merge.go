package smartgrid

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

type (
	summary = processor.Either[stripMedians, band]

	windowStrip struct {
		end int64
		strip
	}
	spanBand struct {
		span
		band int64
	}
	// A band comes in pieces, from many tasks. What tells them apart is how many
	// loads had come before.
	bandPiece struct {
		spanBand
		before int64
	}
)

// A merger is the one task that sees all houses. It holds their summaries until
// every task upstream has closed the window.
type merger struct {
	size int64

	medians    *kstore.Store[windowStrip, []int64]
	sizes      *kstore.Store[spanBand, int64]
	histograms *kstore.Store[bandPiece, []byte]
	emit       processor.Emit[uint64, result]

	// The doubled median of the window that ends at medianEnd, kept between houses.
	median, medianEnd int64
	tally             tally
}

func merge(window time.Duration, layout kstore.Option, summaries processor.Stream[span, summary]) processor.Stream[uint64, result] {
	medians := kstore.Define("plug-medians", windowStrips, fixedList[int64](), layout)
	sizes := kstore.Define("band-sizes", spanBands, codec.Varint, layout)
	histograms := kstore.Define("band-histograms", bandPieces, codec.Bytes, layout)
	closings := processor.NewTimerSet("house-timers", codec.Uint64, processor.EventTime)

	return processor.Process(summaries, "outliers", func(c *processor.Context, emit processor.Emit[uint64, result]) (processor.Handler[span, summary], error) {
		m := &merger{size: window.Milliseconds(), medians: medians.Open(c), sizes: sizes.Open(c), histograms: histograms.Open(c), emit: emit}
		timers := closings.Open(c, m.judgeHouse)
		return func(r processor.Record[span, summary]) error {
			if r.Value.IsRight {
				b := r.Value.Right
				key := spanBand{r.Key, b.number}
				before, _ := m.sizes.Get(key)
				m.sizes.Put(key, before+b.size)
				m.histograms.Put(bandPiece{key, before}, b.histogram)
			} else {
				m.medians.Put(windowStrip{r.Key.last, r.Value.Left.strip}, r.Value.Left.medians)
				timers.Set(r.Value.Left.house, r.Key.last)
			}
			return nil
		}, nil
	}, medians, sizes, histograms, closings, processor.AnyOrder)
}

func (m *merger) judgeHouse(house uint64, end int64) error {
	if m.medianEnd != end {
		if err := m.findMedian(end); err != nil {
			return err
		}
	}
	plugs, above, lastHouse := 0, 0, true
	for key, medians := range m.medians.Range(windowStrip{end, strip{house: house}}, windowStrip{end: end + 1}) {
		if key.house != house {
			lastHouse = false
			break
		}
		for _, median := range medians {
			plugs++
			if median > m.median {
				above++
			}
		}
		m.medians.Delete(key)
	}
	if lastHouse {
		m.expire(end)
	}
	row := result{Type: "outliers", Start: end - m.size, End: &end, House: house, Percent: new(100 * float64(above) / float64(plugs))}
	m.emit(processor.Record[uint64, result]{Key: house, Value: row, Time: end - 1})
	return nil
}

func (m *merger) findMedian(end int64) error {
	sizes, count := map[int64]int64{}, int64(0)
	for key, size := range m.sizes.Range(spanBand{span: span{last: end}}, spanBand{span: span{last: end + m.size}}) {
		if key.first <= end {
			sizes[key.band] += size
			count += size
		}
	}
	// The ranks of the middle two, which are one if the count is odd.
	middle, sum := []int64{(count - 1) / 2, count / 2}, int64(0)
	var below int64
	for _, number := range slices.Sorted(maps.Keys(sizes)) {
		for opened := false; len(middle) > 0 && middle[0] < below+sizes[number]; opened = true {
			if !opened {
				if err := m.openBand(number, end); err != nil {
					return err
				}
			}
			sum, middle = sum+number*bandWidth+m.tally.at(middle[0]-below), middle[1:]
		}
		below += sizes[number]
	}
	m.median, m.medianEnd = sum, end
	return nil
}

// openBand tallies one band's loads in a window.
func (m *merger) openBand(number, end int64) error {
	clear(m.tally[:])
	from, to := spanBand{span{last: end}, number}, spanBand{span{last: end + m.size}, number}
	for key, histogram := range m.histograms.Range(bandPiece{spanBand: from}, bandPiece{spanBand: to}) {
		if key.first > end {
			continue
		}
		if err := m.tally.add(histogram); err != nil {
			return err
		}
	}
	return nil
}

// expire deletes the bands whose last window has closed.
func (m *merger) expire(end int64) {
	for key := range m.sizes.Range(spanBand{span: span{last: end}}, spanBand{span: span{last: end + 1}}) {
		for piece := range m.histograms.Range(bandPiece{key, 0}, bandPiece{key, math.MaxInt64}) {
			m.histograms.Delete(piece)
		}
		m.sizes.Delete(key)
	}
}
