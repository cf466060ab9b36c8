package windows

import (
	"math"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/processor"
)

// A grid numbers windows whose bounds follow from the time alone. No window starts or ends
// before the one below it, so those that hold a time are a span. That is all that panes,
// summaries and joins rely on.
//
// A grid is for one goroutine, as its calendar remembers.
type grid struct {
	// Window n ends at offset + n*advance + reach.
	offset, advance, reach int64
	// perStart is how many windows share a start, which is more than one if they cumulate.
	perStart int64
	// overlap is the most windows that hold one record.
	overlap int64
	// lowest is the first window there is.
	lowest int64
	grace  int64
	// calendar, unless nil, has the bounds instead.
	calendar *calendar
}

func (s shape) newGrid() *grid {
	size, advance := max(s.size.Milliseconds(), 1), max(s.advance.Milliseconds(), 1) // less has been refused
	g := &grid{
		offset: s.offset.Milliseconds(), advance: advance, reach: size, perStart: 1,
		overlap: (size + advance - 1) / advance, lowest: math.MinInt64, grace: s.grace.Milliseconds(),
	}
	switch {
	case s.kind == byCalendar:
		g.calendar = &calendar{period: s.period, zone: s.zone, dayStart: g.offset}
	case s.kind == cumulating:
		g.reach, g.perStart = advance, g.overlap
	case size > advance && !s.shifted:
		g.lowest = 0
	}
	return g
}

func (g *grid) start(window int64) int64 {
	switch {
	case g.calendar != nil:
		return g.calendar.start(window)
	case g.perStart > 1:
		window = floorDiv(window, g.perStart) * g.perStart
	}
	return g.offset + window*g.advance
}

func (g *grid) end(window int64) int64 {
	if g.calendar != nil {
		return g.calendar.start(window + 1)
	}
	return g.offset + window*g.advance + g.reach
}

// firstEndingAfter and lastStartingBy are the two ends of the span that holds a time.
func (g *grid) firstEndingAfter(time int64) int64 {
	if g.calendar != nil {
		return g.calendar.holding(time)
	}
	return floorDiv(time-g.offset-g.reach, g.advance) + 1
}

func (g *grid) lastStartingBy(time int64) int64 {
	if g.calendar != nil {
		return g.calendar.holding(time)
	}
	return (floorDiv(time-g.offset, g.advance*g.perStart)+1)*g.perStart - 1
}

func (g *grid) closesAt(window int64) int64 { return g.end(window) + g.grace }

// firstOpen returns the oldest window that a watermark has not closed.
func (g *grid) firstOpen(watermark int64) int64 { return g.firstEndingAfter(watermark - g.grace) }

// closing returns the window that a timer was set for. It takes the nearest, since a
// zone's rules may have been revised by then.
func (g *grid) closing(at int64) int64 {
	window := g.firstOpen(at - 1)
	if at-g.closesAt(window-1) < g.closesAt(window)-at {
		return window - 1
	}
	return window
}

// hold returns the oldest time that a result of an open window can have.
func (g *grid) hold(stampEnd bool) func(watermark int64) int64 {
	if stampEnd {
		return func(watermark int64) int64 { return g.end(g.firstOpen(watermark)) - 1 }
	}
	return func(watermark int64) int64 { return g.start(g.firstOpen(watermark)) }
}

// A span is a run of windows, both ends included.
type span struct{ first, last int64 }

func (s span) empty() bool { return s.first > s.last }

// stillOpen drops the windows that a watermark has closed.
func (g *grid) stillOpen(s span, watermark int64) span {
	if watermark >= g.closesAt(s.first) {
		s.first = g.firstOpen(watermark)
	}
	return s
}

// A stretch is the times [from, to), which just the same windows hold. The next record is
// likely to be in the last one's.
type stretch struct {
	windows  span
	from, to int64
}

func (s stretch) has(time int64) bool { return s.from <= time && time < s.to }

func (g *grid) stretchOf(time int64) stretch {
	first, last := g.firstEndingAfter(time), g.lastStartingBy(time)
	return stretch{span{max(first, g.lowest), last}, max(g.start(last), g.end(first-1)), min(g.start(last+1), g.end(first))}
}

// judgeOnGrid gives a record the windows that hold it and are open to it.
func judgeOnGrid[K any](c *processor.Context, g *grid) judge[K] {
	var last stretch
	return func(_ K, time int64) (span, bool, error) {
		if !last.has(time) {
			last = g.stretchOf(time)
		}
		if last.windows.empty() {
			return span{}, false, errBefore1970(time)
		}
		open := g.stillOpen(last.windows, c.RecordWatermark())
		return open, open.empty(), nil
	}
}

// A paneKey is a key and a span, which says where its value counts. A record that
// is late for some of its windows has another span, and so is never combined with
// those that were on time.
type paneKey[K any] struct {
	span
	key K
}

// paneKeyCodec runs for every record that is combined.
type paneKeyCodec[K any] struct{ keys codec.Codec[K] }

func (c *paneKeyCodec[K]) Encoding() encoding.Name {
	return encoding.Compose("span", encoding.Of(c.keys))
}

func (c *paneKeyCodec[K]) Append(dst []byte, k paneKey[K]) ([]byte, error) {
	return c.keys.Append(appendVarints(dst, k.last, k.last-k.first), k.key)
}

func (c *paneKeyCodec[K]) Decode(src []byte) (k paneKey[K], err error) {
	var width int64
	if src, err = readVarints(src, &k.last, &width); err == nil {
		k.first = k.last - width
		k.key, err = c.keys.Decode(src)
	}
	return k, err
}
