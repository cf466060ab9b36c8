package task

import (
	"bytes"

	"github.com/weirstream/weir/internal/wire/record"
)

// A lookahead is a reader that can show what comes next.
type lookahead struct {
	record.Reader
	ahead []peeked
	bytes int // of those that are kept
}

type peeked struct {
	raw    *record.Raw // nil if it must be fetched again
	offset int64
	time   int64 // record.NoTime if it has none of its own
}

// maxAheadBytes bounds what is kept of them, as the budget does not count it.
const maxAheadBytes = 256 << 10

func (l *lookahead) keep(raw *record.Raw, time int64) {
	p := peeked{offset: raw.Offset, time: time}
	if size := len(raw.Key) + len(raw.Value); l.bytes+size <= maxAheadBytes {
		p.raw, l.bytes = cloneRaw(raw), l.bytes+size
	}
	l.ahead = append(l.ahead, p)
}

func (l *lookahead) Next() (*record.Raw, error) {
	if len(l.ahead) == 0 {
		return l.Reader.Next()
	}
	next := l.ahead[0]
	if next.raw == nil {
		l.Rewind(next.offset)
		return l.Reader.Next()
	}
	l.ahead[0], l.ahead, l.bytes = peeked{}, l.ahead[1:], l.bytes-len(next.raw.Key)-len(next.raw.Value)
	return next.raw, nil
}

func (l *lookahead) Position() int64 {
	if len(l.ahead) == 0 {
		return l.Reader.Position()
	}
	return l.ahead[0].offset
}

func (l *lookahead) AtEnd() bool { return len(l.ahead) == 0 && l.Reader.AtEnd() }

func (l *lookahead) Rewind(offset int64) {
	l.ahead, l.bytes = nil, 0
	l.Reader.Rewind(offset)
}

// peek returns the first event time after the head's that is wanted, among so many records.
// Known is false while one may be on its way. The head must then be decoded again.
func (in *input) peek(limit int, wanted func(time int64) bool) (time int64, found, known bool, _ error) {
	if in.lookahead == nil {
		in.lookahead = &lookahead{Reader: in.reader}
		in.reader = in.lookahead
	}
	if in.head != in.kept { // reading on takes its memory
		in.kept = cloneRaw(in.head)
		in.head, in.writtenAt, in.change, in.birth = in.kept, in.head.Time, bytes.Clone(in.change), bytes.Clone(in.birth)
	}
	in.decoded = false
	for l, i := in.lookahead, 0; i < limit; i++ {
		if i == len(l.ahead) {
			raw, err := l.Reader.Next()
			if raw == nil {
				return record.NoTime, false, err == nil && l.Reader.AtEnd(), err
			}
			l.keep(raw, in.timeOf(raw))
		}
		if time := l.ahead[i].time; time != record.NoTime && wanted(time) {
			return time, true, true, nil
		}
	}
	return record.NoTime, false, true, nil
}

// timeOf leaves a record that cannot be read to fail in its own turn.
func (in *input) timeOf(raw *record.Raw) int64 {
	time := int64(record.NoTime)
	if raw.Omitted == 0 && (raw.Value != nil || !in.op.Source.SetsTime) {
		new(step).guard(func() {
			if decoded, err := in.op.Source.Decode(raw); err == nil {
				time = decoded
			}
		})
	}
	return time
}

func cloneRaw(r *record.Raw) *record.Raw {
	return &record.Raw{Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Headers: record.CloneHeaders(r.Headers), Time: r.Time, Offset: r.Offset, Omitted: r.Omitted}
}
