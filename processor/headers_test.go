package processor_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// scribbling emits every record's headers in the same memory, and overwrites it afterwards.
func scribbling(s stream) stream {
	return process(s, func(_ *processor.Context, emit emitText) handleText {
		reused := []processor.Header{{Key: "traceparent"}}
		return func(r text) error {
			if len(r.Headers) > 0 {
				reused[0].Value = append(reused[0].Value[:0], r.Headers[0].Value...)
				r.Headers = reused
			}
			emit(r)
			clear(reused[0].Value)
			return nil
		}
	}, processor.KeepsKey)
}

func TestAnAggregateHasTheHeadersOfItsLastRecord(t *testing.T) {
	type numbers = processor.Stream[string, int64]
	ones := func(s stream) numbers {
		return processor.Process(s, "ones", func(_ *processor.Context, emit processor.Emit[string, int64]) (handleText, error) {
			return func(r text) error {
				emit(processor.WithValue(r, int64(1)))
				if len(r.Headers) > 0 {
					clear(r.Headers[0].Value)
				}
				return nil
			}, nil
		})
	}
	for name, aggregate := range map[string]func(stream) numbers{
		"count": func(s stream) numbers { return processor.Count(s, counts) },
		"fold": func(s stream) numbers {
			return processor.Fold(s, counts, func(n int64, _ string) (int64, error) { return n + 1, nil })
		},
		"aggregate": func(s stream) numbers { return processor.Aggregate(ones(s), counts, processor.Sum) },
		"combine": func(s stream) numbers {
			return ones(s).Route("combined", codec.String, codec.Int64).Combine(processor.Sum).ByKey()
		},
		"latest": func(s stream) numbers { return ones(s).Latest(codec.String) },
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) { aggregate(scribbling(input.Read(t))).To(totals) }, processortest.Partitions(2))
			random := rand.New(rand.NewPCG(1, 2))
			for round := range 20 {
				var batch []text
				want, got := map[string]string{}, map[string]string{}
				for i := range 1 + random.IntN(12) {
					r := text{Key: fmt.Sprint(random.IntN(3)), Time: random.Int64N(5)}
					if random.IntN(3) > 0 {
						r.Headers = []processor.Header{{Key: "traceparent", Value: fmt.Append(nil, round, i)}}
					}
					batch, want[r.Key] = append(batch, r), fmt.Sprintf("%q", r.Headers)
				}
				processortest.Send(d, input, batch...)
				for _, r := range processortest.Read(d, totals) {
					got[r.Key] = fmt.Sprintf("%q", r.Headers)
				}
				if !maps.Equal(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
			}
		})
	}
}
