package state

import "github.com/weirstream/weir/internal/wire/record"

// A Meter counts the bytes that one step adds to memory. Its zero value is off.
type Meter struct {
	Bytes int64
	// Passed is called when Bytes is over the mark. It raises the mark, or sets Spent.
	Passed func()
	Mark   int64
	// Spent means that the step has failed for its size. Nothing more of it is kept: writes
	// are dropped and scans end.
	Spent bool

	// loadable is how much more the step's reads may bring into the caches.
	loadable int64
	writes   int
}

// A step's first few values are not weighed, or every value would be encoded twice.
const unweighed = 4

// Start counts from a number of bytes.
func (m *Meter) Start(bytes, mark int64) {
	m.Bytes, m.Mark, m.Spent, m.loadable, m.writes = bytes, mark, false, mark, 0
}

// Stop turns the meter off.
func (m *Meter) Stop() { m.Start(0, 0) }

// Charge counts bytes.
func (m *Meter) Charge(bytes int64) {
	m.Bytes += bytes
	if m.Bytes > m.Mark && m.Mark > 0 && !m.Spent {
		m.Passed()
	}
}

// Spent reports whether the step has failed for its size.
func (s *Store) Spent() bool { return s.owner.Meter.Spent }

// keepsReads reports whether a value that is read from the copy may stay in the cache,
// which cannot evict during a step.
func (m *Meter) keepsReads() bool { return m.Mark == 0 || m.loadable > 0 && !m.Spent }

// weigh returns the size of a value that the step has written. The typical size would not
// do: after one large value, it would fail a step for writing small ones.
func (c *cache) weigh(e *entry) int {
	m := &c.owner.Meter
	m.writes++
	if m.writes <= unweighed || m.Mark == 0 {
		return len(e.saved)
	}
	encoded, err := c.values.encode(c.scratch[:0], e)
	if err != nil { // the undo point will say so
		return 0
	}
	c.scratch = record.Reusable(encoded)
	return len(encoded)
}
