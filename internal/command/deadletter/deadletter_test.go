package deadletter_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

// An app copies its input through a repartition. Until it is mended, the values
// "early" and "late" fail, before and after the repartition.
type app struct {
	*livetest.App
	t      *testing.T
	mended atomic.Bool
}

func newApp(t *testing.T, brokers []string) *app {
	a := &app{t: t}
	failing := func(s processor.Stream[string, string], prefix string) processor.Stream[string, string] {
		return processor.MapValues(s, func(_, value string) (string, error) {
			if strings.HasPrefix(value, prefix) && !a.mended.Load() {
				return "", errors.New("not mended")
			}
			return value, nil
		})
	}
	a.App = livetest.New(t, brokers, func(t *processor.Topology) {
		moved := failing(processor.NewTopic("input", codec.String, codec.String).Read(t), "early").Repartition("moved", codec.String, codec.String)
		failing(moved, "late").To(processor.NewTopic("output", codec.String, codec.String).StampEventTime())
	})
	testrig.CreateTopic(t, brokers, a.Topic("output"), 2)
	return a
}

func TestAResendThatCannotMakeItsWayChangesNothing(t *testing.T) {
	t.Parallel()
	cluster := testrig.Fake(t)
	a := newApp(t, cluster.ListenAddrs())
	a.Send("input", 0, kgo.StringRecord("fine"), kgo.StringRecord("early"))
	a.Check(a.Run(config.UntilEnd))
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Topic: a.Topic("resend-1"), Err: kerr.PolicyViolation, Count: -1})
	a.Refused(deadletter.Repair{}.Do(a.Context(), a.Client(), a.Graph(), func([]deadletter.Letter) error { return nil }), a.Topic("resend-1"), "POLICY_VIOLATION")
	if cluster.TopicInfo(a.Topic("resent")) != nil {
		t.Error("a topic was created")
	}
	a.Check(a.Run(config.UntilEnd))
}

func TestAResendIsRefusedOnceTheNotesOfEarlierOnesAreGone(t *testing.T) {
	t.Parallel()
	cluster := testrig.Fake(t)
	a := newApp(t, cluster.ListenAddrs())
	a.Send("input", 0, kgo.StringRecord("fine"), kgo.StringRecord("early"))
	a.Check(a.Run(config.UntilEnd))
	resend := func() error {
		return deadletter.Repair{}.Do(a.Context(), a.Client(), a.Graph(), func([]deadletter.Letter) error { return nil })
	}
	a.Check(resend())
	a.Check(cluster.DeleteRecords(a.Topic("resent"), 0, 1))
	a.Refused(resend(), a.Topic("resent"), "replay")
}

type command = func(context.Context, kafka.Cluster, *plan.Graph, func([]deadletter.Letter) error) error

func picked(filter deadletter.Filter) command {
	return func(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, show func([]deadletter.Letter) error) error {
		return deadletter.List(ctx, cluster, g, filter, show)
	}
}

var list, resend = picked(deadletter.Filter{}), deadletter.Repair{}.Do

// expect runs a command, and compares the values and states that it shows.
func (a *app) expect(run command, want ...string) {
	a.t.Helper()
	var got []string
	a.Check(run(a.Context(), a.Client(), a.Graph(), func(letters []deadletter.Letter) error {
		for _, l := range letters {
			got = append(got, strings.Trim(string(l.Value), `"`)+" "+string(l.State))
		}
		return nil
	}))
	slices.Sort(got)
	if !slices.Equal(got, want) {
		a.t.Fatalf("the letters are %q, and should be %q", got, want)
	}
}

func (a *app) expectOutput(want ...string) {
	a.t.Helper()
	a.Check(a.Run(config.UntilEnd))
	var got []string
	for _, r := range a.Read("output") {
		got = append(got, string(r.Value))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		a.t.Fatalf("the output is %q, and should be %q", got, want)
	}
}

func TestLettersAreResentOnceAsTheyWere(t *testing.T) {
	t.Parallel()
	a := newApp(t, testrig.Brokers(t))
	a.expect(list)
	at, trace := time.UnixMilli(1_700_000_000_000), []kgo.RecordHeader{{Key: "trace", Value: []byte("7")}}
	for _, value := range []string{"early", "fine", "late"} {
		a.Send("input", 1, &kgo.Record{Key: []byte("key"), Value: []byte(value), Timestamp: at, Headers: trace})
	}
	a.expectOutput("fine")
	a.expect(list, "early waiting", "late waiting")

	a.expect(resend, "early resent", "late resent")
	a.expectOutput("fine") // they fail again, and are new letters
	a.expect(list, "early resent", "early waiting", "late resent", "late waiting")

	a.mended.Store(true)
	a.expect(resend, "early resent", "late resent")
	a.expect(resend)
	a.expectOutput("early", "fine", "late")
	for _, r := range a.Read("output") {
		if string(r.Key) != "key" || !r.Timestamp.Equal(at) || fmt.Sprint(r.Headers) != fmt.Sprint(trace) {
			t.Errorf("%s came back with the key %q, the time %v and the headers %v", r.Value, r.Key, r.Timestamp, r.Headers)
		}
	}
}

func TestLettersThatCannotBeResentSayWhy(t *testing.T) {
	t.Parallel()
	a := newApp(t, testrig.Brokers(t))
	a.expectOutput()
	letter := func(value, topic, offset string, more ...kgo.RecordHeader) *kgo.Record {
		return &kgo.Record{Value: []byte(value), Headers: append(more,
			kgo.RecordHeader{Key: "weir-topic", Value: []byte(topic)}, kgo.RecordHeader{Key: "weir-partition", Value: []byte("0")},
			kgo.RecordHeader{Key: "weir-offset", Value: []byte(offset)})}
	}
	a.Send("dlq", 0, letter("a", "", "-1"), letter("b", "another-app", "0"), kgo.StringRecord("c"),
		letter("d", a.Topic("input"), "0", kgo.RecordHeader{Key: "weir-truncated", Value: []byte("9")}),
		letter("e", a.Topic("input"), "0", kgo.RecordHeader{Key: "weir-step", Value: []byte("input:input")}, kgo.RecordHeader{Key: "weir-app", Value: []byte("another/0")}))
	want := []string{"a timer", "b foreign", "c foreign", "d truncated", "e foreign"}
	a.expect(resend, want...)
	a.expect(list, want...)
	a.expectOutput()
}

func TestAReplaySetsEarlierLettersAside(t *testing.T) {
	t.Parallel()
	a := newApp(t, testrig.Brokers(t))
	a.Send("input", 0, kgo.StringRecord("early"))
	a.expectOutput()
	a.replay()
	a.expectOutput()
	a.expect(list, "early replayed", "early waiting")
	a.mended.Store(true)
	a.expect(resend, "early resent")
	a.expectOutput("early")
}

// The first resend stalls at one request. A second takes over, as after a crash;
// only then does the first one's request reach the broker.
func TestAResendThatIsCutShortSendsNoLetterTwice(t *testing.T) {
	t.Parallel()
	for _, stallAt := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn} {
		t.Run(stallAt.Name(), func(t *testing.T) {
			t.Parallel()
			cluster := testrig.Fake(t)
			a := newApp(t, cluster.ListenAddrs())
			var values, resent []string
			for i := range 6 {
				value := "early" + strconv.Itoa(i)
				a.Send("input", int32(i%2), kgo.StringRecord(value))
				values, resent = append(values, value), append(resent, value+" resent")
			}
			a.expectOutput()
			a.expect(resend, resent...) // so that the next writes no manifest
			a.expectOutput()
			a.mended.Store(true)

			stalled, release, ended := make(chan struct{}), make(chan struct{}), make(chan error)
			var once atomic.Bool
			cluster.ControlKey(stallAt.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				if !once.Swap(true) {
					close(stalled)
					cluster.SleepControl(func() { <-release })
				}
				return nil, nil, false
			})
			ctx, client, graph := a.Context(), a.Client(), a.Graph()
			go func() {
				ended <- resend(ctx, client, graph, func([]deadletter.Letter) error { return nil })
			}()
			<-stalled
			a.expect(resend, resent...)
			close(release)
			if err := <-ended; err == nil {
				t.Error("the first resend was not fenced")
			}
			a.expectOutput(values...)
		})
	}
}
