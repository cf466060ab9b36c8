//go:build integration

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/testrig"
)

// rounds is how many runs each median is of.
const rounds = 3

const longestRound = 4 * time.Minute

// throughput measures rounds in one process, after those that warm it up.
func (e *entrant) throughput(f *figure) {
	var perSecond, perCPU []float64
	e.feed(e.warmRounds+rounds, func(used usage) {
		perSecond, perCPU = append(perSecond, float64(e.round)/used.wall.Seconds()), append(perCPU, float64(e.round)/used.cpu.Seconds())
	})
	e.b.Logf("records a CPU-second, round by round: %.0f", perCPU)
	f.PerSecond, f.PerCPU, f.PeakRSS = new(median(perSecond[e.warmRounds:])), new(median(perCPU[e.warmRounds:])), new(float64(e.process.PeakRSS())/megabyte)
}

// feed writes rounds from the workload's generator.
func (e *entrant) feed(count int, took func(usage)) {
	options := []kgo.Opt{kgo.DefaultProduceTopic(e.id + "-input")}
	next, at := e.Generator.New(feed.Options{Keys: e.keys, Skew: e.Generator.Skew, Seed: 1}), time.UnixMilli(1_700_000_000_000)
	if e.Generator.New(feed.Options{Keys: 1})(at).Key == nil {
		options = append(options, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	}
	producer := e.feeder(options...)
	for range count {
		took(e.feedRound(producer, e.round, func() *kgo.Record {
			r := next(at)
			at = at.Add(time.Second / 10_000)
			return kgo.KeySliceRecord(bytes.Clone(r.Key), bytes.Clone(r.Value))
		}))
	}
}

func (e *entrant) feeder(options ...kgo.Opt) *kgo.Client {
	return testrig.Client(e.b, e.brokers, append(options, kgo.TransactionalID("feed."+e.id), kgo.TransactionTimeout(5*time.Minute))...)
}

// feedRound writes in a transaction. So the whole round becomes a backlog at once, and
// writing it takes none of the cores while it is being processed.
func (e *entrant) feedRound(producer *kgo.Client, records int, next func() *kgo.Record) usage {
	e.check(producer.BeginTransaction())
	failure := kgo.AbortingFirstErrPromise(producer)
	for range records {
		producer.Produce(e.b.Context(), next(), failure.Promise())
	}
	e.check(failure.Err())
	await := e.awaitRest
	if e.system == flink {
		await = e.checkpointWaiter()
	}
	before := e.usage()
	e.check(producer.EndTransaction(e.b.Context(), kgo.TryCommit))
	return await().since(before)
}

func (e *entrant) check(err error) {
	e.b.Helper()
	if err != nil {
		e.b.Fatal(err)
	}
}

// awaitRest returns the usage as of the last commit, once every topic that the group
// reads is finished and nothing more is being committed.
func (e *entrant) awaitRest() (used usage) {
	const quiet, markers = 2500 * time.Millisecond, 3
	admin, last := testrig.Admin(e.b, e.brokers), ""
	for deadline := time.Now().Add(longestRound); time.Now().Before(deadline) && e.process.Running(); time.Sleep(50 * time.Millisecond) {
		committed, _ := admin.FetchOffsets(e.b.Context(), e.id)
		if now := fmt.Sprint(committed); now != last {
			last, used = now, e.usage()
		}
		if time.Since(epoch)-used.wall < quiet || slices.ContainsFunc(e.inputs, func(input string) bool { return len(committed[e.id+"-"+input]) < partitions }) {
			continue
		}
		ends, err := admin.ListEndOffsets(e.b.Context(), committed.Partitions().Topics()...)
		finished := err == nil
		for _, offset := range committed.Sorted() {
			finished = finished && ends[offset.Topic][offset.Partition].Offset-offset.At <= markers
		}
		if finished {
			return used
		}
	}
	e.b.Fatal("the round did not end")
	return used
}

// digest sums up the results, whatever their order and the spelling of their JSON. It
// leaves out the averages, whose last bits depend on the order of division.
func (e *entrant) digest() string {
	rows, counts := map[string]string{}, map[string]int64{}
	for i, r := range testrig.ReadTopic(e.b, e.brokers, e.id+"-output") {
		var known struct {
			Count, Start, End, TS, Size int64
			Ask                         float64
			Top                         []struct {
				Word  string
				Count int64
			}
		}
		row, place := fmt.Sprintf("%q %q", r.Key, r.Value), fmt.Sprint(i)
		if e.Name != "bigstate" {
			e.check(json.Unmarshal(r.Value, &known))
			row = fmt.Sprintf("%q %v", r.Key, known)
		}
		if e.LastPerKey {
			place = string(r.Key)
		}
		rows[place], counts[place] = row, known.Count
	}
	var sum, total uint64
	for place, row := range rows {
		h := fnv.New64a()
		_, _ = h.Write([]byte(row))
		sum, total = sum+h.Sum64(), total+uint64(counts[place])
	}
	if len(rows) == 0 {
		e.b.Fatal("there are no results")
	}
	return fmt.Sprintf("%d rows that count %d, with the hash %x", len(rows), total, sum)
}

// restart is the median pause of the output at a kill -9, under 10,000 records a second.
func (e *entrant) restart() *float64 {
	watching, load := e.watch(func(*kgo.Record) {}), e.start("gen", "--keys", fmt.Sprint(e.keys), "--rate", "10000")
	defer load.Kill()
	var pauses []float64
	for range rounds {
		time.Sleep(3 * time.Second)
		pause := watching.pause(func() {
			e.process.Kill()
			e.launch(0)
		})
		pauses = append(pauses, float64(pause.Milliseconds()))
	}
	e.b.Logf("restarts took %.0f ms", pauses)
	return new(median(pauses))
}
