package kafka

import (
	"context"
	"iter"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// Records yields a partition's committed records from one offset up to another, or an
// error and no more. Each is valid only until the next. It waits for the transactions
// that are open below the end.
func Records(ctx context.Context, cluster Cluster, topic *plan.Topic, partition int32, from, to int64) iter.Seq2[*record.Raw, error] {
	return func(yield func(*record.Raw, error) bool) {
		if from >= to {
			return
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		fork, err := cluster.Fork(ctx) // the tasks may be fetching
		if err != nil {
			yield(nil, err)
			return
		}
		arrived := host.NewSignal()
		stream := fork.Fetcher(ctx, 4<<20).Open(topic, partition, from, arrived.Send)
		defer stream.Close()
		for err == nil && stream.Position() < to {
			var raw *record.Raw
			raw, err = stream.Next()
			switch {
			case raw != nil && (raw.Offset >= to || !yield(raw, nil)):
				return
			case raw == nil && err == nil && stream.Position() < to:
				err = cluster.Wait(ctx, arrived, host.Forever)
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// A Span is the offsets of one partition from one up to another.
type Span struct{ From, To int64 }

// Sample gives visit the records of a span of each partition, read side by side, until
// it returns false.
func Sample(ctx context.Context, cluster Cluster, topic *plan.Topic, spans []Span, visit func(partition int32, raw *record.Raw) bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	fork, err := cluster.Fork(ctx)
	if err != nil {
		return err
	}
	fetcher, arrived := fork.Fetcher(ctx, 1<<20), host.NewSignal()
	streams := make([]Stream, len(spans))
	for i, span := range spans {
		if span.From < span.To {
			streams[i] = fetcher.Open(topic, int32(i), span.From, arrived.Send)
		}
	}
	for open := true; open && err == nil; {
		open = false
		for i, stream := range streams {
			for stream != nil {
				raw, err := stream.Next()
				switch {
				case err != nil, raw != nil && raw.Offset < spans[i].To && !visit(int32(i), raw):
					return err
				case stream.Position() >= spans[i].To:
					stream.Close()
					stream, streams[i] = nil, nil
				case raw == nil:
					stream, open = nil, true
				}
			}
		}
		if open {
			err = cluster.Wait(ctx, arrived, host.Forever)
		}
	}
	return err
}
