package patterns

import (
	"cmp"
	"slices"
)

// A match may discard others, so it must not go out while an older partial match could still
// complete and discard it. It waits among the partial matches, which are in the order that they
// began. So only the oldest of those need be looked at.

// passOn emits the matches whose turn has come.
func (m *matcher) passOn(now int64) {
	m.emitInOrder(m.complete, now)
	m.complete = m.complete[:0]
	for m.pages.waiting > 0 && m.pages.size > 0 && !m.state.Failed() {
		var matches, open []partial
		for _, p := range m.pages.popOldest() {
			if p.isMatch() {
				matches = append(matches, p)
			} else {
				open = append(open, p)
			}
		}
		m.pages.waiting -= int64(len(matches))
		m.pages.pushFront(open)
		resume := m.emitInOrder(matches, now)
		m.discardBefore(resume)
		if len(open) > 0 && open[0].start >= resume {
			return
		}
	}
}

// emitInOrder emits the matches that no other of them discards. It returns the first record
// with which others may still have begun.
func (m *matcher) emitInOrder(matches []partial, now int64) (resume int64) {
	slices.SortFunc(matches, m.compare)
	for _, p := range matches {
		if p.start >= resume {
			m.emit(p.tip, now, false)
			resume = max(resume, m.resumeAfter(p))
		}
		m.trails.release(p.tip)
	}
	return resume
}

// compare prefers the match that began first, then the one that was complete first, then the
// longer, and then the one with earlier records or steps.
func (m *matcher) compare(a, b partial) int {
	if order := cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.completed, b.completed), cmp.Compare(b.length, a.length)); order != 0 {
		return order
	}
	return slices.CompareFunc(m.trails.path(a.tip), m.trails.path(b.tip), func(a, b link) int {
		return cmp.Or(cmp.Compare(a.record, b.record), cmp.Compare(a.step, b.step))
	})
}

// resumeAfter returns the first record that a match leaves others to begin with, or 0 for any.
func (m *matcher) resumeAfter(p partial) int64 {
	switch m.skip {
	case toNext:
		return p.start + 1
	case pastLast:
		return m.trails.link(p.tip).record + 1
	case toFirst:
		return m.trails.lastOf(p.tip, m.index(m.skipStep)).firstRecord
	case toLast:
		return m.trails.lastOf(p.tip, m.index(m.skipStep)).record
	default:
		return 0
	}
}

func (m *matcher) discardBefore(record int64) {
	for _, p := range m.pages.popBefore(record) {
		if p.isMatch() {
			m.pages.waiting--
		}
		m.trails.release(p.tip)
	}
}
