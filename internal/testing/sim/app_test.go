package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

type number = processor.Record[string, int64]

func numbers(name string) processor.Topic[string, int64] {
	return processor.NewTopic(name, codec.String, codec.Int64)
}

var (
	totals = kstore.Define("totals", codec.String, codec.Int64)
	chains = kstore.Define("chains", codec.String, codec.Int64)
	panes  = kstore.Define("panes", codec.String, codec.Int64)
)

// app has one of each thing that commits in a way of its own.
func app(calls *service, sink *journal) func(*processor.Topology) {
	return func(t *processor.Topology) {
		input := numbers("input").Read(t)
		processor.Process(input, "chain", chain, chains).To(numbers("chains"))

		rekeyed := processor.KeyBy(input, func(_ string, n int64) string { return fmt.Sprint(n % 3) })
		processor.Aggregate(rekeyed, totals, processor.Sum).To(numbers("totals"))

		sums, _ := windows.Aggregate(rekeyed, panes, windows.Hopping{Size: 20 * time.Millisecond, Advance: 10 * time.Millisecond}, processor.Sum)
		processor.KeyBy(sums, func(k windows.Key[string], _ int64) string { return fmt.Sprint(k) }).To(numbers("windows"))

		step := processor.AsyncStep[string, int64]{Name: "pending", Keys: codec.String, Values: codec.Int64, MaxPending: 3}
		processor.Async(input, step, calls.call).To(numbers("answers"))
		processor.Commit(numbers("answers").Read(t), "journal", sink, func(r number) (number, error) { return r, nil })
	}
}

// chain depends on the order of each key's records. It deletes some keys, and fails
// on some records once it has written and emitted.
func chain(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
	store := chains.Open(c)
	return func(r number) error {
		link, _ := store.Get(r.Key)
		link = link*31%1_000_003 + r.Value
		if store.Put(r.Key, link); r.Value%7 == 0 {
			store.Delete(r.Key)
		}
		if emit(processor.WithValue(r, link)); r.Value%11 == 0 {
			return errors.New("poison")
		}
		return nil
	}, nil
}

// A service is what one instance calls. A call waits until the simulator answers it.
type service struct {
	mu      sync.Mutex
	waiting map[int64]chan error
}

func (s *service) call(ctx context.Context, _ string, n int64) (int64, error) {
	answer := make(chan error, 1)
	s.mu.Lock()
	s.waiting[n] = answer
	s.mu.Unlock()
	select {
	case err := <-answer:
		return -n, err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// answer ends one of the calls, if there are any.
func (s *service) answer(random *rand.Rand, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	var calls []int64
	for n := range s.waiting {
		calls = append(calls, n)
	}
	if slices.Sort(calls); len(calls) == 0 {
		return false
	}
	n := calls[random.IntN(len(calls))]
	s.waiting[n] <- processor.Retry(err)
	delete(s.waiting, n)
	return true
}

// A journal is an outside store that appends, so it shows any loss, repeat or disorder.
type journal struct {
	offsets map[processor.Cursor]int64
	entries []number
	fails   func() bool
}

func (j *journal) Offset(_ context.Context, cursor processor.Cursor) (int64, error) {
	if j.fails() {
		return 0, errInjected
	}
	return j.offsets[cursor], nil
}

func (j *journal) Commit(_ context.Context, batch processor.Batch[number]) error {
	if j.fails() || j.offsets[batch.Cursor] != batch.From {
		return errInjected
	}
	if j.offsets[batch.Cursor], j.entries = batch.To, append(j.entries, batch.Writes...); j.fails() {
		return errInjected
	}
	return nil
}
