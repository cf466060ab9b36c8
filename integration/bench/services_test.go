//go:build integration

package bench

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const serviceWorkloads = "./integration/serviceworkloads"

var servicesScale = flag.Float64("services.scale", 1, "multiplies the input of BenchmarkServices")

// BenchmarkServices gives the cost of the operators for order, collections, accumulators,
// grids of windows and the outside. That includes starting the process.
func BenchmarkServices(b *testing.B) {
	for _, spread := range spreads {
		for _, times := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dx", spread.name, times), func(b *testing.B) {
				in, count := newWorkloadOf(b, serviceWorkloads, "operator"), int(40_000*float64(times)**servicesScale)
				charges := sendCharges(in, count, spread.hot)
				for _, op := range serviceOperators {
					b.Run(op.name, func(b *testing.B) {
						app := newWorkloadOf(b, serviceWorkloads, in.app)
						c := app.measure("--set", "name="+op.name, "--set", "prefix="+app.id+"-output", "--topics", "input="+in.id+"-input", "--state-dir", b.TempDir(), "--drain")
						op.check(b, readAmounts(app, op.name == "chosen"), op.results(charges))
						c.report(count, "record")
					})
				}
			})
		}
	}
}

type charge struct{ key, amount, time int64 }

// sendCharges makes ten a second from a recent midnight, a little out of order. There is a
// key for each hundred of them, and the hot one is 0.
func sendCharges(w *workload, count int, hot float64) (charges []charge) {
	testrig.CreateTopic(w.b, w.brokers, w.id+"-input", partitions)
	producer, random := testrig.Client(w.b, w.brokers), rand.New(rand.NewPCG(1, 2))
	failure := kgo.AbortingFirstErrPromise(producer)
	midnight := time.Now().Add(-72 * time.Hour).Truncate(24 * time.Hour).UnixMilli()
	for i := range int64(count) {
		c := charge{amount: 1000 + random.Int64N(999_000), time: midnight + 100*(i^7)}
		if random.Float64() >= hot {
			c.key = 1 + random.Int64N(int64(count/100))
		}
		key, _ := codec.Int64.Append(nil, c.key)
		amount, _ := codec.Int64.Append(nil, c.amount)
		producer.Produce(w.b.Context(), &kgo.Record{Topic: w.id + "-input", Key: key, Value: amount, Timestamp: time.UnixMilli(c.time)}, failure.Promise())
		charges = append(charges, c)
	}
	if err := failure.Err(); err != nil {
		w.b.Fatal(err)
	}
	return charges
}

// amountsByKey has each key's results, in order.
type amountsByKey map[int64][]int64

func readAmounts(w *workload, chosen bool) amountsByKey {
	suffixes, got := []string{""}, amountsByKey{}
	if chosen {
		suffixes = []string{"0", "1", "2", "3", "4", "5", "6", "7"}
	}
	for _, suffix := range suffixes {
		for _, r := range testrig.ReadTopic(w.b, w.brokers, w.id+"-output"+suffix) {
			key, _ := codec.Int64.Decode(r.Key) // a zero would fail the check
			amount, _ := codec.Int64.Decode(r.Value)
			got[key] = append(got[key], amount)
		}
	}
	return got
}

// A serviceOperator is one of integration/serviceworkloads, and a plain recomputation of it.
type serviceOperator struct {
	name    string
	results func([]charge) amountsByKey
	agree   func(got, want []int64) bool
}

func (op serviceOperator) check(b *testing.B, got, want amountsByKey) {
	if len(got) != len(want) || len(want) == 0 {
		b.Fatalf("%d keys have results, want %d", len(got), len(want))
	}
	for key, results := range want {
		if len(got[key]) == 0 || !op.agree(got[key], results) {
			b.Fatalf("key %d has %d results, %.200s; want %d, %.200s", key, len(got[key]), fmt.Sprint(got[key]), len(results), fmt.Sprint(results))
		}
	}
}

func inOrder(got, want []int64) bool { return slices.Equal(got, want) }

func inAnyOrder(got, want []int64) bool {
	return slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func lastWithin(share float64) func(got, want []int64) bool {
	return func(got, want []int64) bool {
		last := float64(want[len(want)-1])
		return math.Abs(float64(got[len(got)-1])-last) <= share*last
	}
}
