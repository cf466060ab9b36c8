package grouptime

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Round has the watermark that each of some inputs must move to.
type Round map[*plan.Topic]int64

// Of returns the watermark of a partition's topic.
func (r Round) Of(topic *plan.Topic, _ int32) (watermark int64, ok bool) {
	watermark, ok = r[topic]
	return watermark, ok
}

// A Drainer moves time on in rounds, until no task has a window open. An input that the app
// itself writes stands still while a window upstream of it is open, or that one's results would be late.
type Drainer struct {
	lastShort, lastStep int64
	// together is set once the windows upstream have proved to be out of reach.
	together bool
}

// Next takes a snapshot in which every task is draining and has nothing left to
// read or do. It returns where the inputs must move to, or nil at the end.
func (d *Drainer) Next(s Snapshot) Round {
	if first := s.withoutWaiting(); !d.together && len(first) < len(s) {
		if round := d.next(first, s); round != nil {
			return round
		}
		*d = Drainer{together: true}
	}
	return d.next(s, s)
}

// withoutWaiting leaves out each input that must stand still, and the topics behind it. It cannot
// wait for a stage that is also behind it, whose open windows may be waiting for it in turn.
func (s Snapshot) withoutWaiting() Snapshot {
	first := maps.Clone(s)
	for input := range s {
		if !input.IsInput() || !input.IsReadBack() {
			continue
		}
		behind, before := plan.Reach([]*plan.Node{input.Reader}, downstream), plan.Reach([]*plan.Node{input.Reader}, upstream)
		isBehind := func(t *plan.Topic) bool { return slices.Contains(behind, t.Reader) }
		for topic, positions := range s {
			if shortOf(positions) > 0 && slices.Contains(before, topic.Reader) && !slices.ContainsFunc(topic.Reader.Stage.Inputs, isBehind) {
				maps.DeleteFunc(first, func(t *plan.Topic, _ []wire.Position) bool { return isBehind(t) })
				break
			}
		}
	}
	return first
}

// downstream and upstream also cross the inputs that the app writes.
func downstream(n *plan.Node) []*plan.Node {
	if n.Kind == plan.Sink && n.Topic.IsInput() {
		return []*plan.Node{n.Topic.Reader}
	}
	return n.Next()
}

func upstream(n *plan.Node) []*plan.Node {
	if n.Kind == plan.Source && n.Topic.IsInput() {
		return n.Topic.Writers
	}
	return n.Previous()
}

func shortOf(positions []wire.Position) (short int64) {
	for _, p := range positions {
		short = max(short, p.Short)
	}
	return short
}

// round gives each input the watermark of its clock.
func (s Snapshot) round(clocks Clocks) Round {
	round := Round{}
	for topic := range s {
		if watermark, ok := clocks[topic.Clock]; ok && topic.IsInput() {
			round[topic] = watermark
		}
	}
	return round
}

// next moves the part s of all the topics.
func (d *Drainer) next(s, all Snapshot) Round {
	var short int64
	isLeftOut := func(t *plan.Topic) bool { return s[t] == nil && all[t] != nil }
	for topic, positions := range s {
		if !slices.ContainsFunc(topic.Reader.Stage.Inputs, isLeftOut) {
			short = max(short, shortOf(positions))
		}
	}
	if short == 0 {
		return nil
	}
	targets, level := Clocks{}, true
	for clock, e := range s.byClock() {
		if e.highest != record.NoTime {
			targets[clock], level = e.highest, level && e.lowest == e.highest
		}
	}
	if len(targets) == 0 {
		return nil
	}
	if !level { // bringing the laggards up may be enough
		return s.round(targets)
	}
	// A window upstream passes time on in jumps, so a small step may do nothing.
	step := short
	if short == d.lastShort {
		step = max(step, 2*d.lastStep)
	}
	d.lastShort, d.lastStep = short, step
	if step > 1<<58 {
		return nil // a timer that no input's time reaches
	}
	for clock := range targets {
		targets[clock] += step
	}
	return s.round(targets)
}
