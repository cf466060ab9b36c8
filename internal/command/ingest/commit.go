package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
)

const (
	// A transaction that a kill leaves open holds up the app's input for this long, and
	// until the broker next looks for such, which it does every 10 s.
	transactionTimeout = 10 * time.Second
	abortPatience      = 3 * time.Second
)

var errTakenOver = errors.New("another load has the same input, and writes it in place of this one: to load it twice, let that one finish first")

// A change is one transaction: records, and the progress that they make.
type change struct {
	producer string
	records  []*kgo.Record
	// from and to have progress by its key, with nil for none. The change is made only if
	// what is stored is as from says.
	from, to map[string]*progress
	// unsure is set when another load could have changed from without fencing this one.
	unsure bool
}

// A committer makes each change once. It is for one goroutine at a time.
type committer struct {
	settings *config.Settings
	admin    *franz.Client
	inputs   *inputs
	topic    *plan.Topic

	// producer is nil after any failure, since only a new one can tell what became of it.
	producer   *franz.Client
	producerID string
}

// commit waits for a broker that is away.
func (c *committer) commit(ctx context.Context, ch change) error {
	mayBeMade := false
	return kafka.Persist(ctx, c.admin, "commit the load", func() (err error) {
		defer func() {
			if err != nil {
				ch.unsure = true
				c.abort(ctx)
			}
		}()
		if err := c.fence(ctx, ch.producer); err != nil {
			return err
		}
		if ch.unsure {
			stored, err := c.reread(ctx)
			switch {
			case err != nil:
				return err
			case mayBeMade && holds(stored, ch.to):
				return nil
			case !holds(stored, ch.from):
				return kafka.Permanent{Err: errTakenOver}
			}
		}
		// A record that has been sent heeds no context.
		defer context.AfterFunc(ctx, c.producer.Close)()
		if err := c.write(ctx, ch); err != nil {
			return err
		}
		mayBeMade = true
		return c.producer.EndTransaction(ctx, kgo.TryCommit)
	})
}

func holds(stored, wanted map[string]*progress) bool {
	for key, p := range wanted {
		if !sameProgress(stored[key], p) {
			return false
		}
	}
	return true
}

// fence takes a transactional ID, which ends the transaction of whoever had it.
func (c *committer) fence(ctx context.Context, id string) (err error) {
	if c.producer != nil && c.producerID == id {
		return nil
	}
	c.closeProducer()
	c.producer, err = franz.NewClient(c.settings, append(c.inputs.producerOptions(), kgo.TransactionalID(id), kgo.TransactionTimeout(transactionTimeout))...)
	if err != nil {
		return kafka.Permanent{Err: err}
	}
	c.producerID = id
	if _, _, err := c.producer.ProducerID(ctx); err != nil {
		return fmt.Errorf("transactional ID %s: %w", id, err)
	}
	return nil
}

// reread returns the stored progress, which means nothing once a topic has been deleted.
func (c *committer) reread(ctx context.Context) (map[string]*progress, error) {
	topics := []*plan.Topic{c.topic}
	for _, in := range c.inputs.byName {
		topics = append(topics, in.Topic)
	}
	for _, then := range topics {
		now := &plan.Topic{Kafka: then.Kafka}
		if err := kafka.Find(ctx, c.admin, now); err != nil {
			return nil, err
		}
		if now.ID != then.ID {
			return nil, kafka.Permanent{Err: fmt.Errorf("the topic %s was deleted during the load", then.Kafka)}
		}
	}
	return readProgress(ctx, c.settings, c.topic.Kafka)
}

// write sends the progress last. Every load reads that topic, and would else wait more
// often for a transaction that a kill has left open.
func (c *committer) write(ctx context.Context, ch change) error {
	if err := c.producer.BeginTransaction(); err != nil {
		return err
	}
	var made []*kgo.Record
	for key, p := range ch.to {
		made = append(made, progressRecord(c.topic.Kafka, key, p))
	}
	for _, records := range [][]*kgo.Record{ch.records, made} {
		for _, result := range c.producer.ProduceSync(ctx, records...) {
			if result.Err == nil {
				continue
			}
			err := fmt.Errorf("writing to %s: %w", result.Record.Topic, result.Err)
			if errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) {
				return kafka.Permanent{Err: fmt.Errorf("%w: raise the topic's max.message.bytes", err)}
			}
			return err
		}
	}
	return nil
}

// abort only spares readers a wait: the next producer or the timeout would do it too.
func (c *committer) abort(ctx context.Context) {
	if c.producer != nil && ctx.Err() == nil {
		tidying, cancel := context.WithTimeout(ctx, abortPatience)
		defer cancel()
		_ = c.producer.EndTransaction(tidying, kgo.TryAbort)
	}
	c.closeProducer()
}

func (c *committer) closeProducer() {
	if c.producer != nil {
		c.producer.Close()
		c.producer = nil
	}
}
