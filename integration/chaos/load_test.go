//go:build integration

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// vocabulary is how many common words the load has.
const vocabulary = 20

func someWords(random *rand.Rand) string {
	return fmt.Sprintf("w%d w%d w%d", random.IntN(vocabulary), random.IntN(vocabulary), random.IntN(2))
}

// line has a word of its own, so that each line is accounted for and state grows.
func line(n int, random *rand.Rand) *kgo.Record {
	return kgo.StringRecord(fmt.Sprintf("%s line%d", someWords(random), n))
}

// parcel has a value of its own, and a key that it shares.
func parcel(n int, random *rand.Rand) *kgo.Record {
	return kgo.KeyStringRecord(fmt.Sprint(random.IntN(200)), fmt.Sprint(n))
}

// load writes about 400 records a second until the function that it returns is called.
// The checks go by what the topic holds, so they do not depend on this succeeding.
func (f *fleet) load(next func(int, *rand.Rand) *kgo.Record) (stop func()) {
	return f.loadBy(kgo.RoundRobinPartitioner(), next)
}

func (f *fleet) loadBy(partitioner kgo.Partitioner, next func(int, *rand.Rand) *kgo.Record) (stop func()) {
	client := testrig.Client(f.t, f.brokers, kgo.DefaultProduceTopic(f.topic("input")), kgo.RecordPartitioner(partitioner), kgo.MetadataMaxAge(time.Second))
	ctx, cancel := context.WithCancel(f.t.Context())
	var sending sync.WaitGroup
	sending.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for n := 0; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			for range 20 {
				client.Produce(f.t.Context(), next(n, random), nil)
				n++
			}
		}
		_ = client.Flush(f.t.Context())
	})
	stop = func() {
		cancel()
		sending.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}
