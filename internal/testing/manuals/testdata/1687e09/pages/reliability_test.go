package pages

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func TestFailingARecord(t *testing.T) {
	var up atomic.Bool
	d := processortest.New(t, func(t *processor.Topology) {
		show(processor.MapValues(sales.Read(t), func(key string, n int64) (int64, error) {
			switch {
			case key == "error":
				return 0, errors.New("bad")
			case key == "panic":
				panic("worse")
			case key == "retry" && !up.Load():
				return 0, processor.Retry(errors.New("down"))
			}
			return n, nil
		}))
	})
	processortest.Send(d, sales, sale{Key: "error"}, sale{Key: "panic"}, sale{Key: "good"}, sale{Key: "retry"}, sale{Key: "behind"})
	expect(t, d, "good=0")
	up.Store(true)
	d.Advance(time.Minute)
	expect(t, d, "retry=0", "behind=0")
}

type scorer struct{}

func (scorer) Score(_ context.Context, _ string, order Order) (float64, error) {
	return float64(order.Cents) / 2, nil
}

func TestAsync(t *testing.T) {
	var fraud scorer
	d := processortest.New(t, func(t *processor.Topology) {
		orders := orders.Read(t)
		scored := processor.Async(orders, processor.AsyncStep[string, Order]{Name: "scoring", Keys: codec.String, Values: codec.JSON[Order]()},
			func(ctx context.Context, customer string, order Order) (float64, error) {
				return fraud.Score(ctx, customer, order)
			})
		show(scored)
	})
	processortest.Send(d, orders, processor.Record[string, Order]{Key: "ann", Value: Order{"tea", 3}})
	expect(t, d, "ann=1.5")
}

func TestAsyncAttempts(t *testing.T) {
	var mu sync.Mutex
	calls := map[int64]int{} // by offset
	step := processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64, MaxPending: 8, Timeout: time.Minute, Attempts: 2}
	d := processortest.New(t, func(t *processor.Topology) {
		show(processor.Async(sales.Read(t), step, func(ctx context.Context, key string, _ int64) (int, error) {
			mu.Lock()
			defer mu.Unlock()
			id, _ := processor.CallID(ctx)
			calls[id.Offset]++
			switch failure := errors.New("down"); {
			case key == "plain":
				return 0, failure
			case key == "permanent":
				return 0, processor.Permanent(failure)
			case calls[id.Offset] < 4:
				return 0, processor.Retry(failure)
			}
			return calls[id.Offset], nil
		}))
	})
	processortest.Send(d, sales, sale{Key: "plain"}, sale{Key: "permanent"}, sale{Key: "retry"})
	for range 4 {
		d.Advance(time.Minute)
	}
	expect(t, d, "retry=4")
	equal(t, fmt.Sprint(calls), "map[0:2 1:1 2:4]")
}

// A ledger is a processor.Committer of the user's own.
type ledger struct {
	mu      sync.Mutex
	offsets map[string]int64
	entries []int64
}

func (l *ledger) Offset(_ context.Context, cursor processor.Cursor) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.offsets[cursor.String()], nil
}

func (l *ledger) Commit(_ context.Context, batch processor.Batch[int64]) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.offsets[batch.Cursor.String()] != batch.From {
		return errors.New("the offset has moved")
	}
	l.offsets[batch.Cursor.String()], l.entries = batch.To, append(l.entries, batch.Writes...)
	return nil
}

func TestACommitterOfOnesOwn(t *testing.T) {
	l := &ledger{offsets: map[string]int64{}}
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Commit(sales.Read(t), "ledger", processor.Committer[int64](l), func(r sale) (int64, error) { return r.Value, nil })
	})
	processortest.Send(d, sales, sale{Value: 1}, sale{Value: 2})
	d.Crash()
	processortest.Send(d, sales, sale{Value: 3})
	equal(t, fmt.Sprint(l.entries), "[1 2 3]")
}
