package processor_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var (
	oversized = strings.Repeat("x", 1<<20)
	// histories refuses to encode a value that ends with a zero.
	histories = kstore.Define("histories", codec.String, codec.Func(func(dst, history []byte) ([]byte, error) {
		if len(history) > 0 && history[len(history)-1] == 0 {
			return dst, errors.New("cannot be encoded")
		}
		return append(dst, history...), nil
	}, codec.Bytes.Decode))
	faults = []string{"error", "panic", "big output", "big value", "unencodable", "at the flush", "spoils a read"}
)

// sabotaged keeps each key's history, emits it, and counts the keys through a
// repartition. A value among the faults makes it fail after all that is done.
func sabotaged(t *processor.Topology) {
	emitted := process(input.Read(t), func(c *processor.Context, emit emitText) handleText {
		store := histories.Open(c)
		return func(r text) error {
			history, _ := store.Get(r.Key)
			if r.Value == "spoils a read" {
				clear(history)
				return errors.New(r.Value)
			}
			history = append(history, r.Value...)
			store.Put(r.Key, history)
			emit(processor.WithValue(r, string(history)))
			switch r.Value {
			case "error":
				return errors.New(r.Value)
			case "panic":
				panic(r.Value)
			case "big output":
				emit(text{Value: oversized})
			case "big value":
				store.Put("big", []byte(oversized))
			case "unencodable":
				store.Put("unencodable", []byte{0})
			}
			return nil
		}
	}, histories)
	emitted.To(output)
	processor.Count(emitted, counts)
	refused := emitted.Filter(func(_, history string) bool { return strings.HasSuffix(history, "at the flush") }).Latest(codec.String)
	processor.MapValues(refused, func(_, _ string) (string, error) { return "", errors.New("at the flush") })
}

func TestFailedRecordLeavesNothingButItsDeadLetter(t *testing.T) {
	values := rapid.OneOf(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"d", "e"}), rapid.SampledFrom(faults))
	rapid.Check(t, func(t *rapid.T) {
		with := []processortest.Option{processortest.Partitions(2)}
		if rapid.Bool().Draw(t, "tiny") {
			with = append(with, processortest.TinyCaches())
		}
		d := processortest.New(t, sabotaged, with...)
		history, count := naiveTable{}, naiveTable{}
		for range rapid.IntRange(1, 4).Draw(t, "batches") {
			var sent, good, bad []text
			for range rapid.IntRange(1, 15).Draw(t, "records") {
				r := text{Key: someKey.Draw(t, "key"), Value: values.Draw(t, "value")}
				sent = append(sent, r)
				if slices.Contains(faults, r.Value) {
					bad = append(bad, r)
					continue
				}
				r.Value = history[r.Key].Value + r.Value
				good, history[r.Key], count[r.Key] = append(good, r), r, text{Key: r.Key, Value: strconv.Itoa(len(r.Value))}
			}
			processortest.Send(d, input, sent...)
			same := func(what string, got, want []string) {
				if !slices.Equal(got, want) {
					t.Fatalf("the %s are %q, want %q", what, got, want)
				}
			}
			same("outputs", show(inKeyOrder(processortest.Read(d, output))), show(inKeyOrder(good)))
			same("dead letters", show(inKeyOrder(processortest.Read(d, processortest.DeadLetters))), show(inKeyOrder(bad)))
			if rapid.Bool().Draw(t, "crash") {
				d.Crash() // the store must agree with its changelog
			}
			for store, want := range map[*kstore.Definition[string, string]]naiveTable{
				kstore.Define("histories", codec.String, codec.String): history,
				kstore.Define("counts", codec.String, decimal):         count,
			} {
				same(store.Name(), show(inKeyOrder(processortest.Contents(d, store))), show(want.sorted()))
			}
		}
	})
}

// decimal shows a stored count as text.
var decimal = codec.Func(nil, func(src []byte) (string, error) {
	n, err := codec.Int64.Decode(src)
	return strconv.FormatInt(n, 10), err
})

func TestErrorPolicies(t *testing.T) {
	for _, fault := range faults {
		sent := []text{{Key: "k", Value: "a"}, {Key: "k", Value: fault}, {Key: "k", Value: "b"}}
		d := processortest.New(t, sabotaged, onError(config.SkipOnError))
		processortest.Send(d, input, sent...)
		expect(t, processortest.Read(d, output), "k=a", "k=ab")
		expect(t, processortest.Read(d, processortest.DeadLetters))

		d = processortest.New(t, sabotaged, onError(config.StopOnError))
		processortest.Send(d, input, sent...)
		d.Crash()
		expect(t, processortest.Read(d, output), "k=a")
		expectMentions(t, fmt.Sprint(d.Err()), "test-input, partition 0, offset 1", "--on-error")
		d.Upgrade(func(t *processor.Topology) { input.Read(t).To(output) })
		expect(t, processortest.Read(d, output), "k="+fault, "k=b")
	}
}

func TestDeadLetterSaysWhereItCameFromAndAlwaysFits(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		processor.NewTopic("input", codec.String, codec.Int64).Read(t).To(totals)
	}, processortest.Partitions(2))
	stale := []processor.Header{{Key: "weir-offset", Value: []byte("99")}, {Key: "trace", Value: []byte("7")}}
	processortest.SendTo(d, input, 1, text{Key: "k", Value: oversized}, text{NullKey: true, Value: "odd", Headers: stale})
	letters := processortest.Read(d, processortest.DeadLetters)
	if size := len(letters[0].Value); size >= 1<<20 || size < 1<<19 || header(letters[0], "weir-truncated") != strconv.Itoa(1<<20+1) {
		t.Errorf("the large letter has %d bytes and the headers %q", size, letters[0].Headers)
	}
	expect(t, letters[1:], "∅=odd")
	for key, want := range map[string]string{"weir-topic": "test-input", "weir-partition": "1", "weir-offset": "1", "trace": "7"} {
		if got := header(letters[1], key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	expectMentions(t, header(letters[1], "weir-reason"), "decoding the value")
}

func TestBadRecordsCostLinearWork(t *testing.T) {
	const records = 6000
	for _, every := range []int{1, 2, 100, 1001, 1500} {
		calls := 0
		d := drive(t, func(s stream) stream {
			return process(s, func(c *processor.Context, _ emitText) handleText {
				store := counts.Open(c)
				return func(r text) error {
					calls++
					n, _ := store.Get("n")
					store.Put("n", n+1)
					if i, _ := strconv.Atoi(r.Value); (i+1)%every == 0 {
						return errDown
					}
					return nil
				}
			}, counts)
		}, onError(config.DeadLetter))
		processortest.Send(d, input, numbered(records)...)
		bad := records / every
		if calls > 2*records+bad || len(processortest.Read(d, processortest.DeadLetters)) != bad {
			t.Errorf("with 1 bad in %d, %d records took %d calls", every, records, calls)
		}
		if every > 1 {
			expect(t, processortest.Contents(d, counts), fmt.Sprint("n=", records-bad))
		}
	}
}

// The processor needs the service both to open and for each record of partition 0.
func TestRetryHoldsOnePartitionThroughAnOutage(t *testing.T) {
	for _, toOpen := range []bool{false, true} {
		down, tries := false, 0
		d := drive(t, func(s stream) stream {
			return processor.Process(s, "needy", func(c *processor.Context, emit emitText) (handleText, error) {
				use := func() error {
					if number, _ := c.Task(); number == 0 && down {
						tries++
						return processor.Retry(errDown)
					}
					return nil
				}
				if toOpen {
					if err := use(); err != nil {
						return nil, err
					}
				}
				store := counts.Open(c)
				return func(r text) error {
					n, _ := store.Get(r.Key)
					store.Put(r.Key, n+1)
					emit(processor.WithValue(r, fmt.Sprint(n+1)))
					return use()
				}, nil
			}, counts)
		}, processortest.Partitions(2))
		processortest.SendTo(d, input, 0, text{Key: "held"})
		down = true
		processortest.SendTo(d, input, 0, text{Key: "held"}, text{Key: "held"})
		processortest.SendTo(d, input, 1, text{Key: "free"})
		for range time.Minute / (50 * time.Millisecond) {
			d.Advance(50 * time.Millisecond)
		}
		if tries < 10 || tries > 20 {
			t.Errorf("%d tries in a minute, want about 15", tries)
		}
		d.Crash()
		expect(t, processortest.Read(d, output), "held=1", "free=1")
		down = false
		d.Advance(10 * time.Second)
		expect(t, processortest.Read(d, output), "held=2", "held=3")
		expect(t, processortest.Read(d, processortest.DeadLetters))
	}
}
