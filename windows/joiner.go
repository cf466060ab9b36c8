package windows

import "github.com/weirstream/weir/processor"

// A join's results must not depend on how its inputs interleave. Two rules see to it.
// A record is kept until all that it could match would be late, so each pair of
// records that are on time is found, by whichever comes second. And a record counts
// as matched only if it was still waiting by the other's own watermark, which is
// stored for that: any such match comes before the wait ends here.

// A joiner is one task's share of a join.
type joiner[K, L, R any] struct {
	keyEncoder[K]
	c      *processor.Context
	out    processor.Emit[K, pair[L, R]]
	reject processor.Emit[K, processor.Either[L, R]]
	left   side[L]
	right  side[R]
	// inherited is how far time had come under a release that kept records for less long.
	// A record whose own window had closed by then may have lost its matches.
	inherited int64
}

// oldest returns the lowest time of a record that is not late.
func (j *joiner[K, L, R]) oldest(own reach, watermark int64) int64 {
	return max(watermark-own.back, min(watermark, j.inherited)) - own.ahead - own.grace
}

func (j *joiner[K, L, R]) hold(watermark int64) int64 {
	return min(j.oldest(j.left.reach, watermark), j.oldest(j.right.reach, watermark))
}

func present[V any](value V) processor.Optional[V] {
	return processor.Optional[V]{Value: value, Present: true}
}

func (j *joiner[K, L, R]) handle(r processor.Record[K, processor.Either[L, R]]) error {
	own, keeps, p := j.left.reach, j.left.keeps, pair[L, R]{Left: present(r.Value.Left)}
	if r.Value.IsRight {
		own, keeps, p = j.right.reach, j.right.keeps, pair[L, R]{Right: present(r.Value.Right)}
	}
	watermark := j.c.RecordWatermark()
	switch {
	case r.NullKey && !r.NullValue && keeps:
		j.out(processor.WithValue(r, p))
		return nil
	case ignoreNulls(j.c, r.NullKey, r.NullValue):
		return nil
	case r.Time < j.oldest(own, watermark):
		j.reject(r)
		return nil
	}
	key, err := j.encode(r.Key)
	if err != nil {
		return err
	}
	emit := func(time int64) {
		j.out(processor.Record[K, pair[L, R]]{Key: r.Key, Value: p, Time: max(time, r.Time), Headers: r.Headers})
	}
	if r.Value.IsRight {
		return arrive(&j.right, &j.left, moment{key, r.Time}, r.Value.Right, r.Headers, watermark, func(match L, time int64) {
			p.Left = present(match)
			emit(time)
		})
	}
	return arrive(&j.left, &j.right, moment{key, r.Time}, r.Value.Left, r.Headers, watermark, func(match R, time int64) {
		p.Right = present(match)
		emit(time)
	})
}

// arrive finds a record's matches, oldest first, and then stores it.
func arrive[V, W any](own *side[V], other *side[W], at moment, value V, headers []processor.Header, watermark int64, found func(match W, time int64)) error {
	matched := false
	from, to := moment{at.key, at.time - own.back}, moment{at.key, at.time + own.ahead + 1}
	for where, match := range other.Range(place{moment: from}, place{moment: to}) {
		matched = matched || match.time < own.waitsUntil(at.time, watermark)
		if other.keeps && watermark < other.waitsUntil(where.time, match.time) {
			other.settle(where, match.time)
		}
		value, err := other.copy(match.value)
		if err != nil {
			return err
		}
		found(value, where.time)
	}
	return own.keep(at, value, headers, watermark, matched)
}

func (j *joiner[K, L, R]) fire(e joinTimer, at int64) error {
	switch e.kind {
	case expireLeft:
		j.left.expire(e, at)
	case expireRight:
		j.right.expire(e, at)
	case overdueLeft, overdueRight:
		return j.emitAlone(e.place, e.kind == overdueRight)
	default:
		return j.emitUnmatched(at)
	}
	return nil
}

// emitUnmatched goes by the watermark, and not by the timer. The sides' windows may
// differ in length, and yet the oldest record of either is to go first.
func (j *joiner[K, L, R]) emitUnmatched(at int64) error {
	watermark := j.c.Watermark()
	left, anyLeft := j.left.nextClosed(j.left.closingAt(at), watermark)
	right, anyRight := j.right.nextClosed(j.right.closingAt(at), watermark)
	for done := 0; anyLeft || anyRight; done++ {
		if done == unmatchedPerTimer {
			j.left.timers.Set(joinTimer{}, at)
			break
		}
		where, isRight := left, !anyLeft || anyRight && right.time < left.time
		if isRight {
			where = right
			j.right.Delete(where)
			right, anyRight = j.right.nextClosed(where, watermark)
		} else {
			j.left.Delete(where)
			left, anyLeft = j.left.nextClosed(where, watermark)
		}
		where.waiting = false
		if err := j.emitAlone(where, isRight); err != nil {
			return err
		}
	}
	return nil
}

// emitAlone emits a stored record as unmatched.
func (j *joiner[K, L, R]) emitAlone(where place, isRight bool) (err error) {
	r := processor.Record[K, pair[L, R]]{Time: where.time}
	if isRight {
		r.Value.Right, r.Headers, err = j.right.unmatched(where)
	} else {
		r.Value.Left, r.Headers, err = j.left.unmatched(where)
	}
	if err != nil {
		return err
	}
	if r.Key, err = j.keys.Decode([]byte(where.key)); err == nil {
		j.out(r)
	}
	return err
}
