package windows

import (
	"errors"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A reach is how far back and ahead of a record its matches may be.
type reach struct{ back, ahead, grace int64 }

func (r reach) closesAt(time int64) int64 { return time + r.ahead + r.grace + 1 }

// lateAt is when the window of a record's latest possible match closes.
func (r reach) lateAt(time int64) int64 { return r.closesAt(time) + r.back }

// expiresAt is when a record's latest possible match would be late, and after its own wait.
func (r reach) expiresAt(time int64) int64 { return r.lateAt(time) + max(r.ahead, 1) }

// waitsUntil returns the watermark from which a match is too late to keep a record from
// being emitted as unmatched. One that came after its window had closed waits for longer.
func (r reach) waitsUntil(time, cameAt int64) int64 {
	if cameAt < r.closesAt(time) {
		return r.closesAt(time)
	}
	return r.lateAt(time)
}

// closingAt returns the first waiting place whose window closes at a time or later.
func (r reach) closingAt(at int64) place {
	return place{waiting: true, moment: moment{time: at - r.ahead - r.grace - 1}}
}

// A side is the store of one side of a join. A record's cell has, for its time, the
// watermark that it came with. It has headers only if it may be emitted as unmatched.
type side[V any] struct {
	*kstore.Store[place, cell[V]]
	*copier[V]
	timers *processor.Timers[joinTimer]
	reach
	expiry, overdue byte // its kinds of timer
	keeps           bool // its unmatched records are emitted
	maxBytes        int  // of an entry of its store
	swept           swept
}

// swept says that no record waits from the first place of one timer up to another place. A scan
// there would pass over all of their deletions, once for each later timer. It is only in memory,
// so a rollback forgets it, and the zero value says nothing.
type swept struct {
	timer int64
	to    place
}

// checkSize refuses a record that keep could not store.
func (s *side[V]) checkSize(at moment, value V, headers []processor.Header) error {
	record := cell[V]{part: part[V]{value, math.MinInt64, true}}
	if s.keeps {
		record.headers = pack(headers)
	}
	entry, _ := placeCodec{}.Append(wire.BeginChange(nil), place{moment: at}) // it cannot fail
	entry, err := cellCodec(s.values).Append(entry, record)
	if err == nil && s.maxBytes > 0 && len(entry) > s.maxBytes {
		return fmt.Errorf("the record takes %d bytes in its store, whose changelog topic allows %d: raise the topic's max.message.bytes", len(entry), s.maxBytes)
	}
	return err
}

func (s *side[V]) keep(at moment, value V, headers []processor.Header, watermark int64, matched bool) error {
	value, err := s.copy(value)
	if err != nil {
		return err
	}
	where := place{moment: at}
	if _, taken := s.Get(where); taken {
		where = nextTurn(s.Store, at)
	}
	record := cell[V]{part: part[V]{value, watermark, true}}
	if s.keeps && !matched {
		record.headers = pack(headers)
	}
	s.Put(where, record)
	s.timers.Set(joinTimer{s.expiry, where}, s.expiresAt(at.time))
	switch {
	case !s.keeps || matched:
	case watermark < s.closesAt(at.time):
		where.waiting = true
		s.Put(where, cell[V]{})
		if at.time <= s.swept.to.time {
			s.swept = swept{}
		}
		s.timers.Set(joinTimer{}, s.closesAt(at.time))
	default:
		s.timers.Set(joinTimer{s.overdue, where}, s.lateAt(at.time))
	}
	return nil
}

// expire puts off a timer that an earlier release has set too soon.
func (s *side[V]) expire(e joinTimer, at int64) {
	if at < s.expiresAt(e.time) {
		s.timers.Set(e, s.expiresAt(e.time))
	} else {
		s.Delete(e.place)
	}
}

// settle notes that a record has been matched.
func (s *side[V]) settle(where place, cameAt int64) {
	if cameAt >= s.closesAt(where.time) {
		s.timers.Cancel(joinTimer{s.overdue, where}, s.lateAt(where.time))
		return
	}
	where.waiting = true
	if _, waits := s.Get(where); waits {
		s.Delete(where)
	}
}

// firstClosed returns the first waiting place, from a timer's on, that a watermark has closed.
// The caller deletes that before it asks nextClosed for another.
func (s *side[V]) firstClosed(at, watermark int64) (next place, found bool) {
	if from := s.closingAt(at); !s.swept.to.waiting || at < s.swept.timer || s.swept.to.time < from.time {
		s.swept = swept{at, from}
	}
	return s.nextClosed(watermark)
}

func (s *side[V]) nextClosed(watermark int64) (next place, found bool) {
	end := s.closingAt(watermark + 1)
	if !s.keeps || s.swept.to.time >= end.time {
		return next, false
	}
	next, _, found = first(s.Range(s.swept.to, end))
	s.swept.to = end
	if found {
		s.swept.to = next
	}
	return next, found
}

var errExpired = errors.New("the unmatched record is no longer kept")

// unmatched returns what a record's result needs.
func (s *side[V]) unmatched(where place) (processor.Optional[V], []processor.Header, error) {
	record, kept := s.Get(where)
	if !kept {
		return processor.Optional[V]{}, nil, errExpired
	}
	headers, err := record.headers.unpack()
	return present(record.value), headers, err
}

// A place is a key of a side's store. Records sort by key and then time. Those that
// wait for a match have a second place, with no value, and these sort by time.
type place struct {
	waiting bool
	moment
	turn int64 // tells apart a key's records of one time
}

// nextTurn returns the place after those that a moment has.
func nextTurn[V any](store *kstore.Store[place, V], at moment) place {
	last, _, found := first(store.Backward(place{moment: at}, place{moment: moment{at.key, at.time + 1}}))
	return place{moment: at, turn: last.turn + bit(found)}
}

type placeCodec struct{}

func (placeCodec) Append(dst []byte, p place) ([]byte, error) {
	if p.waiting {
		dst = appendSized(appendOrdered(append(dst, 1), p.time), p.key)
	} else {
		dst = appendOrdered(appendSized(append(dst, 0), p.key), p.time)
	}
	return appendOrdered(dst, p.turn), nil
}

func (placeCodec) Decode(src []byte) (p place, err error) {
	if len(src) < 1+8+1+8 {
		return p, errMalformed
	}
	body := src[1 : len(src)-8]
	if p.waiting, p.turn = src[0] == 1, ordered(src[len(src)-8:]); !p.waiting {
		p.moment, err = momentCodec{}.Decode(body)
		return p, err
	}
	key, _, err := readSized(body[8:])
	p.moment = moment{string(key), ordered(body)}
	return p, err
}

// A joinTimer is a timer's key. The zero joinTimer emits unmatched records, and fires
// before any expiry of the same time.
type joinTimer struct {
	kind byte
	place
}

const (
	expireLeft = 1 + iota
	expireRight
	// These end the wait of a record that came after its own window had closed.
	overdueLeft
	overdueRight
)

const unmatchedPerTimer = 128

type joinTimerCodec struct{}

func (joinTimerCodec) Append(dst []byte, e joinTimer) ([]byte, error) {
	return placeCodec{}.Append(append(dst, e.kind), e.place)
}

func (joinTimerCodec) Decode(src []byte) (joinTimer, error) {
	if len(src) == 0 {
		return joinTimer{}, errMalformed
	}
	p, err := placeCodec{}.Decode(src[1:])
	return joinTimer{src[0], p}, err
}
