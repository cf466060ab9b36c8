package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// The next generation writes tombstones only for rows that it has written, so the replay
// withdraws those of the last. Tombstones before the switch would take rows from an app that
// may yet go on as it was, and after the next start they would erase new rows. So the switch
// is to a manifest on which no instance starts, and a second write lifts that. The tombstones
// go in transactions, so that a later replay fences one that has stalled.

const (
	transactionTimeout = time.Minute
	tombstonesAtOnce   = 10_000
)

// fence returns the one producer that can write the app's tombstones from now on.
func fence(ctx context.Context, cluster kafka.Cluster, app plan.App, topics []*plan.Topic) (kafka.Producer, error) {
	options := kafka.ProducerOptions{Topics: topics, TransactionalID: app.ID + "-replay.rows", TransactionTimeout: transactionTimeout}
	producer, err := kafka.Retry(ctx, cluster, "start a producer", func() (kafka.Producer, error) { return cluster.Producer(ctx, options) })
	if err != nil {
		return nil, fmt.Errorf("transactional ID %s: %w", options.TransactionalID, err)
	}
	return producer, nil
}

func (p *Plan) switchAndWithdraw(ctx context.Context) error {
	producer, err := fence(ctx, p.cluster, p.graph.App, p.mirrors)
	if err != nil {
		return err
	}
	defer producer.Close()
	held := *p.next
	held.Migration = &manifest.Migration{Replaying: true}
	switched, err := p.switchTo(ctx, &held)
	if err != nil {
		return err
	}
	if err = p.withdraw(ctx, producer); err == nil {
		_, err = switched.Replace(ctx, p.cluster, p.next)
	}
	if err != nil {
		return fmt.Errorf("the state is cleared, but old rows may be left in the output, and the app will not start on those: run the same `replay` command again: %w", err)
	}
	return nil
}

func (p *Plan) withdraw(ctx context.Context, producer kafka.Producer) error {
	// An instance that started just before the switch could still write rows.
	if err := p.quiesce(ctx); err != nil {
		return err
	}
	for _, t := range p.mirrors {
		for partition := range t.Partitions {
			for from, more := "", true; more; {
				rows, err := kafka.Retry(ctx, p.cluster, "read "+t.Kafka, func() (*page, error) { return p.readPage(ctx, t, partition, from) })
				if err == nil {
					err = p.writeTombstones(ctx, producer, t, partition, rows)
				}
				if err != nil {
					return err
				}
				from, more = rows.below, rows.below != ""
			}
		}
	}
	return nil
}

// readPage returns as many of the app's rows in a partition as fit in memory, from a key on.
func (p *Plan) readPage(ctx context.Context, t *plan.Topic, partition int32, from string) (*page, error) {
	bounds, err := kafka.BoundsOf(ctx, p.cluster, []*plan.Topic{t})
	if err != nil {
		return nil, err
	}
	rows := &page{times: map[string]int64{}, from: from, limit: p.settings.Memory / 2}
	for raw, err := range kafka.Records(ctx, p.cluster, t, partition, bounds.Starts[t][partition], bounds.Ends[t][partition]) {
		switch {
		case err != nil:
			return nil, err
		case raw.Key != nil:
			rows.note(raw, raw.Value != nil && p.isOwn(t, partition, raw))
		}
	}
	return rows, nil
}

func (p *Plan) isOwn(t *plan.Topic, partition int32, raw *record.Raw) bool {
	if _, mark := record.CutHeader(raw.Headers, wire.WriterHeader); mark != nil {
		return wire.ParseWriter(string(mark)).App == p.graph.App.ID
	}
	below := p.next.Input(t).Leftovers.Below
	return t.Reader == nil || int(partition) < len(below) && raw.Offset < below[partition]
}

func (p *Plan) writeTombstones(ctx context.Context, producer kafka.Producer, t *plan.Topic, partition int32, rows *page) error {
	var headers []record.Header
	if t.Reader != nil { // the next generation passes over them, as over the rows
		headers = []record.Header{{Key: wire.WriterHeader, Value: []byte(p.graph.App.Writer().String())}}
	}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(rows.times)), tombstonesAtOnce) {
		batch := make([]plan.Out, len(keys))
		for i, key := range keys {
			batch[i] = plan.Out{Topic: t, Partition: partition, Raw: record.Raw{Key: []byte(key), Headers: headers, Time: record.NoTime}}
			if t.Stamped && t.MaxBehind == 0 { // the clock's time would run ahead of its readers' event time
				batch[i].Time = rows.times[key]
			}
		}
		if err := commitRows(ctx, p.cluster, producer, batch, nil); err != nil {
			return err
		}
	}
	return nil
}

// commitRows calls check, unless that is nil, once the batch has its place in the logs.
func commitRows(ctx context.Context, cluster kafka.Cluster, producer kafka.Producer, batch []plan.Out, check func(context.Context) error) error {
	err := producer.Begin()
	if err == nil {
		err = producer.Write(ctx, [][]plan.Out{batch})
	}
	if err == nil && check != nil {
		err = check(ctx)
	}
	if err == nil {
		err = producer.Commit(ctx)
	}
	if err != nil {
		tidying, cancel := cluster.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		producer.Abort(tidying)
	}
	return err
}
