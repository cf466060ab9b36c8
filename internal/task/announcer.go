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

// An announcer decides when the stages downstream are told of a task's watermarks.
type announcer struct {
	task     int32
	interval int64
	sinks    []*Op
	sent     map[*plan.Topic]int64
	nextAt   int64
}

// watch replaces the operators whose watermarks are announced.
func (a *announcer) watch(ops []*Op) {
	a.sinks = nil
	for _, op := range ops {
		if op.node.Timed && op.node.Kind == plan.Sink {
			a.sinks = append(a.sinks, op)
		}
	}
}

// watermarkOf is the end of time for a sink that no input feeds in this task.
func watermarkOf(sink *Op) int64 {
	if len(sink.time.parents) == 0 {
		return -record.NoTime
	}
	return sink.time.outgoing
}

func (a *announcer) owes(sink *Op) bool {
	last, sent := a.sent[sink.node.Topic]
	watermark := watermarkOf(sink)
	return watermark != record.NoTime && (!sent || watermark > last)
}

func (a *announcer) pending() bool { return slices.ContainsFunc(a.sinks, a.owes) }

func (a *announcer) due(now int64) bool { return now >= a.nextAt && a.pending() }

func (a *announcer) take(now int64) (announcements []Announcement) {
	if !a.due(now) {
		return nil
	}
	for _, sink := range a.sinks {
		if a.owes(sink) {
			topic, watermark := sink.node.Topic, watermarkOf(sink)
			a.sent[topic] = watermark
			announcements = append(announcements, Announcement{topic, wire.Announcement{Task: a.task, Watermark: watermark}, record.NoTime})
		}
	}
	if a.interval > 0 {
		// On a grid, so that an instance's tasks share one record.
		a.nextAt = now - now%a.interval + a.interval
	}
	return announcements
}
