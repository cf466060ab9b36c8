package task

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// An Announcement is a watermark for every partition of a repartition topic.
type Announcement struct {
	Topic *plan.Topic
	wire.Announcement
	// Time is the Kafka timestamp to send it with, or record.NoTime.
	Time int64
}

// An announcer decides when the stages downstream are told of a task's watermarks and, if
// they keep order, of how far its input has come.
type announcer struct {
	task     int32
	interval int64
	merge    *merge
	sinks    []*Op
	sent     map[*plan.Topic]wire.Announcement
	nextAt   int64
	// repeatAt is when a task that is stalled says again how far it has come. Tasks that
	// write to each other wait for that, and one that has been opened since has not heard.
	repeatAt int64
	// ticked has the watermark last put among each sink's records, for those that need it.
	ticked []tick
}

type tick struct {
	sink      *Op
	watermark int64
}

const repeatInterval = 1000

// watch replaces the operators whose watermarks are announced.
func (a *announcer) watch(ops []*Op) {
	a.sinks, a.ticked = nil, nil
	for _, op := range ops {
		if op.node.Kind != plan.Sink {
			continue
		}
		sorted := op.node.Topic.Shelf != nil
		if op.node.Timed || sorted {
			a.sinks = append(a.sinks, op)
		}
		if sorted && op.node.Needs&plan.Watermarks != 0 {
			a.ticked = append(a.ticked, tick{op, record.NoTime})
		}
	}
}

// watermarkOf is the end of time for a sink that no input feeds in this task.
func watermarkOf(sink *Op) int64 {
	if len(sink.time.parents) == 0 && sink.node.Timed {
		return -record.NoTime
	}
	return sink.time.outgoing
}

// tick tells every partition of a watermark that has risen, in its place among the records.
func (a *announcer) tick(t *Task) {
	for i := range a.ticked {
		last := &a.ticked[i]
		if watermark := last.sink.time.outgoing; watermark > last.watermark {
			last.watermark = watermark
			topic, place := last.sink.node.Topic, a.merge.placeOfWatermark(last.sink)
			t.work.out.announce(topic, wire.Announcement{Task: a.task, Watermark: watermark, Cause: place})
			a.setBack(topic, place)
		}
	}
}

// setBack notes that a reader knows of no progress beyond a cause, as the last entry that it
// has been sent has that one.
func (a *announcer) setBack(topic *plan.Topic, cause wire.Cause) {
	if last, sent := a.sent[topic]; sent && cause.Before(last.Cause) {
		last.Cause = cause
		a.sent[topic] = last
	}
}

// relay passes on what a stalled task repeats, which may be for a task beyond this one.
func (a *announcer) relay(from *Op) {
	for _, sink := range a.sinks {
		if from.node.Reaches(sink.node) {
			a.setBack(sink.node.Topic, wire.NoCause)
		}
	}
}

// Repeat has the task announce its watermarks with its next epoch, though they have not risen.
func (t *Task) Repeat() {
	clear(t.announcer.sent)
	t.announcer.nextAt = 0
}

func (a *announcer) owes(sink *Op) bool {
	last, sent := a.sent[sink.node.Topic]
	watermark := watermarkOf(sink)
	return watermark != record.NoTime && (!sent || watermark > last.Watermark)
}

func (a *announcer) pending() bool { return slices.ContainsFunc(a.sinks, a.owes) }

// hasNews reports whether the input has come further than a reader that keeps order knows.
func (a *announcer) hasNews(sink *Op, now int64) bool {
	if sink.node.Topic.Shelf == nil {
		return false
	}
	last, sent := a.sent[sink.node.Topic]
	progress := a.merge.progress(sink)
	return progress.Time != record.NoTime && (!sent || last.Cause.Before(progress) || a.merge.stalled() && now >= a.repeatAt)
}

func (a *announcer) hasWordFor(sink *Op, now int64) bool { return a.owes(sink) || a.hasNews(sink, now) }

func (a *announcer) hasWord(now int64) bool {
	return slices.ContainsFunc(a.sinks, func(sink *Op) bool { return a.hasWordFor(sink, now) })
}

func (a *announcer) due(now int64) bool {
	return (now >= a.nextAt || a.merge.stalled()) && a.hasWord(now)
}

// wakeAt returns when an announcement may fall due though nothing happens.
func (a *announcer) wakeAt(now int64) int64 {
	switch {
	case now < a.nextAt && a.hasWord(now):
		return a.nextAt
	case now < a.repeatAt && a.merge.stalled():
		return a.repeatAt
	}
	return never
}

func (a *announcer) take(now int64) (announcements []Announcement) {
	if !a.due(now) {
		return nil
	}
	for _, sink := range a.sinks {
		if a.hasWordFor(sink, now) {
			topic := sink.node.Topic
			a.sent[topic] = wire.Announcement{Task: a.task, Watermark: watermarkOf(sink), Cause: a.merge.progress(sink)}
			announcements = append(announcements, Announcement{topic, a.sent[topic], record.NoTime})
		}
	}
	a.repeatAt = now + repeatInterval
	if a.interval > 0 {
		// On a grid, so that an instance's tasks share one record.
		a.nextAt = now - now%a.interval + a.interval
	}
	return announcements
}
