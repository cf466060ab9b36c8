// Package deadletter lists an app's dead letters, and sends them back.
package deadletter

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/serve/printer"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A State says whether a letter has been sent back, or why it cannot be.
type State string

// The states of a letter.
const (
	Waiting   State = "waiting"
	Resent    State = "resent"
	Replayed  State = "replayed"  // a replay has started the app afresh since
	Timer     State = "timer"     // no record caused it
	Truncated State = "truncated" // the letter has only the start of the record
	TooLarge  State = "too-large" // for the topic that it came from
	Foreign   State = "foreign"   // it is no record of a topic that the app reads
)

// A Letter is a dead letter as it is shown. Its place is where the app read it.
type Letter struct {
	State     State           `json:"state"`
	Topic     string          `json:"topic"`
	Partition int32           `json:"partition"`
	Offset    int64           `json:"offset"`
	Reason    string          `json:"reason"`
	Key       json.RawMessage `json:"key"`
	Value     json.RawMessage `json:"value"`
}

// List hands over the app's dead letters in batches, and changes nothing.
func List(ctx context.Context, client *franz.Client, settings *config.Settings, g *plan.Graph, show func([]Letter) error) error {
	if err := kafka.FindAll(ctx, client, g); err != nil || !kafka.Exists(g.DeadLetters) {
		return err
	}
	done, err := readProgress(ctx, client, settings, g.DeadLetters)
	if err != nil {
		return err
	}
	return tail.Read(ctx, settings, tail.Options{Topic: g.DeadLetters.Kafka, UntilEnd: true}, func(records []*kgo.Record) error {
		letters := make([]Letter, len(records))
		for i, r := range records {
			letters[i], _ = open(g, r)
			letters[i].State = done.stateOf(r, letters[i].State)
		}
		return show(letters)
	})
}

var ownHeaders = []string{task.ReasonHeader, task.TopicHeader, task.PartitionHeader, task.OffsetHeader, task.TimestampHeader}

// open reads a letter. If it can be sent back it is Waiting, and back is the record to send.
func open(g *plan.Graph, r *kgo.Record) (l Letter, back *kgo.Record) {
	headers, original := map[string]string{}, record.Raw{Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		headers[h.Key] = string(h.Value)
		if !slices.Contains(ownHeaders, h.Key) {
			original.Headers = append(original.Headers, record.Header(h))
		}
	}
	number := func(header string, bits int, missing int64) int64 {
		if n, err := strconv.ParseInt(headers[header], 10, bits); err == nil {
			return n
		}
		return missing
	}
	original.Time = number(task.TimestampHeader, 64, r.Timestamp.UnixMilli())
	l = Letter{
		Topic: headers[task.TopicHeader], Partition: int32(number(task.PartitionHeader, 32, -1)), Offset: number(task.OffsetHeader, 64, task.NoOffset),
		Reason: headers[task.ReasonHeader], Key: printer.Text(r.Key), Value: printer.Value(r.Value),
	}
	source := g.TopicsWhere(func(t *plan.Topic) bool { return t.Kafka == l.Topic && t.Reader != nil })
	switch {
	case l.Offset == task.NoOffset && l.Partition >= 0:
		l.State = Timer
	case headers[task.TruncatedHeader] != "":
		l.State = Truncated
	case len(source) == 0 || l.Partition < 0 || l.Partition >= source[0].Partitions,
		source[0].Role == plan.Repartition && strings.HasSuffix(l.Reason, wire.ErrMalformed.Error()):
		l.State = Foreign
	case original.Size() > source[0].MaxRecordBytes:
		l.State = TooLarge
	default:
		l.State, back = Waiting, address(source[0], l.Partition, &original)
	}
	return l, back
}

// address returns a record as it was, for the partition that it came from.
func address(to *plan.Topic, from int32, original *record.Raw) *kgo.Record {
	r := &kgo.Record{Topic: to.Kafka, Partition: from}
	if to.Role == plan.Repartition {
		// With no watermark of its own, it is judged by the one that it meets.
		var packer wire.Packer
		r.Value = packer.AppendRecord(packer.Begin(nil), original, record.NoTime)
		return r
	}
	if to.Joined && original.Key != nil { // being in the wrong partition may be what killed it
		r.Partition = partition.Of(to.Partitioner, original.Key, to.Partitions)
	}
	r.Key, r.Value = original.Key, original.Value
	if original.Time >= 0 {
		r.Timestamp = time.UnixMilli(original.Time)
	}
	for _, h := range original.Headers {
		r.Headers = append(r.Headers, kgo.RecordHeader(h))
	}
	return r
}
