package windows

import (
	"iter"

	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// seats are the records of one side of a join in windows.
type seats[V any] struct {
	*kstore.Store[seat, cell[V]]
	*copier[V]
	keeps bool // its unmatched records are emitted
}

func (s seats[V]) add(at seat, value V, headers []processor.Header) error {
	value, err := s.copy(value)
	if err != nil {
		return err
	}
	if _, taken := s.Get(at); taken {
		last, _, _ := first(s.Backward(at, seat{at.key, seatNumber{window: at.window, time: at.time + 1}}))
		at.turn = last.turn + 1
	}
	s.Put(at, cell[V]{part[V]{value, at.time, true}, pack(headers)})
	return nil
}

// from yields the records of a pass's window, from one on.
func (s seats[V]) from(p *joinPass, next seatNumber) iter.Seq2[seat, cell[V]] {
	return s.Range(seat{p.key, next}, seat{p.key, p.to})
}

// optional returns a copy of a record's value, if there is a record.
func (s seats[V]) optional(record cell[V]) (processor.Optional[V], error) {
	if !record.filled {
		return processor.Optional[V]{}, nil
	}
	value, err := s.copy(record.value)
	return present(value), err
}

// A seat is a key of a side's store, which sorts by its fields in turn.
type seat struct {
	key string // encoded
	seatNumber
}

type seatNumber struct {
	window int64 // the first that was open to the record
	time   int64
	turn   int64 // tells apart records of one time
}

type seatCodec struct{}

func (seatCodec) Append(dst []byte, s seat) ([]byte, error) {
	return appendOrdered(appendOrdered(appendOrdered(appendSized(dst, s.key), s.window), s.time), s.turn), nil
}

func (seatCodec) Decode(src []byte) (seat, error) {
	key, rest, err := readSized(src)
	if err != nil || len(rest) != 3*8 {
		return seat{}, errMalformed
	}
	return seat{string(key), seatNumber{ordered(rest), ordered(rest[8:]), ordered(rest[16:])}}, nil
}

// A joinProgress is how far a key's window has come in closing.
type joinProgress struct {
	at          int64 // the time of its timer
	sweeping    bool  // all of its results have been given
	left, right seatNumber
}

type joinProgressCodec struct{}

func (joinProgressCodec) Append(dst []byte, p joinProgress) ([]byte, error) {
	return appendVarints(dst, p.at, bit(p.sweeping), p.left.window, p.left.time, p.left.turn, p.right.window, p.right.time, p.right.turn), nil
}

func (joinProgressCodec) Decode(src []byte) (p joinProgress, err error) {
	var sweeping int64
	_, err = readVarints(src, &p.at, &sweeping, &p.left.window, &p.left.time, &p.left.turn, &p.right.window, &p.right.time, &p.right.turn)
	p.sweeping = sweeping != 0
	return p, err
}
