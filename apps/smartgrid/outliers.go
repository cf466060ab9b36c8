package smartgrid

import (
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// Outliers need exact medians of millions of readings, in windows that overlap
// sixty times. Medians cannot be merged, so every reading is kept; but only once,
// in about four bytes, and by the task that read it.
//
// When a window closes, that task finds the median of each of its plugs and sends
// those to the merge. Readings for which this is the first window also go there,
// once, as histograms cut into bands of load. The merge (merge.go) finds the middle
// band from the bands' sizes, and opens only that band's histograms.
//
// Medians are kept doubled, so that the mean of two readings is a whole number.

// maxOverlap bounds how many windows read each reading.
const maxOverlap = 10_000

// A span is the windows that a reading counts in, named by the ends of the first
// and the last. A reading that comes late for some windows starts at a later one.
// In keys the last comes first, so that spans are in the order that they expire.
type span struct{ last, first int64 }

// A strip is up to stripPlugs neighbouring plugs of one household. Readings are
// stored, and windows closed, a strip at a time: by plug there would be several
// times the entries to scan, and by house no bound on what one step holds.
type strip struct{ house, household, number uint64 }

const stripPlugs = 32

type pageKey struct {
	strip
	span
	// part is 0 for the page being filled, and counts from 1 for full ones.
	part uint64
}

type page struct {
	// fullPages is how many pages the strip has filled in this span.
	fullPages uint64
	// readings has, for each, the plug's place in the strip and a varint of the load.
	readings []byte
}

// pageBytes bounds what a commit writes again for one more reading.
const pageBytes = 4 << 10

// stripMedians has a doubled median for each plug that reported in a window.
type stripMedians struct {
	strip
	medians []int64
}

// maxUnsent bounds the loads that wait to be cut into bands.
const maxUnsent = 1 << 17

var newBands = processor.NewOutput[span, band]("bands")

func (s *settings) outliers(loads processor.Stream[uint64, reading]) processor.Stream[uint64, result] {
	layout := kstore.Layout(fmt.Sprintf("window %v, hop %v, grace %v", s.window, s.advance(), s.grace))
	pages := kstore.Define("window-readings", pageKeys, pageValues, layout)
	closings := processor.NewTimerSet("window-timers", strips, processor.EventTime)

	medians := processor.Process(loads, "plug-medians", func(c *processor.Context, emit processor.Emit[span, stripMedians]) (processor.Handler[uint64, reading], error) {
		w := &plugWindows{
			size: s.window.Milliseconds(), hop: s.advance().Milliseconds(), grace: s.grace.Milliseconds(),
			context: c, pages: pages.Open(c), emitMedians: emit, emitBand: newBands.Open(c), unsent: map[span][]int64{},
		}
		w.timers = closings.Open(c, w.closeWindow)
		c.Hold(func(watermark int64) int64 { return watermark - w.grace })
		c.OnFlush(w.sendBands)
		return w.add, nil
	}, newBands,
		processor.Owned(pages, houseKeys, func(key pageKey) uint64 { return key.house }),
		processor.OwnedTimers(closings, houseKeys, func(s strip) uint64 { return s.house }))

	return merge(s.window, layout, processor.Connect(
		medians.Route("medians", spans, medianValues).Global(),
		processor.OutputOf(medians, newBands).Route("bands", spans, bandValues).Global(),
	))
}

type plugWindows struct {
	size, hop, grace int64

	context     *processor.Context
	pages       *kstore.Store[pageKey, page]
	timers      *processor.Timers[strip]
	emitMedians processor.Emit[span, stripMedians]
	emitBand    processor.Emit[span, band]

	loads       [stripPlugs][]int64 // of the window being closed
	unsent      map[span][]int64
	unsentCount int
}

// endAfter returns the first end of a window that is later than a time.
func (w *plugWindows) endAfter(at int64) int64 {
	return at - ((at-w.size)%w.hop+w.hop)%w.hop + w.hop
}

func (w *plugWindows) add(r processor.Record[uint64, reading]) error {
	key := pageKey{
		strip: strip{r.Value.house, r.Value.household, r.Value.plug / stripPlugs},
		span:  span{first: w.endAfter(max(r.Time, w.context.RecordWatermark()-w.grace)), last: r.Time - r.Time%w.hop + w.size},
	}
	if key.first > key.last {
		w.context.Late()
		return nil
	}
	p, open := w.pages.Get(key)
	if !open {
		w.timers.Set(key.strip, key.first+w.grace)
	} else if len(p.readings) >= pageBytes {
		w.pages.Put(pageKey{key.strip, key.span, p.fullPages + 1}, p)
		p = page{fullPages: p.fullPages + 1}
	}
	p.readings = binary.AppendVarint(append(p.readings, byte(r.Value.plug%stripPlugs)), r.Value.value)
	w.pages.Put(key, p)
	return nil
}

func (w *plugWindows) closeWindow(s strip, at int64) error {
	end, more := at-w.grace, false
	for key, p := range w.pages.Range(pageKey{strip: s, span: span{last: end}}, pageKey{strip: s, span: span{last: end + w.size}}) {
		if key.first > end {
			continue
		}
		if err := w.read(p, key.span, key.first == end); err != nil {
			return err
		}
		if key.last == end {
			w.pages.Delete(key)
		} else {
			more = true
		}
	}
	if more {
		w.timers.Set(s, at+w.hop)
	}
	found := stripMedians{strip: s}
	for plug, loads := range w.loads {
		if len(loads) > 0 {
			found.medians, w.loads[plug] = append(found.medians, twiceMedian(loads)), loads[:0]
		}
	}
	w.emitMedians(processor.Record[span, stripMedians]{Key: span{end, end}, Value: found, Time: end - 1})
	return nil
}

// read sorts a page's loads by plug, and queues them for the merge if they are new.
func (w *plugWindows) read(p page, counted span, isNew bool) error {
	unsent := w.unsent[counted]
	for rest := p.readings; len(rest) > 0; {
		plug := rest[0]
		load, width := binary.Varint(rest[1:])
		if width <= 0 || plug >= stripPlugs {
			return errDamaged
		}
		w.loads[plug], rest = append(w.loads[plug], load), rest[1+width:]
		if isNew {
			unsent = append(unsent, load)
			w.unsentCount++
		}
	}
	if isNew {
		w.unsent[counted] = unsent
	}
	if w.unsentCount >= maxUnsent {
		return w.sendBands()
	}
	return nil
}

func (w *plugWindows) sendBands() error {
	for counted, loads := range w.unsent {
		for b := range cutIntoBands(loads) {
			w.emitBand(processor.Record[span, band]{Key: counted, Value: b, Time: counted.first - 1})
		}
	}
	clear(w.unsent)
	w.unsentCount = 0
	return nil
}
