package processor_test

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// refusal returns why a driver cannot start, or fails the test if it can.
func refusal(t *testing.T, define func(*processor.Topology)) string {
	t.Helper()
	caught, done := &catcher{T: t}, make(chan struct{})
	go func() {
		defer close(done)
		processortest.New(caught, define)
	}()
	<-done
	if caught.message == "" {
		t.Fatal("the topology was not refused")
	}
	return caught.message
}

type catcher struct {
	*testing.T
	message string
}

func (c *catcher) Fatal(args ...any) {
	c.message = fmt.Sprint(args...)
	runtime.Goexit()
}

func expectMentions(t *testing.T, message string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(message, part) {
			t.Errorf("%q is missing from: %s", part, message)
		}
	}
}

func streamTableJoin(t *processor.Topology) {
	processor.JoinTable(leftTopic.Read(t), rightTopic.Read(t).ToTable(rightRows), pair).To(output)
}

func tableTableJoin(t *processor.Topology) {
	processor.JoinTables(leftTopic.Read(t).ToTable(leftRows), rightTopic.Read(t).ToTable(rightRows), pair).To(output)
}

func foreignKeyJoin(t *processor.Topology) {
	processor.JoinForeignKey("fk", leftTopic.Read(t).ToTable(leftRows), rightTopic.Read(t).ToTable(rightRows), afterBar, pair).To(output)
}

func partitioners(by map[string]config.Partitioner) processortest.Option {
	return processortest.Settings(func(s *config.Settings) { s.Partitioners = by })
}

// sendEach sends a record for each of 30 keys, and returns what joining gives.
func sendEach(d *processortest.Driver, left func(key string) string) (want []string) {
	for i := range 30 {
		key := strconv.Itoa(i)
		processortest.Send(d, rightTopic, text{Key: key, Value: "r"})
		processortest.Send(d, leftTopic, text{Key: key, Value: left(key)})
		want = append(want, key+"="+left(key)+"+r")
	}
	return want
}

func TestJoinsFollowEachProducersPartitioner(t *testing.T) {
	pointing := func(key string) string { return "l|" + key }
	for _, partitioner := range []config.Partitioner{config.CRC32, config.FNV} {
		d := processortest.New(t, func(t *processor.Topology) {
			moved := leftTopic.Read(t).Repartition("moved", codec.String, codec.String)
			processor.JoinTable(moved, rightTopic.Read(t).ToTable(rightRows), pair).To(output)
		}, processortest.Partitions(7, "left"), processortest.Partitions(3, "right"), partitioners(map[string]config.Partitioner{"right": partitioner}))
		want := sendEach(d, pointing)
		expect(t, processortest.Read(d, output), want...)

		d = processortest.New(t, foreignKeyJoin, processortest.Partitions(7, "left"), processortest.Partitions(3, "right"),
			partitioners(map[string]config.Partitioner{"left": partitioner, "right": config.CRC32}))
		want = sendEach(d, pointing)
		expect(t, processortest.Read(d, output), want...)
	}
}

func TestBacklogIsJoinedInOrderOfTimeWithTheTableFirst(t *testing.T) {
	d := processortest.New(t, streamTableJoin)
	d.Together(func() {
		processortest.Send(d, leftTopic, text{Key: "k", Value: "1", Time: 1}, text{Key: "k", Value: "2", Time: 2}, text{Key: "k", Value: "4", Time: 4},
			text{NullKey: true, Time: 5}, text{Key: "k", NullValue: true, Time: 5})
		processortest.Send(d, rightTopic, text{Key: "k", Value: "a", Time: 2}, text{Key: "k", Value: "b", Time: 3}, text{Key: "k", Value: "c", Time: 9})
	})
	expect(t, processortest.Read(d, output), "k=2+a", "k=4+b")
	if got := fmt.Sprint(d.Ignored()); got != "map[no match:1 null key:1 null value:1]" {
		t.Errorf("ignored %s", got)
	}
}

func TestGlobalJoinNeedsNoCommonPartitioning(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		orders, customers := leftTopic.Read(t), processor.NewGlobalTable(t, rightTopic)
		processor.JoinGlobal(orders, customers, afterBar, pair).To(output)
		processor.LeftJoinGlobal(processor.KeyBy(orders, func(k, _ string) string { return k + "!" }), customers, afterBar, leftPair).To(output)
	}, processortest.Partitions(5, "left"), processortest.Partitions(2, "right"))
	processortest.Send(d, rightTopic, text{Key: "c", Value: "old"}, text{Key: "d", Value: "gone"})
	processortest.Send(d, leftTopic, text{Key: "1", Value: "x|c"})
	processortest.Send(d, rightTopic, text{Key: "c", Value: "new"}, text{Key: "d", NullValue: true})
	processortest.Send(d, leftTopic, text{Key: "1", Value: "y|c"})
	d.Crash()
	processortest.Send(d, leftTopic, text{Key: "2", Value: "x|d"}, text{Key: "2", Value: "x"}, text{Key: "2", Value: "z|c"})
	expect(t, processortest.Read(d, output), "1=x|c+old", "1!=x|c+old", "1=y|c+new", "1!=y|c+new", "2!=x|d+-", "2!=x+-", "2=z|c+new", "2!=z|c+new")
}

func TestRightRowWithManySubscribersReachesThemAll(t *testing.T) {
	d := processortest.New(t, foreignKeyJoin, processortest.Partitions(2), processortest.TinyCaches())
	var (
		lefts []text
		want  []string
	)
	for i := range 300 {
		lefts, want = append(lefts, text{Key: strconv.Itoa(i), Value: "|hot"}), append(want, strconv.Itoa(i)+"=|hot+r")
	}
	processortest.Send(d, leftTopic, append(lefts, text{Key: "other", Value: "|hot\x00"})...)
	processortest.Send(d, rightTopic, text{Key: "hot", Value: "r"})
	expectAnyOrder(t, processortest.Read(d, output), want...)
}

func TestForeignKeyResultsAreNeverBehindTheWatermark(t *testing.T) {
	timers := processor.NewTimerSet("timers", codec.None, processor.EventTime)
	var watermark int64
	d := processortest.New(t, func(t *processor.Topology) {
		joined := processor.LeftJoinForeignKey("fk", leftTopic.Read(t).ToTable(leftRows), rightTopic.Read(t).ToTable(rightRows), afterBar, leftPair)
		processor.Process(joined, "watch", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
			return func(r text) error {
				watermark = c.Watermark()
				if r.Time < c.RecordWatermark() {
					emit(r)
				}
				return nil
			}, nil
		}, timers).To(output)
	}, processortest.Partitions(2), processortest.TinyCaches())
	for round := range int64(3) {
		d.Together(func() {
			for i := range int64(40) {
				key := strconv.FormatInt(i, 10)
				processortest.Send(d, leftTopic, text{Key: key, Value: "|" + strconv.FormatInt(i*7%40, 10), Time: round*100 + i})
				processortest.Send(d, rightTopic, text{Key: key, Value: "r", Time: round*100 + i})
			}
		})
	}
	expect(t, processortest.Read(d, output))
	if watermark < 100 {
		t.Errorf("the watermark after the join is %d: it does not follow the inputs", watermark)
	}
}

func TestJoinMistakesAreRefused(t *testing.T) {
	expectMentions(t, refusal(t, func(t *processor.Topology) {
		left := leftTopic.Read(t)
		expiring := rightTopic.Read(t).ToTable(kstore.Define("expiring", codec.String, codec.String, kstore.TTL(time.Hour)))
		processor.JoinTable(processor.KeyBy(left, func(_, v string) string { return v }), expiring, pair)
		processor.JoinForeignKey("fk", left.Local().ToTable(leftRows), expiring, afterBar, pair)
	}), "join expiring keeps state after the key may have changed", `the join "fk" must find each row by its key`)
}
