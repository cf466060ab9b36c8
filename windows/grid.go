package windows

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// A grid numbers tumbling or hopping windows: window n starts at n*advance.
type grid struct{ size, advance, grace int64 }

func (g grid) start(window int64) int64    { return window * g.advance }
func (g grid) closesAt(window int64) int64 { return g.start(window) + g.size + g.grace }

// firstOpen returns the oldest window that a watermark has not closed.
func (g grid) firstOpen(watermark int64) int64 {
	return floorDiv(watermark-g.grace-g.size, g.advance) + 1
}

// overlap returns the most windows that hold one record.
func (g grid) overlap() int64 { return (g.size + g.advance - 1) / g.advance }

// A span is a run of windows, both ends included.
type span struct{ first, last int64 }

func (s span) empty() bool { return s.first > s.last }

// holding returns the windows that hold a time, and the times [from, to) that
// have just the same ones.
func (g grid) holding(time int64) (s span, from, to int64) {
	s = span{floorDiv(time-g.size, g.advance) + 1, floorDiv(time, g.advance)}
	from = max(g.start(s.last), g.start(s.first-1)+g.size)
	to = min(g.start(s.last+1), g.start(s.first)+g.size)
	if g.size > g.advance {
		s.first = max(s.first, 0)
	}
	return s, from, to
}

// stillOpen drops the windows that a watermark has closed.
func (g grid) stillOpen(s span, watermark int64) span {
	if watermark >= g.closesAt(s.first) {
		s.first = g.firstOpen(watermark)
	}
	return s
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
