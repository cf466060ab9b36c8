package processor_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func TestOperatorsTellNullFromEmpty(t *testing.T) {
	notX := func(_, value string) bool { return value != "x" }
	for name, test := range map[string]struct {
		steps   func(stream) stream
		want    []string
		ignored string
	}{
		"nothing":     {func(s stream) stream { return s }, []string{"k=x", "∅=y", "=", "k=∅"}, ""},
		"filter":      {func(s stream) stream { return s.Filter(notX) }, []string{"∅=y", "=", "k=∅"}, ""},
		"first case":  {func(s stream) stream { return s.Branch(notX, notX)[0] }, []string{"∅=y", "=", "k=∅"}, ""},
		"second case": {func(s stream) stream { return s.Branch(notX, notX)[1] }, []string{"k=∅"}, ""},
		"the rest":    {func(s stream) stream { return s.Branch(notX, notX)[2] }, []string{"k=x", "k=∅"}, ""},
		"merge":       {func(s stream) stream { return s.Filter(notX).Merge(s) }, []string{"k=x", "∅=y", "∅=y", "=", "=", "k=∅", "k=∅"}, ""},
		"repartition": {func(s stream) stream { return s.Repartition("r", codec.String, codec.String) }, []string{"k=x", "∅=y", "=", "k=∅"}, ""},
		"latest":      {func(s stream) stream { return s.Latest(codec.String) }, []string{"∅=y", "k=∅", "="}, ""},
		"table":       {func(s stream) stream { return s.ToTable(leftRows).Changes() }, []string{"k=x", "=", "k=∅"}, "null key:1"},
		"map values": {func(s stream) stream {
			return processor.MapValues(s, func(_, v string) (string, error) { return v + "!", nil })
		}, []string{"k=x!", "∅=y!", "=!", "k=∅"}, ""},
		"map": {func(s stream) stream {
			return processor.Map(s, func(k, v string) (string, string, error) { return v, k, nil })
		}, []string{"x=k", "y=", "="}, "null value:1"},
		"combine": {func(s stream) stream {
			return s.Route("r", codec.String, codec.String).Combine(concat).ByKey()
		}, []string{"k=x", "="}, "null key:1 null value:1"},
		"aggregate": {func(s stream) stream { return processor.Aggregate(s, leftRows, concat) }, []string{"k=x", "="}, "null key:1 null value:1"},
	} {
		t.Run(name, func(t *testing.T) {
			d := drive(t, test.steps)
			processortest.Send(d, input, text{Key: "k", Value: "x"}, text{NullKey: true, Value: "y"}, text{}, text{Key: "k", NullValue: true})
			expect(t, processortest.Read(d, output), test.want...)
			expectIgnored(t, d, test.ignored)
		})
	}
}

func concat(a, b string) string { return a + b }

func TestTimeAndHeadersCrossARepartition(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		moved := processor.KeyBy(input.Read(t), func(k, _ string) string { return k }).Repartition("r", codec.String, codec.String)
		moved.Latest(codec.String).To(stamped)
	})
	sent := []text{
		{Key: "a", Time: 70, Headers: []processor.Header{{Key: "h", Value: []byte("1")}, {Key: "h", Value: []byte{}}, {Key: ""}}},
		{Key: "b", Time: 3, Headers: []processor.Header{{Key: "other", Value: []byte("2")}}},
		{Key: "c", Time: 3},
	}
	processortest.Send(d, input, sent...)
	if got := processortest.Read(d, stamped); !reflect.DeepEqual(got, sent) {
		t.Errorf("got %v, want %v", got, sent)
	}
}

func TestOutputIsStampedWithTheTimeOfWriting(t *testing.T) {
	d := drive(t, func(s stream) stream { return s })
	processortest.Send(d, input, text{Time: 5})
	if got := processortest.Read(d, output)[0].Time; got != d.Now().UnixMilli() {
		t.Errorf("the timestamp is %d", got)
	}
}

func TestNamedOutputsHaveTypesOfTheirOwn(t *testing.T) {
	sizes, unread := processor.NewOutput[string, int64]("sizes"), processor.NewOutput[string, string]("unread")
	sizeTopic := processor.NewTopic("sizes", codec.String, codec.Int64)
	d := drive(t, func(s stream) stream {
		main := process(s, func(c *processor.Context, emit emitText) handleText {
			emitSize, emitUnread := sizes.Open(c), unread.Open(c)
			return func(r text) error {
				emit(r)
				emitUnread(r)
				emitSize(processor.WithValue(r, int64(len(r.Value))))
				return nil
			}
		}, sizes, unread)
		processor.OutputOf(main, sizes).To(sizeTopic)
		return main
	})
	processortest.Send(d, input, text{Key: "k", Value: "abc"})
	expect(t, processortest.Read(d, output), "k=abc")
	expect(t, processortest.Read(d, sizeTopic), "k=3")
}

func TestMessageIDsSayWhereEachRecordWasRead(t *testing.T) {
	identify := func(c *processor.Context, emit emitText) handleText {
		return func(r text) error {
			id, ok := c.MessageID()
			number, of := c.Task()
			r.Value += fmt.Sprintf("%v %t %d/%d;", id, ok, number, of)
			emit(r)
			return nil
		}
	}
	d := drive(t, func(s stream) stream {
		return process(process(s, identify).Route("r", codec.String, codec.String).Global(), identify)
	}, processortest.Partitions(3))
	processortest.SendTo(d, input, 2, text{}, text{})
	expect(t, processortest.Read(d, output),
		"={test-input 2 0 0} true 2/3;{test-r-repartition 0 0 0} true 0/1;",
		"={test-input 2 1 0} true 2/3;{test-r-repartition 0 0 1} true 0/1;")
}

func TestHooksFollowTheProcessorsLife(t *testing.T) {
	var events []string
	d := drive(t, func(s stream) stream {
		return process(s, func(c *processor.Context, emit emitText) handleText {
			var batch string
			events = append(events, "open")
			c.OnClose(func() { events = append(events, "close") })
			c.OnClose(func() { panic("a close hook that panics must not stop the others") })
			c.OnFlush(func() error {
				if batch != "" {
					emit(text{Key: "batch", Value: batch})
				}
				batch = ""
				return nil
			})
			return func(r text) error {
				batch += r.Value
				if r.Value == "!" {
					return errors.New("bad")
				}
				return nil
			}
		})
	})
	processortest.Send(d, input, lines("a", "b")...)
	d.Restart()
	processortest.Send(d, input, lines("c", "!", "d")...)
	expect(t, processortest.Read(d, output), "batch=ab", "batch=c", "batch=d")
	if got, want := strings.Join(events, " "), "open"+strings.Repeat(" close open", 3); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryWiringMistakeIsReportedAtOnce(t *testing.T) {
	idle := func(*processor.Context, emitText) handleText { return nil }
	expectMentions(t, refusal(t, func(t *processor.Topology) {
		s := input.Read(t)
		input.WithLag(-1).Read(t)
		process(processor.KeyBy(s, concat), idle, counts)
		process(s, idle, kstore.Define("counts", codec.String, codec.Int64))
		process(s, idle, kstore.Define[string, string]("no codecs", nil, nil, kstore.TTL(0)))
		process(s, idle, processor.NewOutput[string, string]("twice"), processor.NewOutput[string, int64]("twice"))
		process(s, idle, processor.NewTicker("ticks", 0, processor.WallClock), processor.NewTimerSet("counts", codec.String, processor.EventTime))
		processor.OutputOf(s, processor.NewOutput[string, string]("unlisted")).To(processortest.DeadLetters)
		s.Route("wide", codec.String, codec.String).Partitions(0).Shuffle()
		s.Repartition("wide", codec.String, nil)
		calling(s, asyncStep{MaxPending: -1}, nil)
		t.Refuse(errors.New("a reason of the app's own"))
	}),
		`"input" is read twice`, "negative lag", "add a Repartition", `two stores are named "counts"`, `store "no codecs" needs a codec`, "a TTL of 0s",
		`an output named "twice"`, `the ticker "ticks"`, `the timers "counts"`, `no output "unlisted"`, `"dlq" is Weir's own`,
		"asks for 0 partitions", `repartition "wide" needs a codec`, `"wide" is read twice`, "negative MaxPending", "a reason of the app's own")
	expectMentions(t, refusal(t, func(*processor.Topology) {}), "reads no topic")
}

func TestMistakesInOpenStopTheAppAndBlameNoRecord(t *testing.T) {
	unlisted := processor.NewOutput[string, string]("unlisted")
	for want, open := range map[string]func(*processor.Context){
		`"counts" is opened but not declared`:          func(c *processor.Context) { counts.Open(c) },
		`output "unlisted" is opened but not declared`: func(c *processor.Context) { unlisted.Open(c) },
		"panic: no licence":                            func(*processor.Context) { panic("no licence") },
		"returned no handler":                          func(*processor.Context) {},
	} {
		expectMentions(t, refusal(t, func(t *processor.Topology) {
			process(input.Read(t), func(c *processor.Context, _ emitText) handleText {
				open(c)
				return nil
			})
		}), "opening test", want)
	}
}

// A merge may change its first argument, which must then be the aggregate's own.
func TestAggregatesShareNoMemoryWithTheirNeighbours(t *testing.T) {
	type set = map[string]bool
	sets := codec.Func(func(dst []byte, s set) ([]byte, error) {
		return append(dst, strings.Join(slices.Sorted(maps.Keys(s)), "")...), nil
	}, func(src []byte) (set, error) {
		s := set{}
		for _, letter := range src {
			s[string(letter)] = true
		}
		return s, nil
	})
	union := func(a, b set) set {
		maps.Copy(a, b)
		return a
	}
	from, to := processor.NewTopic("input", codec.String, sets), processor.NewTopic("output", codec.String, sets)
	byKey, overall := kstore.Define("by-key", codec.String, sets), kstore.Define("overall", codec.String, sets)
	d := processortest.New(t, func(t *processor.Topology) {
		s := from.Read(t)
		together := func(string, set) string { return "all" }
		processor.Aggregate(processor.KeyBy(s, together), overall, union)
		processor.Aggregate(processor.KeyBy(s, together).Local(), kstore.Define("local", codec.String, sets), union)
		singles := processor.Aggregate(s, byKey, union).EveryVersion().Filter(func(_ string, s set) bool { return len(s) == 1 })
		processor.JoinTable(s, singles.ToTable(kstore.Define("singles", codec.String, sets)), func(_ string, _, single set) (set, error) { return single, nil }).To(to)
	})
	processortest.Send(d, input, text{Key: "1", Value: "a"}, text{Key: "2", Value: "b"})
	processortest.Send(d, input, text{Key: "2", Value: "c"})
	expect(t, processortest.Read(d, output), "2=b")
	expect(t, processortest.Contents(d, kstore.Define("by-key", codec.String, codec.String)), "1=a", "2=bc")
	expect(t, processortest.Contents(d, kstore.Define("overall", codec.String, codec.String)), "all=abc")
}
