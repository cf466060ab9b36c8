//go:build integration

package instance_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

var other = processor.NewTopic("other", codec.String, codec.String)

// A timedApp counts the records of each second, with the default idle timeout.
type timedApp struct {
	*app
	running *run
	sent    map[string]int64 // by the window's start
}

func startTimed(t *testing.T, merged ...processor.Topic[string, string]) *timedApp {
	a := &timedApp{app: newApp(t), sent: map[string]int64{}}
	for _, topic := range merged {
		a.createTopic(a.topic(topic.Name()))
	}
	a.define = func(t *processor.Topology) {
		all := input.Read(t)
		for _, topic := range merged {
			all = all.Merge(topic.Read(t))
		}
		counted, _ := windows.Count(processor.KeyBy(all, func(_, value string) string { return value }), counts, windows.Tumbling{Size: time.Second})
		processor.KeyBy(counted, func(k windows.Key[string], _ int64) string { return fmt.Sprint(k.Start) }).To(output)
	}
	a.running = a.start()
	a.awaitBalance(1)
	return a
}

func (a *timedApp) sendSeries(topic string, partition int32, from time.Time, step time.Duration, n int) {
	var records []*kgo.Record
	for i := range n {
		at := from.Add(time.Duration(i) * step)
		records = append(records, &kgo.Record{Value: []byte("v"), Timestamp: at})
		a.sent[fmt.Sprint(at.Truncate(time.Second).UnixMilli())]++
	}
	testrig.ProduceTo(a.t, a.brokers, a.topic(topic), partition, records...)
}

// live feeds one partition of the input, and leaves the other empty.
func (a *timedApp) live(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(250 * time.Millisecond) {
		a.sendSeries("input", 0, time.Now(), 0, 1)
	}
}

// awaitResults shows that the idle partitions have moved, as they hold every window.
func (a *timedApp) awaitResults() {
	a.await("a window to close", func() bool { return len(a.read("output")) > 0 })
}

func (a *timedApp) expectNoneLate() {
	a.running.stop()
	a.check(a.start(func(s *config.Settings) { s.Until = config.UntilDrained }).wait())
	if late := len(a.read("late")); late > 0 {
		a.t.Fatalf("%d records are late", late)
	}
	a.expectCounts(a.sent)
}

func TestIdleTopicKeepsItsLag(t *testing.T) {
	a := startTimed(t, other.WithLag(time.Hour))
	a.sendSeries("input", 0, time.Now().Add(-2*time.Hour), 0, 1)
	a.sendSeries("other", 0, time.Now(), 0, 1)
	a.live(12 * time.Second)
	a.awaitResults()
	for partition := range int32(2) {
		a.sendSeries("other", partition, time.Now().Add(-30*time.Minute), time.Second, 20)
	}
	a.expectNoneLate()
}

func TestIdleAppTakesHistoryOnePartitionAtATime(t *testing.T) {
	a := startTimed(t)
	time.Sleep(12 * time.Second)
	from := time.Now().Add(-time.Hour)
	a.sendSeries("input", 0, from, time.Minute, 60)
	time.Sleep(1500 * time.Millisecond)
	a.sendSeries("input", 1, from, time.Minute, 60)
	a.expectNoneLate()
}

func TestIdleExportIsWaitedForBesideALiveTopic(t *testing.T) {
	a := startTimed(t, other)
	from := time.Now().Add(-7 * 24 * time.Hour)
	for partition := range int32(2) {
		a.sendSeries("other", partition, from, time.Hour, 48)
	}
	a.live(13 * time.Second)
	a.awaitResults()
	for partition := range int32(2) {
		a.sendSeries("other", partition, from.Add(48*time.Hour), time.Hour, 120)
	}
	a.expectNoneLate()
}

func TestIdlePartitionsFollowLiveData(t *testing.T) {
	a := startTimed(t, other)
	a.sendSeries("other", 0, time.Now(), 0, 1)
	a.live(12 * time.Second)
	a.await("all windows but the last", func() bool { return len(a.read("output")) == len(a.sent)-1 })
	a.expectNoneLate()
}
