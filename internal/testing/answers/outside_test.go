package answers

import (
	"context"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// echo returns a call that gives each value back. Every other one goes through a small cache.
func (b *builder) echo() func(context.Context, string, int64) (int64, error) {
	if b.names%2 == 0 {
		return func(_ context.Context, _ string, v int64) (int64, error) { return v, nil }
	}
	digits := processor.NewLookup(b.topology, 3, time.Hour, func(_ context.Context, digit int64) (int64, error) { return digit, nil })
	return func(ctx context.Context, _ string, v int64) (int64, error) {
		digit, err := digits.Get(ctx, v%10)
		return v - v%10 + digit, err
	}
}

// chooses reports whether the results go to a topic for each key, and not to one for all.
func (w way) chooses() bool { return w.detours && w.seed%3 == 0 }

func topicOf(key string) string { return "of-" + key[:2] }

func (w way) write(results stream) {
	if !w.chooses() {
		results.To(numbers("out"))
		return
	}
	results.ToChosen(numbers("out"), func(r record) (string, error) { return topicOf(r.Key), nil })
}

// results leaves out any that is in another topic than its key's.
func (r *run) results() (all []record) {
	if !r.chooses() {
		return processortest.Read(r.Driver, numbers("out"))
	}
	for topic, records := range processortest.ReadChosen(r.Driver, numbers("out")) {
		for _, result := range records {
			if topicOf(result.Key) == topic {
				all = append(all, result)
			}
		}
	}
	return all
}
