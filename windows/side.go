package windows

import (
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A reach is how far back and ahead of a record its matches may be.
type reach struct{ back, ahead, grace int64 }

func (r reach) closesAt(time int64) int64 { return time + r.ahead + r.grace + 1 }

// closingAt returns the first waiting place whose window closes at a time or later.
func (r reach) closingAt(at int64) place {
	return place{waiting: true, moment: moment{time: at - r.ahead - r.grace - 1}}
}

// A side is the store of one side of a join. A record's cell has, for its time, the
// watermark that it came with.
type side[V any] struct {
	*kstore.Store[place, cell[V]]
	*copier[V]
	timers *processor.Timers[joinTimer]
	reach
	expiry byte
	keeps  bool // its unmatched records are emitted
}

func (s *side[V]) keep(at moment, value V, watermark int64, matched bool) error {
	value, err := s.copy(value)
	if err != nil {
		return err
	}
	where := place{moment: at}
	if _, taken := s.Get(where); taken {
		where, _, _ = first(s.Backward(where, place{moment: moment{at.key, at.time + 1}}))
		where.turn++
	}
	s.Put(where, cell[V]{value, watermark, true})
	s.timers.Set(joinTimer{s.expiry, where}, s.closesAt(at.time)+s.back)
	where.waiting = true
	if s.keeps && !matched {
		s.Put(where, cell[V]{})
		s.timers.Set(joinTimer{}, s.closesAt(at.time))
	}
	return nil
}

// settle notes that a record has been matched.
func (s *side[V]) settle(where place) {
	where.waiting = true
	if _, waits := s.Get(where); waits {
		s.Delete(where)
	}
}

// nextClosed returns the first waiting place, from one on, that a watermark has closed.
func (s *side[V]) nextClosed(from place, watermark int64) (next place, found bool) {
	if s.keeps {
		next, _, found = first(s.Range(from, s.closingAt(watermark+1)))
	}
	return next, found
}

// release ends a record's wait, and returns its value.
func (s *side[V]) release(where place) V {
	s.Delete(where)
	where.waiting = false
	record, _ := s.Get(where)
	return record.value
}

// A place is a key of a side's store. Records sort by key and then time. Those that
// wait for a match have a second place, with no value, and these sort by time.
type place struct {
	waiting bool
	moment
	turn int64 // tells apart a key's records of one time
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
