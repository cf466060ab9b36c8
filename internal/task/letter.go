package task

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// The headers that a dead letter or a late record gains.
const (
	ReasonHeader    = "weir-reason"
	TopicHeader     = "weir-topic"
	PartitionHeader = "weir-partition"
	OffsetHeader    = "weir-offset"
	// TimestampHeader keeps the record's own time, in milliseconds.
	TimestampHeader = "weir-timestamp"
	// TruncatedHeader gives the full size of a letter that was cut to fit.
	TruncatedHeader = "weir-truncated"
)

// NoOffset is the offset of a letter that no record caused, such as a timer's.
const NoOffset = -1

const maxReasonBytes = 1024

// A Letter is a record that could not be processed, and where it came from.
type Letter struct {
	record.Raw
	Topic     string
	Partition int32
}

func (l *Letter) describe() string {
	if l.Offset == NoOffset {
		return fmt.Sprintf("a timer in %s, partition %d", l.Topic, l.Partition)
	}
	return fmt.Sprintf("the record in %s, partition %d, offset %d", l.Topic, l.Partition, l.Offset)
}

// Letter returns the step's record as it was read, in memory of its own.
func (op *Op) Letter() Letter {
	l := op.task.step.letter(op.Partition())
	l.Key, l.Value, l.Headers = bytes.Clone(l.Key), bytes.Clone(l.Value), record.CloneHeaders(l.Headers)
	return l
}

// Late sends the step's record to the late topic, once however many of the
// records made from it are late.
func (op *Op) Late() {
	t := op.task
	if t.env.Graph.Late == nil {
		panic(Mistake(op.node.Label + " reports a late record, but nothing in the topology uses event time: list processor.ReportsLate among its resources"))
	}
	if t.step.reportedLate && t.step.input != nil {
		return
	}
	t.step.reportedLate = true
	op.Count(Late, "")
	reason := fmt.Sprintf("late for %s: event time %d, watermark %d", op.node.Label, t.step.time, op.RecordWatermark())
	t.work.out.post(t.env.Graph.Late, t.ID.Partition, t.step.letter(t.ID.Partition), reason)
}

// post writes a letter. It always fits its topic: the original stays where the
// headers say, so one that is too large loses its own headers, then its end.
func (o *output) post(topic *plan.Topic, task int32, l Letter, reason string) {
	header := func(key, value string) record.Header { return record.Header{Key: key, Value: []byte(value)} }
	ours := []record.Header{
		header(ReasonHeader, strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes, topic.MaxRecordBytes/4)], "?")),
		header(TopicHeader, l.Topic),
		header(PartitionHeader, strconv.Itoa(int(l.Partition))),
		header(OffsetHeader, strconv.FormatInt(l.Offset, 10)),
		header(TimestampHeader, strconv.FormatInt(l.Time, 10)),
	}
	theirs := slices.DeleteFunc(slices.Clone(l.Headers), func(h record.Header) bool {
		return slices.ContainsFunc(ours, func(our record.Header) bool { return our.Key == h.Key })
	})
	raw := record.Raw{Key: l.Key, Value: l.Value, Headers: append(theirs, ours...), Time: record.NoTime}
	if raw.Size() > topic.MaxRecordBytes {
		raw.Headers = append(ours, header(TruncatedHeader, strconv.Itoa(len(l.Key)+len(l.Value))))
		raw.Value = raw.Value[:max(0, len(raw.Value)-max(0, raw.Size()-topic.MaxRecordBytes))]
		raw.Key = raw.Key[:max(0, len(raw.Key)-max(0, raw.Size()-topic.MaxRecordBytes))]
	}
	o.add(topic, task%topic.Partitions, &raw)
}
