package simkafka

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/wire/record"
)

// A log is one partition.
type log struct {
	place      place
	now        func() time.Time
	start, end int64
	entries    []entry
	open       []opening // oldest first
	streams    []*stream
}

type entry struct {
	record.Raw
	appendedAt  time.Time
	cleanedAt   time.Time    // when compaction first passed over it
	transaction *transaction // nil if it was written outside one
	marker      bool
}

func (e *entry) visible() bool { return !e.marker && (e.transaction == nil || !e.transaction.aborted) }

// An opening is the first record of a transaction that has no marker here yet.
type opening struct {
	transaction *transaction
	offset      int64
}

// stable returns the last stable offset.
func (l *log) stable() int64 {
	if len(l.open) > 0 {
		return l.open[0].offset
	}
	return l.end
}

func (l *log) from(offset int64) []entry {
	i, _ := slices.BinarySearchFunc(l.entries, offset, func(e entry, offset int64) int { return cmp.Compare(e.Offset, offset) })
	return l.entries[i:]
}

func (l *log) append(e entry) {
	if t := e.transaction; t != nil && !slices.ContainsFunc(l.open, func(o opening) bool { return o.transaction == t }) {
		l.open = append(l.open, opening{t, l.end})
	}
	e.Offset, e.appendedAt = l.end, l.now()
	l.entries, l.end = append(l.entries, e), l.end+1
	for _, s := range l.streams {
		s.poll()
	}
}

func (l *log) mark(t *transaction) {
	l.open = slices.DeleteFunc(l.open, func(o opening) bool { return o.transaction == t })
	l.append(entry{marker: true})
}

// cleanable returns the offset from which the log is too young to compact, or is not stable.
func (l *log) cleanable(delay time.Duration) int64 {
	if i := slices.IndexFunc(l.entries, func(e entry) bool { return l.now().Sub(e.appendedAt) < delay }); i >= 0 {
		return min(l.entries[i].Offset, l.stable())
	}
	return l.stable()
}

// compact keeps each key's last record, of those before an offset. A tombstone goes once
// the retention has passed since it first took the place of its key's records.
func (l *log) compact(before int64, now time.Time, retention time.Duration) {
	last := map[string]int64{}
	for i := range l.entries {
		if e := &l.entries[i]; e.Offset < before && e.visible() {
			last[string(e.Key)], e.cleanedAt = e.Offset, cmp.Or(e.cleanedAt, now)
		}
	}
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool {
		return e.Offset < before && (!e.visible() || last[string(e.Key)] != e.Offset || e.Value == nil && now.Sub(e.cleanedAt) >= retention)
	})
}
