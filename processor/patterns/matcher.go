package patterns

import (
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/processor"
)

// A partial match is one sequence of taken records, with the ways in which it may yet go on.
// A record closes some of those ways, and each step that takes it makes a new, longer partial
// match. One with no way left is dropped. That is Flink's automaton, but with all the states
// that one sequence can be in folded into a set of bits, so it is stored and times out once.
//
// Most records change no partial match, or only begin one. So a step's own function is asked
// once for each record, and a page of partial matches is read only if some answer bears on it.

// A judge answers for the record being handled.
type judge interface {
	fits(step int) bool
	ends(step int) bool
	// follows applies the conditions that read a partial match.
	follows(step int, tip int64) bool
	encode(time int64) []byte
}

// An emitFunc passes on the sequence that leads to a tip.
type emitFunc func(tip, now int64, timedOut bool)

// A matcher is one task's share of a pattern. Between steps it has nothing of any key's.
type matcher struct {
	shape
	limit  int
	state  *timeorder.State
	judge  judge
	trails trails
	pages  pages
	// These are sets of steps. A record that does not fit still matters to a fragile one.
	forbidden, notNext, greedy, fragile ways

	emit emitFunc
	// record and now are the number and the time of the record being handled.
	record, now int64
	// asked has the steps whose functions have seen it, and fitting and ending their answers.
	asked, fitting, ending ways
	// complete has the matches that are to be passed on at once.
	complete []partial
}

func newMatcher(s shape, limit int, state *timeorder.State, j judge) *matcher {
	return &matcher{
		shape: s, limit: limit, state: state, judge: j, trails: trails{state}, pages: pages{state: state},
		forbidden: s.where(func(st step) bool { return st.forbidden }),
		notNext:   s.where(func(st step) bool { return st.forbidden && st.entry == strict }),
		greedy:    s.where(func(st step) bool { return st.greedy }),
		fragile:   s.where(func(st step) bool { return st.entry == strict || st.inner == strict }),
	}
}

// never is the deadline of a key that has none.
const never = -processor.NoTime

func (m *matcher) deadline() int64 {
	if !m.timed || m.pages.size == 0 {
		return never
	}
	return m.pages.index.at(0).startTime + m.within.Milliseconds()
}

func (m *matcher) open(emit emitFunc) {
	m.emit, m.complete = emit, m.complete[:0]
	m.pages.load()
}

func (m *matcher) take(now int64, emit emitFunc) error {
	m.open(emit)
	alarm := m.deadline()
	m.expire(now)
	m.record, m.now, m.asked, m.fitting, m.ending = m.pages.newID(), now, 0, 0, 0
	allowed := max(int64(m.limit), m.pages.size) // a key that is over a lowered limit can shrink
	changed := m.advancePages()
	begun := m.advance(nil, partial{start: m.record, startTime: now, step: -1, ways: m.waysInto(0) &^ toEnd})
	m.pages.pushBack(begun)
	if changed || len(begun) > 0 || len(m.complete) > 0 {
		m.passOn(now)
	}
	if m.pages.size > allowed {
		return fmt.Errorf("the record would give its key more than %d partial matches: raise MaxPartials, "+
			"or have fewer at once with a shorter Within, a Skip or Greedy", m.limit)
	}
	m.save(alarm)
	return nil
}

func (m *matcher) wake(alarm int64, emit emitFunc) {
	m.open(emit)
	m.expire(alarm)
	m.save(never)
}

// save moves the key's alarm to its first deadline.
func (m *matcher) save(alarm int64) {
	m.pages.save()
	next := m.deadline()
	if next != alarm && alarm != never {
		m.state.CancelAlarm(alarm)
	}
	if next != alarm && next != never {
		m.state.SetAlarm(next)
	}
}

// ask returns whether the record fits a step by itself, and whether it ends that step's repeat.
func (m *matcher) ask(step int) (fits, ends bool) {
	bit := ways(1) << step
	if m.asked&bit == 0 {
		m.asked |= bit
		if m.judge.ends(step) {
			m.ending |= bit
		} else if m.judge.fits(step) {
			m.fitting |= bit
		}
	}
	return m.fitting&bit != 0, m.ending&bit != 0
}

// bearsOn reports whether the record could change a partial match with some of these ways.
func (m *matcher) bearsOn(w ways) bool {
	for step := range w.steps() {
		if fits, ends := m.ask(step); fits || ends {
			return true
		}
	}
	return w&m.fragile != 0
}

func (m *matcher) advancePages() (changed bool) {
	if !m.bearsOn(m.pages.ways) {
		return false
	}
	m.pages.ways = 0
	for i := 0; i < m.pages.index.len() && !m.state.Failed(); {
		w := m.pages.index.at(i).ways
		if !m.bearsOn(w) {
			m.pages.ways |= w
			i++
			continue
		}
		before := m.pages.read(i)
		after := make([]partial, 0, len(before))
		for _, p := range before {
			after = m.advance(after, p)
		}
		if slices.Equal(before, after) {
			m.pages.ways |= w
			i++
			continue
		}
		i += m.pages.replace(i, after)
		changed = true
	}
	return changed
}

// advance appends what the record makes of a partial match, which may be the empty one.
func (m *matcher) advance(dst []partial, p partial) []partial {
	if p.isMatch() {
		return append(dst, p)
	}
	for step := range (p.ways & m.forbidden).steps() {
		if fits, _ := m.ask(step); fits && m.judge.follows(step, p.tip) {
			m.trails.release(p.tip)
			return dst
		}
	}
	p.ways &^= m.notNext
	for step := range (p.ways &^ m.forbidden).steps() {
		fits, ends := m.ask(step)
		takes := fits && m.judge.follows(step, p.tip)
		how, repeats := m.steps[step].entry, step == p.step
		if repeats {
			how = m.steps[step].inner
		}
		if how == strict || how == relaxed && takes || repeats && ends {
			p.ways &^= 1 << step
		}
		if !takes {
			continue
		}
		dst = m.settle(dst, m.extend(p, step))
		if m.steps[step].greedy {
			p.ways &= m.forbidden | (1<<(step+1) - 1)
			break
		}
	}
	if p.tip == 0 {
		return dst
	}
	return m.settle(dst, p)
}

// extend returns the partial match in which a step has taken the record.
func (m *matcher) extend(p partial, step int) partial {
	tip := m.pages.newID()
	count := m.trails.extend(tip, p.tip, step, m.record, func() []byte { return m.judge.encode(m.now) })
	return partial{start: p.start, startTime: p.startTime, tip: tip, length: p.length + 1, step: step, ways: m.waysAfter(step, count)}
}

// settle appends a partial match if it can go on. It is also a match once no record can keep
// it from being one.
func (m *matcher) settle(dst []partial, p partial) []partial {
	if p.ways&toEnd != 0 && p.ways&(m.forbidden|m.greedy) == 0 {
		p.ways, p.completed = p.ways&^toEnd, m.record
		m.trails.retain(p.tip)
		dst = m.finish(dst, p)
	}
	if p.ways&^m.forbidden == 0 {
		m.trails.release(p.tip)
		return dst
	}
	return append(dst, p)
}

// finish makes a match, and appends it if it has to wait for its turn.
func (m *matcher) finish(dst []partial, p partial) []partial {
	p.ways = 0
	if m.skip == noSkip {
		m.complete = append(m.complete, p)
		return dst
	}
	m.pages.waiting++
	return append(dst, p)
}

// expire ends the partial matches whose deadlines have come by a time, oldest first.
func (m *matcher) expire(now int64) {
	for deadline := m.deadline(); deadline <= now && !m.state.Failed(); deadline = m.deadline() {
		var matches []partial
		for _, p := range m.pages.popOldest() {
			switch {
			case p.isMatch():
				matches = append(matches, p)
			case p.ways&toEnd != 0 && p.ways&m.notNext == 0:
				p.completed = math.MaxInt64
				matches = m.finish(matches, p)
			case p.completed == 0:
				m.emit(p.tip, deadline, true)
				fallthrough
			default:
				m.trails.release(p.tip)
			}
		}
		m.pages.pushFront(matches)
		m.passOn(deadline)
		if m.state.IsFull() {
			return
		}
	}
}
