package deadletter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
)

// A transaction that a crash leaves open holds up the app's input for this long.
const transactionTimeout = 20 * time.Second

// Resend sends back the letters that are there now and have not been dealt with,
// and shows them once that is committed. Each batch is one transaction with the
// progress that it makes, so a letter goes once however often Resend is cut short.
func Resend(ctx context.Context, client *franz.Client, settings *config.Settings, g *plan.Graph, show func([]Letter) error) error {
	if err := kafka.FindAll(ctx, client, g); err != nil || !kafka.Exists(g.DeadLetters) {
		return err
	}
	s, err := newSender(ctx, client, settings, g)
	if err != nil {
		return err
	}
	defer s.producer.Close()
	switch stored, err := manifest.Latest(ctx, client, g.App); {
	case err != nil:
		return err
	case stored != nil && stored.Replaying:
		return errors.New("a replay of this app did not finish: run the same `replay` command again")
	}
	options := tail.Options{Topic: g.DeadLetters.Kafka, UntilEnd: true}
	for partition, next := range s.done.Next {
		options.From.Offsets = append(options.From.Offsets, tail.Offset{Partition: partition, At: next})
	}
	return tail.Read(ctx, settings, options, func(records []*kgo.Record) error {
		if len(records) == 0 {
			return nil
		}
		var letters []Letter
		var sending []*kgo.Record
		for _, r := range records {
			letter, back := open(g, r)
			if back != nil {
				letter.State, sending = Resent, append(sending, back)
			}
			letters, s.done.Next[r.Partition] = append(letters, letter), r.Offset+1
		}
		if err := s.commit(ctx, sending); err != nil {
			return err
		}
		return show(letters)
	})
}

// SetAside keeps the letters that are there now from being resent. A replay reads
// their records again, so each would count twice. The graph's topics must be found.
func SetAside(ctx context.Context, client *franz.Client, settings *config.Settings, g *plan.Graph) error {
	if !kafka.Exists(g.DeadLetters) {
		return nil
	}
	ends, err := kafka.Ends(ctx, client, []*plan.Topic{g.DeadLetters})
	if err != nil || slices.Max(ends[g.DeadLetters]) == 0 {
		return err
	}
	s, err := newSender(ctx, client, settings, g)
	if err != nil {
		return err
	}
	defer s.producer.Close()
	for partition, end := range ends[g.DeadLetters] {
		s.done.Next[int32(partition)], s.done.Replayed[int32(partition)] = end, end
	}
	return s.commit(ctx, nil)
}

// A sender is the one writer of an app's progress.
type sender struct {
	producer *franz.Client
	done     *progress
}

// newSender fences any other, and ends its transaction, before it reads the progress.
func newSender(ctx context.Context, client *franz.Client, settings *config.Settings, g *plan.Graph) (*sender, error) {
	topic := progressTopic(settings)
	if err := kafka.Ensure(ctx, client, topic, map[string]string{"cleanup.policy": "compact"}); err != nil {
		return nil, err
	}
	limits := map[string]int32{}
	for _, t := range append(g.TopicsWhere(kafka.Exists), topic) {
		limits[t.Kafka] = int32(t.MaxRecordBytes)
	}
	// Not "<app>-…", which instances would take for a former member's and abort.
	id := settings.AppID + ".resend"
	producer, err := kafka.Retry(ctx, client, "start a producer", func() (*franz.Client, error) {
		producer, err := franz.NewClient(settings, kgo.TransactionalID(id), kgo.TransactionTimeout(transactionTimeout),
			kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return max(limits[topic], 512) }))
		if err != nil {
			return nil, kafka.Permanent{Err: err}
		}
		if _, _, err = producer.ProducerID(ctx); err != nil {
			producer.Close()
			return nil, fmt.Errorf("transactional ID %s: %w", id, err)
		}
		return producer, nil
	})
	if err != nil {
		return nil, err
	}
	done, err := readProgress(ctx, client, settings, g.DeadLetters)
	if err != nil {
		producer.Close()
		return nil, err
	}
	return &sender{producer, done}, nil
}

func (s *sender) commit(ctx context.Context, records []*kgo.Record) error {
	err := s.producer.BeginTransaction()
	if err == nil {
		err = s.producer.ProduceSync(ctx, append(records, s.done.record())...).FirstErr()
	}
	if err == nil {
		err = s.producer.EndTransaction(ctx, kgo.TryCommit)
	}
	if err == nil {
		return nil
	}
	tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	_ = s.producer.EndTransaction(tidying, kgo.TryAbort) // else the next run or its timeout will
	if errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) {
		return fmt.Errorf("another resend has taken over, and goes on from here: %w", err)
	}
	return fmt.Errorf("resending was cut short: run it again, and no letter will go twice: %w", err)
}
