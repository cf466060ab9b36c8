package processor_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var prices = kstore.Define("prices", codec.String, codec.String)

// rekey takes each row's key from its value, which ends in "/KEY".
func rekey(s stream) stream {
	return processor.KeyBy(s, func(_, value string) string { return value[strings.Index(value, "/")+1:] })
}

// waysToATable has a fault at each place where a change can fail.
var waysToATable = map[string]func(*fault, stream) stream{
	"at once":              (*fault).step,
	"before a repartition": func(f *fault, s stream) stream { return rekey(f.step(s)) },
	"behind a repartition": func(f *fault, s stream) stream {
		return f.step(rekey(s).Repartition("moved", codec.String, codec.String))
	},
	"between two": func(f *fault, s stream) stream {
		return rekey(f.step(s.Repartition("moved", codec.String, codec.String)))
	},
	"before a call": func(f *fault, s stream) stream {
		return processor.Async(f.step(s), slow, func(_ context.Context, _, value string) (string, error) { return value, nil })
	},
	"in a call": func(f *fault, s stream) stream {
		return processor.Async(s, slow, func(_ context.Context, _, value string) (string, error) {
			return value, processor.Permanent(f.check(value))
		})
	},
	"before a topic of the app's own": func(f *fault, s stream) stream {
		f.step(s).To(leftTopic)
		return leftTopic.Read(s.Topology())
	},
	"before a buffer": func(f *fault, s stream) stream { return f.step(s).Latest(codec.String) },
}

func sendRows(d *processortest.Driver, time int64, values ...string) {
	for i, value := range values {
		processortest.Send(d, input, text{Key: value[strings.Index(value, "/")+1:], Value: value, Time: time + int64(i)})
	}
}

func TestAChangeThatCannotReachItsTableStopsTheApp(t *testing.T) {
	for name, way := range waysToATable {
		t.Run(name, func(t *testing.T) {
			var f fault
			d := processortest.New(t, func(t *processor.Topology) { way(&f, input.Read(t)).ToTable(prices) })
			sendRows(d, 0, "10/a", "bad/a")
			expectMentions(t, fmt.Sprint(d.Err()), "the record in test-", "a table would miss this change")
			f.mended = true
			d.Restart()
			expect(t, processortest.Contents(d, prices), "a=bad/a")
			expect(t, processortest.Read(d, processortest.DeadLetters))
		})
	}
}

func TestAResentChangeNeverOverwritesANewerOne(t *testing.T) {
	for name, way := range waysToATable {
		t.Run(name, func(t *testing.T) {
			var f fault
			define := func(t *processor.Topology) { way(&f, input.Read(t)).ToTable(prices).Changes().To(output) }
			d := processortest.New(t, define, onError(config.DeadLetter), processortest.Partitions(3))
			sendRows(d, 0, "bad/a", "1/b", "bad/b", "bad1/c", "bad2/c", "bad/d", "2/a")
			d.Upgrade(define, onError(config.AutoOnError))
			sendRows(d, 100, "3/d")
			processortest.Read(d, output)
			d.Crash()
			f.mendAndResend(d)
			expectAnyOrder(t, processortest.Contents(d, prices), "a=2/a", "b=bad/b", "c=bad2/c", "d=3/d")
			changes := processortest.Read(d, output)
			expectAnyOrder(t, changes, "b=bad/b", "c=bad1/c", "c=bad2/c")
			if len(changes[0].Headers) > 0 {
				t.Errorf("a result has the headers %v", changes[0].Headers)
			}
		})
	}
}

func TestAResentChangeIsNotHeldBackPastANewerOne(t *testing.T) {
	var f fault
	d := processortest.New(t, func(t *processor.Topology) {
		buffering(f.step(input.Read(t)), func(key string, values []string, emit emitText) error {
			emit(text{Key: key, Value: values[len(values)-1]})
			return nil
		}).ToTable(prices)
	}, onError(config.DeadLetter))
	sendRows(d, 0, "bad/a", "2/a")
	d.Advance(time.Second)
	expectLetters(t, d, "input:input", "a=bad/a")
	f.mendAndResend(d)
	d.Advance(time.Second)
	expect(t, processortest.Contents(d, prices), "a=2/a")
	expectLetters(t, d, "input:input", "a=bad/a")
}

func TestAResentChangeDoesNotBringBackADeletedRow(t *testing.T) {
	var f fault
	d := processortest.New(t, func(t *processor.Topology) { f.step(input.Read(t)).ToTable(prices) }, onError(config.DeadLetter))
	processortest.Send(d, input, text{Key: "a", Value: "bad", Time: 9}, text{Key: "a", NullValue: true, Time: 1})
	f.mendAndResend(d)
	expect(t, processortest.Contents(d, prices))
	expectIgnored(t, d, "superseded:1")
}

func TestChangesFromTwoPartitionsAreOrderedByTime(t *testing.T) {
	var f fault
	d := processortest.New(t, func(t *processor.Topology) { rekey(f.step(input.Read(t))).ToTable(prices) }, onError(config.DeadLetter), processortest.Partitions(2))
	processortest.SendTo(d, input, 0, text{Value: "bad/older", Time: 5}, text{Value: "bad/newer", Time: 5}, text{Value: "bad/tied", Time: 5})
	processortest.SendTo(d, input, 1, text{Value: "1/older", Time: 6}, text{Value: "1/newer", Time: 4}, text{Value: "1/tied", Time: 5})
	processortest.Read(d, processortest.DeadLetters)
	f.mendAndResend(d)
	expectAnyOrder(t, processortest.Contents(d, prices), "older=1/older", "newer=bad/newer", "tied=1/tied")
	expectLetters(t, d, "repartition:prices", "tied=bad/tied")
}

func TestATombstoneIsNotDroppedOnItsWayToATable(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { rekey(input.Read(t)).ToTable(prices) })
	processortest.Send(d, input, text{Key: "a", Value: "10/a"}, text{Key: "a", NullValue: true})
	expectMentions(t, fmt.Sprint(d.Err()), "test-input, partition 0, offset 1", "key-by: a tombstone cannot pass")

	d = processortest.New(t, func(t *processor.Topology) {
		names := processor.NewGlobalTable(t, rightTopic)
		processor.LeftJoinGlobal(input.Read(t), names, func(key, _ string) (string, bool) { return key, true },
			func(_, price string, _ processor.Optional[string]) (string, error) { return price, nil }).ToTable(prices)
	})
	processortest.Send(d, input, text{Key: "a", Value: "10"}, text{Key: "a", NullValue: true})
	expect(t, processortest.Contents(d, prices))
}

func TestARecordThatIsOnlyCountedIsNoChangeToATable(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Count(rekey(new(fault).step(input.Read(t))), counts).ToTable(kstore.Define("latest", codec.String, codec.Int64))
	})
	processortest.Send(d, input, text{Value: "bad/a"}, text{NullValue: true})
	expectLetters(t, d, "input:input", "=bad/a")
}

func TestAResentAnswerDoesNotUndoAForeignKeyJoin(t *testing.T) {
	var f fault
	d := processortest.New(t, func(t *processor.Topology) {
		left, right := leftTopic.Read(t).ToTable(kstore.Define("orders", codec.String, codec.String)), rightTopic.Read(t).ToTable(prices)
		processor.JoinForeignKey("priced", left, right, func(_, item string) (string, bool) { return item, true },
			func(_, _, price string) (string, error) { return price, f.check(price) }).To(output)
	}, onError(config.DeadLetter))
	processortest.Send(d, leftTopic, text{Key: "1", Value: "tea"}, text{Key: "2", Value: "jam"})
	processortest.Send(d, rightTopic, text{Key: "tea", Value: "bad"}, text{Key: "jam", Value: "bad"})
	processortest.Send(d, rightTopic, text{Key: "tea", Value: "5"})
	f.mendAndResend(d)
	expect(t, processortest.Read(d, output), "1=5", "2=bad")
}

func globalPrices(from processor.Topic[string, string], check func(string) error) func(*processor.Topology) {
	return func(t *processor.Topology) {
		processor.NewGlobalStore(t, from, prices, func(s *kstore.Store[string, string], r text) error {
			s.Put(r.Key, r.Value)
			return check(r.Value)
		})
	}
}

func TestAGlobalStoreNeverSkipsARecordInSilence(t *testing.T) {
	rows := []text{{Key: "a", Value: "bad"}, {Key: "b", Value: "bad"}, {Key: "a", Value: "2"}}
	t.Run("a retry", func(t *testing.T) {
		var f fault
		d := processortest.New(t, globalPrices(input, func(value string) error { return processor.Retry(f.check(value)) }))
		processortest.Send(d, input, rows...)
		expect(t, processortest.Contents(d, prices))
		f.mended = true
		d.Advance(time.Second)
		expect(t, processortest.Contents(d, prices), "a=2", "b=bad")
	})
	for _, policy := range []config.ErrorPolicy{config.AutoOnError, config.DeadLetter} {
		d := processortest.New(t, globalPrices(input, new(fault).check), onError(policy))
		processortest.Send(d, input, rows...)
		expectMentions(t, fmt.Sprint(d.Err()), "test-input, partition 0, offset 0", "--on-error skip")
	}
	t.Run("a record that cannot be read", func(t *testing.T) {
		var f fault
		define := globalPrices(input.WithCheck(func(r text) error { return f.check(r.Value) }), func(string) error { return nil })
		d := processortest.New(t, define)
		processortest.Send(d, input, rows...)
		expectMentions(t, fmt.Sprint(d.Err()), "test-input, partition 0, offset 0", "--on-error dlq")
		d.Upgrade(define, onError(config.DeadLetter))
		expectLetters(t, d, "input:input", "a=bad", "b=bad")
		f.mendAndResend(d)
		expect(t, processortest.Contents(d, prices), "a=2", "b=bad")
	})
	t.Run("a record that is discarded", func(t *testing.T) {
		define := globalPrices(input.WithCheck(func(r text) error { return new(fault).check(r.Value) }), func(string) error { return nil })
		d := processortest.New(t, define, onError(config.DeadLetter))
		processortest.Send(d, input, rows...)
		d.Discard()
		d.Upgrade(define, onError(config.AutoOnError))
		expect(t, processortest.Contents(d, prices), "a=2")
		if d.Err() != nil {
			t.Error(d.Err())
		}
	})
}
