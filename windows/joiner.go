package windows

import (
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/processor"
)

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
	pauser pauser[K, processor.Either[L, R]]
	// condition is nil if all records with one key match.
	condition func(L, R) (bool, error)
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
	own, keeps := j.left.reach, j.left.keeps
	if r.Value.IsRight {
		own, keeps = j.right.reach, j.right.keeps
	}
	switch {
	case r.NullKey && !r.NullValue && keeps:
	case ignoreNulls(j.c, r.NullKey, r.NullValue):
		return nil
	case r.Time < j.oldest(own, j.c.RecordWatermark()):
		j.reject(r)
		return nil
	}
	if j.pauser.Behind() {
		return j.pause(r, bookmark{})
	}
	return j.match(r, bookmark{})
}

// match gives a record's results, from a bookmark on, and then stores it. The bookmark has the
// next match, and its flag says that the record counts as matched.
func (j *joiner[K, L, R]) match(r processor.Record[K, processor.Either[L, R]], from bookmark) error {
	p := pair[L, R]{Left: present(r.Value.Left)}
	if r.Value.IsRight {
		p = pair[L, R]{Right: present(r.Value.Right)}
	}
	if r.NullKey {
		j.out(processor.WithValue(r, p))
		return nil
	}
	key, err := j.encode(r.Key)
	if err != nil {
		return err
	}
	emit := func(time int64) {
		j.out(processor.Record[K, pair[L, R]]{Key: r.Key, Value: p, Time: max(time, r.Time), Headers: r.Headers})
	}
	a := arrival{moment{key, r.Time}, r.Headers, j.c.RecordWatermark(), j.pauser.Pauser}
	var rest bookmark
	if r.Value.IsRight {
		rest, err = arrive(&j.right, &j.left, a, r.Value.Right, from, func(match L) bool { return j.holds(match, r.Value.Right) }, func(match L, time int64) {
			p.Left = present(match)
			emit(time)
		})
	} else {
		rest, err = arrive(&j.left, &j.right, a, r.Value.Left, from, func(match R) bool { return j.holds(r.Value.Left, match) }, func(match R, time int64) {
			p.Right = present(match)
			emit(time)
		})
	}
	if rest.begun {
		return j.pause(r, rest)
	}
	return err
}

func (j *joiner[K, L, R]) holds(left L, right R) bool {
	if j.condition == nil {
		return true
	}
	holds, err := j.condition(left, right)
	task.OpOf(j.c).Fail(err)
	return holds
}

// pause fails a record now that could not be stored in the end, while it can still fail whole.
func (j *joiner[K, L, R]) pause(r processor.Record[K, processor.Either[L, R]], rest bookmark) error {
	if r.NullKey {
		return j.pauser.leave(r, rest)
	}
	key, err := j.encode(r.Key)
	switch at := (moment{key, r.Time}); {
	case err != nil:
	case r.Value.IsRight:
		err = j.right.checkSize(at, r.Value.Right, r.Headers)
	default:
		err = j.left.checkSize(at, r.Value.Left, r.Headers)
	}
	if err != nil {
		return err
	}
	return j.pauser.leave(r, rest)
}

// An arrival is what arrive needs beside a record's value.
type arrival struct {
	moment
	headers   []processor.Header
	watermark int64
	pauser    *task.Pauser
}

// arrive finds a record's matches, oldest first, and then stores it. If it has to pause
// before that, it returns where.
func arrive[V, W any](own *side[V], other *side[W], a arrival, value V, from bookmark, holds func(W) bool, found func(match W, time int64)) (rest bookmark, _ error) {
	if !from.begun {
		from.time = a.time - own.back
	}
	matched, mayPause, end := from.flag, !from.begun, a.time+own.ahead+1
	for where, match := range other.Range(place{moment: moment{a.key, from.time}, turn: from.turn}, place{moment: moment{a.key, end}}) {
		if mayPause && a.pauser.Due() {
			return bookmark{true, where.time, where.turn, matched}, nil
		}
		if !holds(match.value) {
			continue
		}
		matched, mayPause = matched || match.time < own.waitsUntil(a.time, a.watermark), true
		if other.keeps && a.watermark < other.waitsUntil(where.time, match.time) {
			other.settle(where, match.time)
		}
		value, err := other.copy(match.value)
		if err != nil {
			return rest, err
		}
		found(value, where.time)
	}
	if mayPause && a.pauser.NearsLimit() { // the last pair may have left no room
		return bookmark{true, end, 0, matched}, nil
	}
	return rest, own.keep(a.moment, value, a.headers, a.watermark, matched)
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
	left, anyLeft := j.left.firstClosed(at, watermark)
	right, anyRight := j.right.firstClosed(at, watermark)
	for done := 0; anyLeft || anyRight; done++ {
		if done == unmatchedPerTimer || done > 0 && task.OpOf(j.c).StepIsFull() {
			j.left.timers.Set(joinTimer{}, at)
			break
		}
		where, isRight := left, !anyLeft || anyRight && right.time < left.time
		if isRight {
			where = right
			j.right.Delete(where)
			right, anyRight = j.right.nextClosed(watermark)
		} else {
			j.left.Delete(where)
			left, anyLeft = j.left.nextClosed(watermark)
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
