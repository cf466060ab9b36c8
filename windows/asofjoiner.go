package windows

import (
	"errors"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// An as-of join sorts both sides by time, with a timer for each record, and then joins
// them as a stream and a table. So a key has one row, and a left record costs one lookup
// however many versions its key has had.
//
// A late version cannot be dropped, or each later answer would be stale. Nor can it hold
// from its own time, as whether a record has been answered yet depends on the other
// partitions. So its timer is the first that its own watermark had not reached.

// The kinds of timer. Those of one time fire in this order.
const (
	applyVersion = iota
	answerLeft
)

// An asOfJoiner is one task's share of an as-of join.
type asOfJoiner[K, L, R any] struct {
	keyEncoder[K]
	c        *processor.Context
	out      processor.Emit[K, pair[L, R]]
	reject   processor.Emit[K, processor.Either[L, R]]
	grace    int64
	keeps    bool // a record with no row has a result
	lefts    queue[L]
	versions queue[R]
	rows     *kstore.Store[K, version[R]]
}

func (j *asOfJoiner[K, L, R]) handle(r processor.Record[K, processor.Either[L, R]]) error {
	isLeft := !r.Value.IsRight
	if isLeft && r.NullKey && !r.NullValue && j.keeps {
		j.out(processor.WithValue(r, pair[L, R]{Left: present(r.Value.Left)}))
		return nil
	}
	if ignoreNulls(j.c, r.NullKey, r.NullValue && isLeft && !task.OpOf(j.c).Node().FeedsTable) {
		return nil
	}
	key, err := j.encode(r.Key)
	if err != nil {
		return err
	}
	at, watermark := moment{key, r.Time}, j.c.RecordWatermark()
	due := max(r.Time+j.grace, watermark) + 1
	late := r.Time+j.grace < watermark
	switch {
	case !isLeft:
		err = j.versions.add(at, due, late, part[R]{value: r.Value.Right, filled: !r.NullValue}, nil)
	case !late:
		err = j.lefts.add(at, due, false, part[L]{value: r.Value.Left, filled: !r.NullValue}, r.Headers)
	}
	if late && err == nil {
		j.reject(r)
	}
	return err
}

func (j *asOfJoiner[K, L, R]) fire(e joinTimer, _ int64) error {
	key, err := j.keys.Decode([]byte(e.key))
	if err != nil {
		return err
	}
	if e.kind == answerLeft {
		return j.answer(key, e.place)
	}
	next := j.versions.take(e.place)
	switch row, found := j.rows.Get(key); {
	case found && row.Time > e.time:
	case next.filled:
		j.rows.Put(key, version[R]{next.value, e.time})
	case found:
		j.rows.Delete(key)
	}
	return nil
}

func (j *asOfJoiner[K, L, R]) answer(key K, where place) error {
	left := j.lefts.take(where)
	row, found := j.rows.Get(key)
	if left.filled && !found && !j.keeps {
		j.c.Ignore("no match")
		return nil
	}
	headers, err := left.headers.unpack()
	if err == nil {
		p := pair[L, R]{present(left.value), processor.Optional[R]{Value: row.Value, Present: found}}
		j.out(processor.Record[K, pair[L, R]]{Key: key, Value: p, Time: where.time, Headers: headers, NullValue: !left.filled})
	}
	return err
}

// refuseToPark is for a failure of the stores. A result that fails is a letter of its own.
func refuseToPark(*letter.Letter) error {
	return errors.New("an as-of join cannot put this off, as its rows would have moved on: mend the cause")
}

// A queue has the records of one side that wait for the watermark. A tombstone's cell is
// not filled.
type queue[V any] struct {
	*kstore.Store[place, cell[V]]
	*copier[V]
	timers *processor.Timers[joinTimer]
	kind   byte
}

func (q *queue[V]) add(at moment, due int64, late bool, record part[V], headers []processor.Header) (err error) {
	if record.filled {
		if record.value, err = q.copy(record.value); err != nil {
			return err
		}
	}
	where := place{moment: at}
	if _, taken := q.Get(where); taken || late { // if it is late, the first turns may have gone
		where = nextTurn(q.Store, at)
	}
	q.Put(where, cell[V]{record, pack(headers)})
	q.timers.Set(joinTimer{q.kind, where}, due)
	return nil
}

func (q *queue[V]) take(where place) cell[V] {
	record, _ := q.Get(where)
	q.Delete(where)
	return record
}
