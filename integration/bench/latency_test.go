//go:build integration

package bench

import (
	"bytes"
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/pace"
	"github.com/weirstream/weir/internal/testing/testrig"
)

// A waiting word has the scheduled times of its occurrences that no count has covered.
type waiting struct {
	counted int
	due     []time.Time
}

// latency is word count's p99 at 10,000 lines a second: for each word of each line, from
// the line's scheduled time until a committed count includes it.
func (e *entrant) latency(commit time.Duration) *float64 {
	const warmUp, span = time.Minute, 5 * time.Second // a JVM takes that long to work off its start
	e.launch(commit)
	defer e.process.Kill()
	producer := testrig.Client(e.b, e.brokers, kgo.DefaultProduceTopic(e.id+"-input"), kgo.ProducerLinger(2*time.Millisecond), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	consumer := testrig.Client(e.b, e.brokers, kgo.ConsumeTopics(e.id+"-output"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	ctx, stop := context.WithCancel(e.b.Context())
	var (
		mu        sync.Mutex
		words     = map[string]*waiting{}
		latencies = hdrhistogram.New(1, time.Hour.Microseconds(), 3)
		running   sync.WaitGroup
	)
	running.Go(func() {
		next := e.Generator.New(feed.Options{Keys: e.keys, Skew: 1, Seed: 1})
		for pacer := pace.NewPacer(pace.Constant(10_000), 1, slog.Default()); ctx.Err() == nil; {
			due := pacer.Wait(ctx)
			line := bytes.Clone(next(due).Value)
			mu.Lock()
			for word := range bytes.FieldsSeq(line) {
				w := words[string(word)]
				if w == nil {
					w = new(waiting)
					words[string(word)] = w
				}
				w.due = append(w.due, due)
			}
			mu.Unlock()
			producer.Produce(ctx, kgo.SliceRecord(line), nil)
		}
	})
	running.Go(func() {
		for ctx.Err() == nil {
			fetches, now := consumer.PollFetches(ctx), time.Now()
			mu.Lock()
			for r := range fetches.RecordsAll() {
				count, _ := strconv.Atoi(string(r.Value[bytes.LastIndexByte(r.Value, ':')+1 : len(r.Value)-1]))
				w := words[string(r.Key)]
				for ; w.counted < count; w.counted, w.due = w.counted+1, w.due[1:] {
					_ = latencies.RecordValue(now.Sub(w.due[0]).Microseconds()) // it is in range
				}
			}
			mu.Unlock()
		}
	})
	var p99s []float64
	for wait := warmUp; len(p99s) <= rounds; wait = span {
		time.Sleep(wait)
		mu.Lock()
		p99s = append(p99s, float64(latencies.ValueAtQuantile(99))/1000)
		latencies.Reset()
		mu.Unlock()
	}
	stop()
	running.Wait()
	e.b.Logf("with commits every %v, p99 was %.0f ms", commit, p99s)
	return new(median(p99s[1:]))
}
