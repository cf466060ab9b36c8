// Package tail reads the committed records of one topic, outside any group.
package tail

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
)

// ErrNoTopic is wrapped in the error for a topic that does not exist.
var ErrNoTopic = errors.New("does not exist")

// Options say what to read.
type Options struct {
	// Topic is Kafka's name for the topic.
	Topic string
	From  From
	// UntilEnd stops after what the topic held at the start. Without it, reading
	// goes on until the context ends, and a missing topic is waited for.
	UntilEnd bool
}

// growthInterval is how often a topic that is followed is asked for new partitions.
const growthInterval = 2 * time.Second

// Read hands over records in batches, each partition's in order. Records that are removed
// before they are read stop it, unless the settings say to skip a gap.
func Read(ctx context.Context, settings *config.Settings, options Options, handle func([]*kgo.Record) error) error {
	afterGap := kgo.NoResetOffset()
	if settings.OnGap == config.SkipGap {
		afterGap = kgo.NewOffset().AtStart()
	}
	// Control records show progress where a log ends in a marker or an abort.
	client, err := franz.Connect(ctx, settings, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(afterGap),
		kgo.FetchMaxWait(250*time.Millisecond), kgo.FetchMaxBytes(8<<20), kgo.MetadataMinAge(250*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()

	spans, err := awaitSpans(ctx, settings, kadm.NewClient(client.Client), options)
	if err != nil {
		return err
	}
	starts := map[int32]kgo.Offset{}
	for partition, s := range spans {
		starts[partition] = kgo.NewOffset().At(s.from)
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{options.Topic: starts})
	if !options.UntilEnd {
		var watching sync.WaitGroup
		defer watching.Wait()
		reading, stop := context.WithCancel(ctx)
		defer stop()
		known := len(spans)
		watching.Go(func() { followGrowth(reading, client, options.Topic, known) })
	}

	var batch []*kgo.Record
	for len(spans) > 0 {
		fetches := client.PollFetches(ctx)
		switch err := fetches.Err(); {
		case errors.Is(err, kerr.OffsetOutOfRange):
			return fmt.Errorf("records of %s were removed before they were read: begin again, or give --on-gap skip: %w", options.Topic, err)
		case err != nil:
			return fmt.Errorf("reading %s: %w", options.Topic, err)
		}
		batch = batch[:0]
		for record := range fetches.RecordsAll() {
			end := int64(math.MaxInt64)
			if options.UntilEnd {
				end = spans[record.Partition].end
			}
			if record.Offset < end && !record.Attrs.IsControl() {
				batch = append(batch, record)
			}
			if record.Offset+1 >= end {
				delete(spans, record.Partition)
			}
		}
		if err := handle(batch); err != nil {
			return err
		}
	}
	return nil
}

// followGrowth has the client read each new partition from its start, until the context ends.
func followGrowth(ctx context.Context, client *franz.Client, topic string, known int) {
	for client.Sleep(ctx, growthInterval) == nil {
		found, err := kafka.Metadata(ctx, client, topic)
		for ; err == nil && known < len(found[0].Partitions); known++ {
			client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {int32(known): kgo.NewOffset().At(0)}})
		}
	}
}

// A span is the offsets of a partition that are to be read; it is never empty.
type span struct{ from, end int64 }

func awaitSpans(ctx context.Context, settings *config.Settings, admin *kadm.Client, options Options) (map[int32]span, error) {
	for attempt := 0; ; attempt++ {
		spans, err := findSpans(ctx, admin, options)
		switch {
		case !errors.Is(err, kerr.UnknownTopicOrPartition):
			return spans, err
		case options.UntilEnd:
			return nil, fmt.Errorf("topic %s %w: run the app first, or check --app-id and --topics", options.Topic, ErrNoTopic)
		case attempt == 0:
			settings.Log().Info("waiting for the topic to be created", "topic", options.Topic)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func findSpans(ctx context.Context, admin *kadm.Client, options Options) (map[int32]span, error) {
	topic, start := options.Topic, options.From.Start
	checked := func(listed kadm.ListedOffsets, err error) (map[int32]kadm.ListedOffset, error) {
		if err = errors.Join(err, listed.Error()); err != nil {
			return nil, fmt.Errorf("listing the offsets of %s: %w", topic, err)
		}
		return listed[topic], nil
	}
	// The end is the high watermark: the last stable offset can be held below
	// committed records by one open transaction.
	ends, err := checked(admin.ListEndOffsets(ctx, topic))
	if err != nil {
		return nil, err
	}
	starts := ends
	if !start.Time.IsZero() {
		starts, err = checked(admin.ListOffsetsAfterMilli(ctx, max(start.Time.UnixMilli(), 0), topic))
	} else if !start.Latest {
		starts, err = checked(admin.ListStartOffsets(ctx, topic))
	}
	if err != nil {
		return nil, err
	}
	for _, offset := range options.From.Offsets {
		if offset.Topic != "" && offset.Topic != topic {
			continue
		}
		end, exists := ends[offset.Partition]
		if !exists || offset.At > end.Offset {
			return nil, fmt.Errorf("topic %s has no offset %d in partition %d: check --from", topic, offset.At, offset.Partition)
		}
		starts[offset.Partition] = kadm.ListedOffset{Offset: max(offset.At, starts[offset.Partition].Offset)}
	}
	spans := map[int32]span{}
	for partition, end := range ends {
		from := starts[partition].Offset
		if !options.UntilEnd {
			spans[partition] = span{from, math.MaxInt64}
		} else if from < end.Offset {
			spans[partition] = span{from, end.Offset}
		}
	}
	return spans, nil
}
