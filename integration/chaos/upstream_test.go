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

const idleTimeout = time.Second

// A poster writes no post until all the older ones are in Kafka, so none is late unless a
// partition is taken for idle while it has some.
type poster struct {
	*fleet
	mu     sync.Mutex
	random *rand.Rand
	time   int64
}

func (p *poster) post(partition int32) *kgo.Record {
	return &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, `{"ts":%d,"text":%q}`, p.time, someWords(p.random))}
}

// load writes until the function that it returns is called.
func (p *poster) load() (stop func()) {
	client := testrig.Client(p.t, p.brokers, kgo.DefaultProduceTopic(p.topic("input")), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	ctx, cancel := context.WithCancel(p.t.Context())
	var sending sync.WaitGroup
	sending.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			p.mu.Lock()
			p.time += 140
			var posts []*kgo.Record
			for n := range int32(7 * partitions) {
				posts = append(posts, p.post(n%partitions))
			}
			client.ProduceSync(p.t.Context(), posts...)
			p.mu.Unlock()
		}
	})
	stop = func() {
		cancel()
		sending.Wait()
	}
	p.t.Cleanup(stop)
	return stop
}

func (p *poster) begin(partition int32) (end func(kgo.TransactionEndTry)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return testrig.Begin(p.t, p.brokers, p.topic("input"), p.post(partition))
}

func (w *world) holdTransaction() {
	end := w.poster.begin(w.random.Int32N(partitions))
	time.Sleep(3*idleTimeout + w.upTo(2*time.Second))
	end(w.random.IntN(2) == 0)
}

func (w *world) stallFetches() {
	w.cluster.StallFetches(w.random.IntN(3), 3*idleTimeout+w.upTo(2*time.Second))
}
