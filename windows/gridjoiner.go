package windows

import (
	"cmp"
	"math"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A join in windows stores each record once, under its key and the first window that was
// open to it, and deletes it as its last window closes. So a window's records are just
// those stored under it or an earlier one, and none is read only to be passed over.
//
// A key has a timer for that first window, and each window that leaves records behind sets
// the next. A timer does a bounded part of the work. If more is left it stores how far it
// has come and sets itself again, so the task can commit in between, and the results come
// in one order wherever that falls.

// A gridJoiner is one task's share of a join in windows.
type gridJoiner[K, L, R any] struct {
	keyEncoder[K]
	*grid
	c          *processor.Context
	out        processor.Emit[Key[K], pair[L, R]]
	reject     processor.Emit[K, processor.Either[L, R]]
	judge      judge[K]
	left       seats[L]
	right      seats[R]
	unfinished *kstore.Store[string, joinProgress]
	timers     *processor.Timers[string]
}

func (j *gridJoiner[K, L, R]) handle(r processor.Record[K, processor.Either[L, R]]) error {
	keeps := j.left.keeps
	if r.Value.IsRight {
		keeps = j.right.keeps
	}
	if ignoreNulls(j.c, r.NullKey && !keeps, r.NullValue) {
		return nil
	}
	open, late, err := j.judge(r.Key, r.Time)
	switch {
	case err != nil:
		return err
	case late:
		j.reject(r)
		return nil
	case r.NullKey:
		return j.emitKeyless(r, open)
	}
	key, err := j.encode(r.Key)
	if err != nil {
		return err
	}
	j.timers.Set(key, j.closesAt(open.first))
	at := seat{key, seatNumber{window: open.first, time: r.Time}}
	if r.Value.IsRight {
		return j.right.add(at, r.Value.Right, r.Headers)
	}
	return j.left.add(at, r.Value.Left, r.Headers)
}

func (j *gridJoiner[K, L, R]) emitKeyless(r processor.Record[K, processor.Either[L, R]], open span) (err error) {
	left := cell[L]{part[L]{r.Value.Left, r.Time, !r.Value.IsRight}, pack(r.Headers)}
	right := cell[R]{part[R]{r.Value.Right, r.Time, r.Value.IsRight}, left.headers}
	for window := open.first; window <= open.last && err == nil; window++ {
		err = j.emit(Key[K]{r.Key, j.start(window), j.end(window)}, true, left, right)
	}
	return err
}

// emit gives the result of two records, or of one if the other's cell is not filled.
func (j *gridJoiner[K, L, R]) emit(key Key[K], nullKey bool, left cell[L], right cell[R]) error {
	time, packed := left.time, left.headers
	if !left.filled || right.filled && right.time > left.time {
		time, packed = right.time, right.headers
	}
	l, leftErr := j.left.optional(left)
	r, rightErr := j.right.optional(right)
	headers, err := packed.unpack()
	err = cmp.Or(leftErr, rightErr, err)
	if err == nil {
		j.out(processor.Record[Key[K], pair[L, R]]{Key: key, NullKey: nullKey, Value: pair[L, R]{l, r}, Time: time, Headers: headers})
	}
	return err
}

// A joinPass is one timer's work on one key's window.
type joinPass struct {
	joinProgress
	key      string
	window   int64
	from, to seatNumber // of the window's records
	op       *task.Op
	done     int
}

// full counts one more piece of work, and reports whether it must be left to the next timer.
func (p *joinPass) full() bool {
	p.done++
	return p.done > rowsPerTimer || p.done > 1 && p.op.StepIsFull()
}

func (j *gridJoiner[K, L, R]) close(key string, at int64) (err error) {
	window := j.closing(at)
	if due := j.closesAt(window); due > at { // its zone's rules have been revised
		j.timers.Set(key, due)
		return nil
	}
	p := &joinPass{key: key, window: window, from: firstSeatOf(j.firstEndingAfter(j.start(window))), to: firstSeatOf(window + 1), op: task.OpOf(j.c)}
	progress, resumed := j.unfinished.Get(key)
	if !resumed || progress.at != at {
		progress = joinProgress{at: at, left: p.from, right: p.from}
	}
	p.joinProgress = progress

	if !p.sweeping {
		p.sweeping, err = j.pairAll(p)
		if p.sweeping {
			p.left, p.right = p.from, p.from
		}
	}
	finished := p.sweeping && sweepSeats(j.left, p, &p.left, j.grid, j.timers) && sweepSeats(j.right, p, &p.right, j.grid, j.timers)
	switch {
	case !finished:
		j.unfinished.Put(key, p.joinProgress)
		j.timers.Set(key, at)
	case resumed:
		j.unfinished.Delete(key)
	}
	return err
}

// pairAll gives the window's results from where the pass is, and reports whether it gave the last.
func (j *gridJoiner[K, L, R]) pairAll(p *joinPass) (finished bool, _ error) {
	decoded, err := j.keys.Decode([]byte(p.key))
	if err != nil {
		return false, err
	}
	key := Key[K]{decoded, j.start(p.window), j.end(p.window)}
	_, _, anyLeft := first(j.left.from(p, p.from))
	firstRight, _, anyRight := first(j.right.from(p, p.from))
	switch {
	case !anyRight:
		return eachUnmatched(j.left, p, &p.left, func(l cell[L]) error { return j.emit(key, false, l, cell[R]{}) })
	case !anyLeft:
		return eachUnmatched(j.right, p, &p.right, func(r cell[R]) error { return j.emit(key, false, cell[L]{}, r) })
	}
	for at, l := range j.left.from(p, p.left) {
		p.left = at.seatNumber
		finished, err := eachSeated(j.right, p, &p.right, func(_ seat, r cell[R]) error { return j.emit(key, false, l, r) })
		if !finished {
			return false, err
		}
		p.right = firstRight.seatNumber
	}
	return true, nil
}

// eachSeated visits a side's records from the next on, while the pass has room. It reports
// whether it came to the end, and moves next to where it stopped.
func eachSeated[V any](s seats[V], p *joinPass, next *seatNumber, visit func(seat, cell[V]) error) (finished bool, _ error) {
	for at, record := range s.from(p, *next) {
		if p.full() {
			*next = at.seatNumber
			return false, nil
		}
		if err := visit(at, record); err != nil {
			return false, err
		}
	}
	*next = p.to
	return true, nil
}

func eachUnmatched[V any](s seats[V], p *joinPass, next *seatNumber, emit func(cell[V]) error) (finished bool, _ error) {
	if !s.keeps {
		return true, nil
	}
	return eachSeated(s, p, next, func(_ seat, record cell[V]) error { return emit(record) })
}

// sweepSeats deletes the records that are in no later window, and has the next close for the rest.
func sweepSeats[V any](s seats[V], p *joinPass, next *seatNumber, g *grid, timers *processor.Timers[string]) (finished bool) {
	kept, anyKept := g.start(p.window+1), false
	finished, _ = eachSeated(s, p, next, func(at seat, _ cell[V]) error {
		if at.time < kept {
			s.Delete(at)
		} else {
			anyKept = true
		}
		return nil
	})
	if anyKept {
		timers.Set(p.key, g.closesAt(p.window+1))
	}
	return finished
}

// refuseUnclosed is for a failure of the stores. A result that fails is a letter of its own.
func refuseUnclosed(*letter.Letter) error { return errUnclosed }

func firstSeatOf(window int64) seatNumber { return seatNumber{window: window, time: math.MinInt64} }
