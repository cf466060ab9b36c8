package instance_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/status"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

const shortIdle = 500 * time.Millisecond

// A tickingApp counts the records of each tenth of a second, and has a short idle timeout.
type tickingApp struct {
	*app
	sent map[string]int64 // by the window's start
}

func newTickingApp(t *testing.T) *tickingApp {
	a := &tickingApp{newApp(t), map[string]int64{}}
	a.settings.IdleTimeout = shortIdle
	a.define = func(t *processor.Topology) {
		all := processor.KeyBy(input.Read(t), func(_, value string) string { return value })
		counted, _ := windows.Count(all, counts, windows.Tumbling{Size: 100 * time.Millisecond})
		processor.KeyBy(counted, func(k windows.Key[string], _ int64) string { return fmt.Sprint(k.Start) }).To(output)
	}
	return a
}

func (a *tickingApp) record(at time.Time) *kgo.Record {
	a.sent[fmt.Sprint(at.Truncate(100*time.Millisecond).UnixMilli())]++
	return &kgo.Record{Value: []byte("v"), Timestamp: at}
}

// tick sends records in the order of their times, so none is late unless Weir makes it so.
func (a *tickingApp) tick(d time.Duration, partitions ...int32) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		for _, partition := range partitions {
			testrig.ProduceTo(a.t, a.brokers, a.topic("input"), partition, a.record(time.Now()))
		}
	}
}

func (a *tickingApp) expectNoneLate(runs ...*run) {
	a.t.Helper()
	for _, r := range runs {
		r.stop()
	}
	a.check(a.start(func(s *config.Settings) { s.Until = config.UntilDrained }).wait())
	if late := len(a.read("late")); late > 0 {
		a.t.Fatalf("%d records are late", late)
	}
	a.expectCounts(a.sent)
}

func (a *app) status() *status.Report {
	a.t.Helper()
	graph, err := plan.Build(a.define)
	a.check(err)
	a.check(graph.Bind(&a.settings))
	client, err := franz.Connect(a.t.Context(), &a.settings)
	a.check(err)
	defer client.Close()
	report, err := status.Of(a.t.Context(), client, &a.settings, graph)
	a.check(err)
	return report
}

func TestAnOpenTransactionMakesNoRecordLate(t *testing.T) {
	for name, wasIdle := range map[string]bool{"in a busy partition": false, "in an idle one": true} {
		t.Run(name, func(t *testing.T) {
			a := newTickingApp(t)
			running := a.start()
			a.awaitBalance(1)
			a.tick(shortIdle, 0, 1)
			if wasIdle {
				a.tick(3*shortIdle, 1)
			}
			end := testrig.Begin(t, a.brokers, a.topic("input"), a.record(time.Now()))
			a.tick(6*shortIdle, 0, 1)
			a.awaitPhrase(func() string { return a.status().App.Time }, "-input, partition 0, waits for the end of a transaction that is open")
			end(kgo.TryCommit)
			a.tick(shortIdle, 0, 1)
			a.expectNoneLate(running)
		})
	}
}

func TestAPartitionFallsIdleOnceItsTransactionIsAborted(t *testing.T) {
	a := newTickingApp(t)
	end := testrig.Begin(t, a.brokers, a.topic("input"), kgo.StringRecord("v"))
	running := a.start()
	a.awaitBalance(1)
	a.tick(3*shortIdle, 1)
	end(kgo.TryAbort)
	a.await("all windows but the last", func() bool { return len(a.read("output")) == len(a.sent)-1 })
	a.expectNoneLate(running)
}

func TestAStalledFetchMakesNoRecordLate(t *testing.T) {
	a := newTickingApp(t)
	var stall testrig.Stall
	runs := []*run{a.start(), a.start(func(s *config.Settings) { s.KafkaOptions = []kgo.Opt{stall.Option()} })}
	a.awaitBalance(2)
	a.tick(2*shortIdle, 0, 1)
	go stall.For(8 * shortIdle)
	a.tick(9*shortIdle, 0, 1)
	a.expectNoneLate(runs...)
}

func TestARecordWaitsForARowThatIsBehindAnOpenTransaction(t *testing.T) {
	a := newApp(t)
	rates := processor.NewTopic("rates", codec.String, codec.String)
	a.createTopic(a.topic("rates"))
	a.define = func(t *processor.Topology) {
		table := rates.Read(t).ToTable(kstore.Define("rates", codec.String, codec.String))
		processor.JoinTable(input.Read(t), table, func(_, _, rate string) (string, error) { return rate, nil }).To(echo)
	}
	a.start()
	a.awaitBalance(1)
	end := testrig.Begin(t, a.brokers, a.topic("rates"), &kgo.Record{Key: []byte("x")}, &kgo.Record{Key: []byte("x"), Partition: 1})
	testrig.Produce(t, a.brokers, a.topic("rates"), kgo.KeyStringRecord("eur", "1.1"))
	testrig.Produce(t, a.brokers, a.topic("input"), kgo.KeyStringRecord("eur", "order"))
	a.awaitPhrase(func() string { return a.status().App.Time }, "waits for the end of a transaction")
	time.Sleep(time.Second)
	end(kgo.TryAbort)
	a.await("the order to meet its rate", func() bool { return len(a.read("echo")) == 1 })
}

func TestARecordWithNoTimestampIsADeadLetterWhereTimeIsUsed(t *testing.T) {
	a := newTickingApp(t)
	testrig.ProduceTo(t, a.brokers, a.topic("input"), 0, &kgo.Record{Value: []byte("v"), Timestamp: time.UnixMilli(-1)})
	a.tick(shortIdle, 0)
	a.expectNoneLate()
	a.expectLetters("no Kafka timestamp", "v")
}
