package instance_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

var (
	input  = processor.NewTopic("input", codec.String, codec.String)
	echo   = processor.NewTopic("echo", codec.String, codec.String)
	output = processor.NewTopic("output", codec.String, codec.Int64)
	counts = kstore.Define("counts", codec.String, codec.Int64)
)

func words(lines processor.Stream[string, string]) processor.Stream[string, int64] {
	return processor.FlatMap(lines, func(_, line string, emit func(string, int64)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word, 1)
		}
		return nil
	})
}

// wordCount also echoes each line, so that a loss cannot hide behind a repeat.
func wordCount(t *processor.Topology) {
	lines := input.Read(t)
	lines.To(echo)
	processor.Aggregate(words(lines), counts, processor.Sum).To(output)
}

// A ledger is what word count should make of the lines sent. Their keys number them.
type ledger struct {
	mu    sync.Mutex
	lines int
	want  map[string]int64
}

func (l *ledger) enter(line string) *kgo.Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.want == nil {
		l.want = map[string]int64{}
	}
	for word := range strings.FieldsSeq(line) {
		l.want[word]++
	}
	l.lines++
	return kgo.KeyStringRecord(strconv.Itoa(l.lines), line)
}

func (a *app) send(lines ...string) {
	a.t.Helper()
	var records []*kgo.Record
	for _, line := range lines {
		records = append(records, a.enter(line))
	}
	testrig.Produce(a.t, a.brokers, a.topic("input"), records...)
}

// distinct returns lines that hold n different words, each once.
func distinct(n int) (lines []string) {
	var line []string
	for i := range n {
		if line = append(line, fmt.Sprintf("w%x", uint32(i)*2654435761)); len(line) == 100 || i == n-1 {
			lines, line = append(lines, strings.Join(line, " ")), nil
		}
	}
	return lines
}

// load sends a steady stream of lines until the function that it returns is called.
func (a *app) load() (stop func()) {
	client := testrig.Client(a.t, a.brokers, kgo.DefaultProduceTopic(a.topic("input")), kgo.ProducerLinger(0))
	ctx, cancel := context.WithCancel(a.t.Context())
	var sending sync.WaitGroup
	sending.Go(func() {
		for random := rand.New(rand.NewPCG(1, 2)); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			var records []*kgo.Record
			for range 5 {
				records = append(records, a.enter(fmt.Sprintf("hot w%d w%d", random.IntN(20), random.IntN(500))))
			}
			if err := client.ProduceSync(a.t.Context(), records...).FirstErr(); err != nil && ctx.Err() == nil {
				a.t.Errorf("sending load: %v", err)
			}
		}
	})
	stop = func() {
		cancel()
		sending.Wait()
	}
	a.t.Cleanup(stop)
	return stop
}

func (a *app) read(topic string) []*kgo.Record {
	a.t.Helper()
	return testrig.ReadTopic(a.t, a.brokers, a.topic(topic))
}

// totals returns each word's last count, and fails the test if one ever failed to rise.
func (a *app) totals() map[string]int64 { return a.readCounts(true) }

func (a *app) lastCounts() map[string]int64 { return a.readCounts(false) }

func (a *app) readCounts(mustRise bool) map[string]int64 {
	a.t.Helper()
	last := map[string]int64{}
	for _, r := range a.read("output") {
		count, err := codec.Int64.Decode(r.Value)
		a.check(err)
		if word := string(r.Key); mustRise && count <= last[word] {
			a.t.Fatalf("the count of %q went from %d to %d", word, last[word], count)
		}
		last[string(r.Key)] = count
	}
	return last
}

// awaitProgress returns once another count has been committed.
func (a *app) awaitProgress() {
	a.t.Helper()
	a.awaitTopic("output")
	before := len(a.read("output"))
	a.await("more output", func() bool { return len(a.read("output")) > before })
}

func (a *app) awaitChangesOfEachTask() {
	a.t.Helper()
	changes := func() (byTask [2]int) {
		for _, r := range a.read(changelog) {
			byTask[r.Partition]++
		}
		return byTask
	}
	before := changes()
	a.await("each task to change its store", func() bool {
		now := changes()
		return now[0] > before[0] && now[1] > before[1]
	})
}

func (a *app) awaitTopic(name string) {
	a.t.Helper()
	a.await("the topic "+name, func() bool {
		_, err := a.admin.ListEndOffsets(a.t.Context(), a.topic(name))
		listed, _ := a.admin.ListTopics(a.t.Context(), a.topic(name))
		return err == nil && listed.Has(a.topic(name))
	})
}

// awaitExact waits for running instances to finish what has been sent.
func (a *app) awaitExact() {
	a.t.Helper()
	a.awaitTopic("output")
	a.await("every count to be reached", func() bool {
		got := a.totals()
		for word, want := range a.want {
			if got[word] < want {
				return false
			}
		}
		return true
	})
	a.expectExact()
}

func (a *app) expectCounts(want map[string]int64) {
	a.t.Helper()
	got := a.totals()
	if maps.Equal(got, want) {
		return
	}
	for word := range want {
		if got[word] != want[word] {
			a.t.Fatalf("the count of %q is %d, not %d", word, got[word], want[word])
		}
	}
	a.t.Fatalf("%d words were counted, not %d", len(got), len(want))
}

// echoes returns how many lines were not echoed, and how many echoes were repeats.
func (a *app) echoes() (lost, repeated int) {
	a.t.Helper()
	echoed, seen := a.read("echo"), map[string]bool{}
	for _, r := range echoed {
		seen[string(r.Key)] = true
	}
	return a.lines - len(seen), len(echoed) - len(seen)
}

func (a *app) expectExact() {
	a.t.Helper()
	a.expectCounts(a.want)
	if lost, repeated := a.echoes(); lost != 0 || repeated != 0 {
		a.t.Fatalf("of %d lines, %d were lost and %d repeated", a.lines, lost, repeated)
	}
}
