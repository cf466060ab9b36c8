package lookup

import (
	"bytes"
	"cmp"
	"context"
	"slices"
)

// page gives the parts' entries in the order of key and partition, and returns where the
// rest begin if there may be any. It ends at the limit, or where a part that has more does.
// A key that is in several partitions is never split between pages.
func (r *Router) page(ctx context.Context, parts []part, limit int, use func(Entry) error) (next []byte, err error) {
	var largest int64
	for _, p := range parts {
		largest = max(largest, p.largest)
	}
	err = r.Room.reads.holding(ctx, copies*largest, func() error {
		next, err = merge(parts, limit, use)
		return err
	})
	return next, err
}

func merge(parts []part, limit int, use func(Entry) error) (next []byte, err error) {
	var q queue
	for i := range parts {
		q.add(parts[i].first())
	}
	var last []byte
	room, cut := pageBytes, false
	for len(q.cursors) > 0 && q.err == nil {
		c := q.take()
		e, err := c.entry()
		if err != nil {
			return nil, err
		}
		if (cut || limit <= 0 || room < 0) && !bytes.Equal(e.Key, last) {
			return after(last), nil
		}
		if err := use(e); err != nil {
			return nil, err
		}
		last, limit, room = e.Key, limit-1, room-len(e.Key)-len(e.Value)
		q.add(c, c.next())
		cut = cut || c.done() && c.more
	}
	if cut {
		next = after(last)
	}
	return next, q.err
}

// A queue has the cursors that are not done, with the first entry's last.
type queue struct {
	cursors []*cursor
	err     error
}

func (q *queue) add(c *cursor, err error) {
	q.err = cmp.Or(q.err, err)
	if q.err == nil && !c.done() {
		place, _ := slices.BinarySearchFunc(q.cursors, c, func(a, b *cursor) int { return q.compare(b, a) })
		q.cursors = slices.Insert(q.cursors, place, c)
	}
}

func (q *queue) take() *cursor {
	c := q.cursors[len(q.cursors)-1]
	q.cursors = q.cursors[:len(q.cursors)-1]
	return c
}

func (q *queue) compare(a, b *cursor) int {
	order := bytes.Compare(a.head, b.head)
	if order == 0 && len(a.head) == headBytes {
		aKey, aErr := a.key()
		bKey, bErr := b.key()
		order, q.err = bytes.Compare(aKey, bKey), cmp.Or(q.err, aErr, bErr)
	}
	return cmp.Or(order, cmp.Compare(a.partition, b.partition))
}

func after(key []byte) []byte { return slices.Concat(key, []byte{0}) }
