package deadletter_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/command/status"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

type texts = processor.Stream[string, string]

var rowStore = kstore.Define("rows", codec.String, codec.String)

// homeKey's home is the last of two tasks, which no remainder of partition 2 would find.
var homeKey = func() string {
	for i := 0; ; i++ {
		if key := fmt.Sprint("key", i); partition.Of(partition.Any.First(), []byte(key), 2) == 1 {
			return key
		}
	}
}()

func (a *app) refuse(_, value string) (string, error) {
	if strings.HasPrefix(value, "bad") && !a.mended.Load() {
		return "", errors.New("not mended")
	}
	return value, nil
}

func (a *app) checked(s texts) texts { return processor.MapValues(s, a.refuse) }

func (a *app) called(s texts) texts {
	return processor.Async(s, processor.AsyncStep[string, string]{Name: "call", Keys: codec.String, Values: codec.String},
		func(_ context.Context, key, value string) (string, error) {
			value, err := a.refuse(key, value)
			return value, processor.Permanent(err)
		})
}

func fold(s texts) texts {
	return processor.Fold(s, rowStore, func(all, value string) (string, error) { return all + value, nil })
}

// newGrownApp has taken the value "a" at its key's home. Then its input has gained partition 2.
func newGrownApp(t *testing.T, define func(*app, texts) texts) *app {
	a, brokers := &app{t: t}, testrig.Brokers(t)
	a.App = livetest.New(t, brokers, func(t *processor.Topology) { define(a, text("input").Read(t)).To(text("output")) })
	a.OnError = config.DeadLetter
	a.Send("input", 1, kgo.KeyStringRecord(homeKey, "a"))
	a.expectOutput("a")
	a.grow("input")
	return a
}

func (a *app) grow(topic string) {
	_, err := testrig.Admin(a.t, a.Brokers).UpdatePartitions(a.Context(), 3, a.Topic(topic))
	a.Check(err)
	testrig.Eventually(a.t, livetest.Patience, func() error {
		ends, err := testrig.Admin(a.t, a.Brokers).ListEndOffsets(a.Context(), a.Topic(topic))
		if err != nil || ends.Error() != nil || len(ends[a.Topic(topic)]) != 3 {
			return errors.New("the topic has not grown")
		}
		return nil
	})
}

func TestALetterFromAnAddedPartitionComesBackToItsHome(t *testing.T) {
	t.Parallel()
	for step, fail := range map[string]func(*app, texts) texts{"carried:input": (*app).checked, "async:call": (*app).called} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			a := newGrownApp(t, func(a *app, s texts) texts { return fold(fail(a, s)) })
			for _, value := range []string{"bad1", "bad2", "bad3"} {
				a.Send("input", 2, kgo.KeyStringRecord(homeKey, value))
			}
			a.expectOutput("a")
			a.expect(picked(deadletter.Filter{Step: step}), "bad1 waiting", "bad2 waiting", "bad3 waiting")

			a.expect(deadletter.Repair{Filter: a.added("bad3"), Discard: true}.Do, "bad3 discarded")
			a.expect(deadletter.Repair{Filter: a.added("bad2"), Value: typed("b")}.Do, "b resent")
			a.expect(resend, "bad1 resent")
			a.expectOutput("a", "ab") // bad1 fails again
			a.mended.Store(true)
			a.expect(resend, "bad1 resent")
			a.expect(resend)
			a.expectOutput("a", "ab", "abbad1")

			report, err := status.Of(a.Context(), a.Client(), &a.Settings, a.Graph())
			a.Check(err)
			if report.App.DeadLetters != 4 {
				t.Errorf("the status counts %d letters", report.App.DeadLetters)
			}
			a.replay()
			a.expect(list, "bad1 replayed", "bad1 replayed", "bad2 replayed", "bad3 replayed")
		})
	}
}

// added picks the letter with a value, which must be from partition 2.
func (a *app) added(value string) (filter deadletter.Filter) {
	a.t.Helper()
	a.Check(list(a.Context(), a.Client(), a.Graph(), func(letters []deadletter.Letter) error {
		for _, l := range letters {
			if string(l.Value) == `"`+value+`"` && l.Topic == a.Topic("input") && l.Partition == 2 {
				filter.IDs = append(filter.IDs, l.ID)
			}
		}
		return nil
	}))
	if len(filter.IDs) != 1 {
		a.t.Fatalf("the letters of %s are %q", value, filter.IDs)
	}
	return filter
}

func TestAResentChangeFromAnAddedPartitionKeepsItsOrder(t *testing.T) {
	t.Parallel()
	a := newGrownApp(t, func(a *app, s texts) texts { return a.checked(s).ToTable(rowStore).Changes() })
	now := time.Now()
	change := func(partition int32, value string, after time.Duration) {
		a.Send("input", partition, &kgo.Record{Key: []byte(homeKey), Value: []byte(value), Timestamp: now.Add(after)})
	}
	change(2, "bad old", time.Millisecond)
	change(0, "b", 2*time.Millisecond)
	change(2, "bad new", 3*time.Millisecond)
	a.expectOutput("a", "b")
	a.mended.Store(true)
	a.expect(deadletter.Repair{Filter: a.added("bad old")}.Do, "bad old resent")
	a.expectOutput("a", "b")
	a.expect(resend, "bad new resent")
	a.expectOutput("a", "b", "bad new")
}

func TestALetterFromTheWiderOfJoinedTopicsIsResent(t *testing.T) {
	t.Parallel()
	a := &app{t: t}
	a.App = livetest.New(t, testrig.Brokers(t), func(t *processor.Topology) { text("rows").Read(t).ToTable(rowStore) })
	a.Send("rows", 1, kgo.KeyStringRecord(homeKey, "row"))
	a.Check(a.Run(config.UntilEnd))
	a.Topology = func(t *processor.Topology) {
		processor.JoinTable(text("input").Read(t), text("rows").Read(t).ToTable(rowStore), func(key, value, row string) (string, error) {
			return a.refuse(key, value+" "+row)
		}).To(text("output"))
	}
	testrig.CreateTopic(t, a.Brokers, a.Topic("input"), 5)
	a.Send("input", 4, kgo.KeyStringRecord(homeKey, "bad"))
	a.expectOutput()
	a.mended.Store(true)
	a.expect(resend, "bad resent")
	a.expectOutput("bad row")
}

func TestALetterFromBeforeItsInputWasCarriedIsResentInOrder(t *testing.T) {
	t.Parallel()
	a := &app{t: t}
	a.App = livetest.New(t, testrig.Brokers(t), func(t *processor.Topology) {
		a.checked(text("input").Read(t)).ToTable(rowStore).Changes().To(text("output"))
	})
	a.OnError = config.DeadLetter
	a.Send("input", 1, kgo.KeyStringRecord(homeKey, "bad old"), kgo.KeyStringRecord(homeKey, "a"), kgo.KeyStringRecord(homeKey, "bad new"))
	a.expectOutput("a")
	a.grow("input")
	a.expectOutput("a")
	a.mended.Store(true)
	a.expect(resend, "bad new resent", "bad old resent")
	a.expectOutput("a", "bad new")
}

func TestALetterOfVersion1IsJudgedByTheStepsBehindItsCarrier(t *testing.T) {
	carry := func(a *app) {
		a.expectOutput()
		a.grow("input")
		a.expectOutput()
	}
	t.Run("one of many calls", func(t *testing.T) {
		a := leftByVersion1(t, func(t *processor.Topology) {
			in := text("input").Read(t)
			in.To(text("copy"))
			fold(new(app).called(in)).To(text("output"))
		}, []*kgo.Record{row("k", "a")}, map[int]string{0: "async call: no"})
		a.expect(list, "a partial")
		carry(a)
		a.expect(resend, "a partial")
	})
	t.Run("a change that another partition may have replaced", func(t *testing.T) {
		a := leftByVersion1(t, func(t *processor.Topology) { text("input").Read(t).ToTable(rowStore).Changes().To(text("output")) },
			[]*kgo.Record{row("a", "old")}, map[int]string{0: "no"})
		carry(a)
		a.Send("input", 2, kgo.KeyStringRecord("a", "new"))
		a.expectOutput("new")
		a.expect(resend, "old unordered")
		a.expectOutput("new")
	})
}

func TestACallFromBeforeItsKeyHadAHomeIsSentOnToIt(t *testing.T) {
	t.Parallel()
	a := &app{t: t}
	a.App = livetest.New(t, testrig.Brokers(t), func(t *processor.Topology) { a.called(text("input").Read(t)).To(text("output")) })
	a.Send("input", 0, kgo.KeyStringRecord(homeKey, "bad"))
	a.expectOutput()
	a.Topology = func(t *processor.Topology) { fold(a.called(text("input").Read(t))).To(text("output")) }
	a.Send("input", 1, kgo.KeyStringRecord(homeKey, "a"))
	a.expectOutput("a")
	a.mended.Store(true)
	a.expect(resend, "bad resent")
	a.expectOutput("a")
	a.expect(deadletter.Repair{Filter: deadletter.Filter{Reason: "in task 1"}}.Do, "bad resent")
	a.expectOutput("a", "abad")
}
