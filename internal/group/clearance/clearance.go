// Package clearance finds out that a task upstream has nothing older to give, for a reader
// that keeps order and has heard nothing from it.
//
// Word from the task itself would not do. "I have caught up" is stale by the time that it is
// read, as a row may have been written since, just before the record that is waiting.
// Repeating it would keep a quiet app committing for ever. So the instance that waits asks
// Kafka: for the group's positions, and then for the ends of the logs, again and again. A
// task whose positions have reached the ends of one poll has written all that follows from
// what was there at that time. Whatever lay before the ends of the poll before that was
// written earlier still, and so need not wait for it.
package clearance

import (
	"slices"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
)

// Ends has an offset for each partition of some topics.
type Ends = map[*plan.Topic][]int64

// A Watcher turns polls into clearances.
type Watcher struct {
	Graph *plan.Graph
	// StopAt has the offsets that inputs are not read beyond, if there are any.
	StopAt Ends

	polls []*poll // oldest first
	lanes map[*plan.Topic][]lane
}

type poll struct {
	moment
	ends Ends
	// passed has, for each repartition, the last poll that all its lanes had passed by this one.
	passed map[*plan.Topic]moment
}

// A moment is a poll's number, and the ends of the one before. The zero moment is before any.
type moment struct {
	number int
	before Ends
}

func earlier(a, b moment) moment {
	if b.number < a.number {
		return b
	}
	return a
}

type lane struct {
	passed moment
	// within has the ends that followed its task's last move, which was to these offsets.
	within  Ends
	offsets []int64
}

// maxPolls bounds those that are kept for a task that is far behind.
const maxPolls = 64

// Observe takes the group's positions, and the ends of all that tasks read as they were
// just after. It reports whether any lane has come further.
func (w *Watcher) Observe(positions grouptime.Snapshot, ends Ends) (_ task.Clearances, moved bool) {
	now := &poll{moment{number: 1}, ends, map[*plan.Topic]moment{}}
	if len(w.polls) == 0 {
		w.lanes = map[*plan.Topic][]lane{}
	} else {
		last := w.polls[len(w.polls)-1]
		now.number, now.before = last.number+1, last.ends
	}
	w.polls = append(w.polls, now)
	clearances, oldest := task.Clearances{}, now.moment
	for _, writer := range w.Graph.Nodes { // parents first
		topic := writer.Topic
		if writer.Kind != plan.Sink || topic.Role != plan.Repartition {
			continue
		}
		if w.lanes[topic] == nil {
			w.lanes[topic] = make([]lane, writer.Stage.Partitions)
		}
		now.passed[topic] = now.moment
		for number := range w.lanes[topic] {
			l := &w.lanes[topic][number]
			moved = w.follow(l, writer, int32(number), positions) || moved
			now.passed[topic] = earlier(now.passed[topic], l.passed)
			clearances[topic] = append(clearances[topic], task.Clearance{Covers: l.passed.before, Within: l.within})
		}
		oldest = earlier(oldest, now.passed[topic])
	}
	w.forgetBefore(oldest)
	return clearances, moved
}

// follow reports whether a lane's task has moved.
func (w *Watcher) follow(l *lane, writer *plan.Node, partition int32, positions grouptime.Snapshot) (moved bool) {
	now := w.polls[len(w.polls)-1]
	passed, offsets := now.moment, []int64{}
	for _, input := range writer.Stage.InputsOf(partition) {
		if input.Reader.Reaches(writer) {
			p := positions[input][partition]
			passed, offsets = earlier(passed, w.passedBy(input, partition, p)), append(offsets, p.Offset)
		}
	}
	if passed.number <= l.passed.number {
		return false
	}
	if moved = l.within == nil || !slices.Equal(offsets, l.offsets); moved {
		l.within, l.offsets = now.ends, offsets
	}
	l.passed = passed
	return moved
}

// passedBy returns the last poll for which a task has done all that comes by one input.
func (w *Watcher) passedBy(input *plan.Topic, partition int32, p wire.Position) moment {
	for _, at := range slices.Backward(w.polls) {
		end := at.ends[input][partition]
		if stops := w.StopAt[input]; stops != nil {
			end = min(end, stops[partition])
		}
		switch stopped := p.Draining && len(input.Writers) == 0; {
		case p.Busy:
			return moment{}
		case max(p.Offset, 0) < end && !stopped:
		case input.Role == plan.Repartition:
			return at.passed[input]
		default:
			return at.moment
		}
	}
	return moment{}
}

func (w *Watcher) forgetBefore(oldest moment) {
	w.polls = slices.DeleteFunc(w.polls, func(p *poll) bool { return p.number < oldest.number })
	if len(w.polls) > maxPolls {
		for i := len(w.polls) - 2; i > 0; i -= 2 {
			w.polls = slices.Delete(w.polls, i, i+1)
		}
	}
}
