package processor_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type mean struct {
	Sum   int
	count int
}

// forgetful writes only the sum, and nothing in its type says so.
var forgetful = codec.Func(func(dst []byte, m mean) ([]byte, error) { return strconv.AppendInt(dst, int64(m.Sum), 10), nil },
	func(src []byte) (m mean, err error) {
		m.Sum, err = strconv.Atoi(string(src))
		return m, err
	})

// stopOf returns what stops a topology that is sent one record, and whether it had started.
func stopOf(wire func(stream)) (message string, started bool) {
	defer func() { message = fmt.Sprint(recover()) }()
	d := processortest.New(nil, func(t *processor.Topology) { wire(input.Read(t)) })
	started = true
	processortest.Send(d, input, text{Key: "a", Value: "x"})
	return "", started
}

func holdersOf[T any](c codec.Codec[T], value T) map[string]func(stream) {
	values := func(s stream) processor.Stream[string, T] {
		return processor.MapValues(s, func(string, string) (T, error) { return value, nil })
	}
	keys := func(s stream) processor.Stream[T, string] {
		return processor.KeyBy(s, func(string, string) T { return value })
	}
	return map[string]func(stream){
		"a fold": func(s stream) {
			processor.Fold(s, kstore.Define("means", codec.String, c), func(T, string) (T, error) { return value, nil })
		},
		"a table":              func(s stream) { values(s).ToTable(kstore.Define("means", codec.String, c)) },
		"a store's keys":       func(s stream) { processor.Count(keys(s).Local(), kstore.Define("means", c, codec.Int64)) },
		"a repartition":        func(s stream) { values(s).Repartition("means", codec.String, c) },
		"a repartition's keys": func(s stream) { keys(s).Repartition("means", c, codec.String) },
		"a combiner":           func(s stream) { values(s).Route("means", codec.String, c).Combine(func(a, _ T) T { return a }).ByKey() },
		"an asynchronous step": func(s stream) {
			processor.Async(values(s), processor.AsyncStep[string, T]{Name: "means", Keys: codec.String, Values: c},
				func(context.Context, string, T) (string, error) { return "", nil })
		},
		"timers": func(s stream) {
			timers := processor.NewTimerSet("means", c, processor.WallClock)
			process(s, func(ctx *processor.Context, _ emitText) handleText {
				set := timers.Open(ctx, func(T, int64) error { return nil })
				return func(text) error { set.Set(value, 0); return nil }
			}, timers)
		},
	}
}

func expectStops(t *testing.T, holders map[string]func(stream), starts bool, phrases ...string) {
	t.Helper()
	for name, wire := range holders {
		message, started := stopOf(wire)
		if started != starts {
			t.Errorf("%s: started is %t, want %t: %s", name, started, starts, message)
		}
		for _, phrase := range append(phrases, "means") {
			if !strings.Contains(message, phrase) {
				t.Errorf("%s: %q is missing from: %s", name, phrase, message)
			}
		}
	}
}

func TestATypeThatItsCodecCannotKeepIsRefused(t *testing.T) {
	expectStops(t, holdersOf(codec.JSON[mean](), mean{3, 3}), false, "mean.count", "export it")
	expectStops(t, holdersOf(codec.PairOf(codec.String, codec.JSON[[]*mean]()), codec.Pair[string, []*mean]{}), false, "mean.count")
}

func TestAValueThatItsCodecChangesStopsTheApp(t *testing.T) {
	expectStops(t, holdersOf(forgetful, mean{3, 3}), true, "mean.count", "mend the codec")
	expectStops(t, holdersOf(codec.JSON[map[string]any](), map[string]any{"n": 3}), true, "int", "float64")
}

func TestValuesThatComeBackAreLetThrough(t *testing.T) {
	for _, holders := range []map[string]func(stream){
		holdersOf(forgetful, mean{Sum: 3}), holdersOf(codec.JSON[map[string]any](), map[string]any{"n": 3.0, "list": []any{}}),
	} {
		for name, wire := range holders {
			if message, _ := stopOf(wire); message != "<nil>" {
				t.Errorf("%s: %s", name, message)
			}
		}
	}
}

func TestAnOutputMayLeaveFieldsOut(t *testing.T) {
	out := processor.NewTopic("output", codec.String, codec.JSON[mean]())
	d := processortest.New(t, func(t *processor.Topology) {
		processor.MapValues(input.Read(t), func(string, string) (mean, error) { return mean{3, 3}, nil }).To(out)
	})
	processortest.Send(d, input, text{Key: "a"})
	expect(t, processortest.Read(d, out), "a={3 0}")
}
